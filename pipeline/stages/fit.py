"""Fit an entry of `models` or `ensembles`, and save its model and its record."""

import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from pipeline.base.files import atomic_folder, write_text
from pipeline.classify.base import Classifier
from pipeline.models import KINDS
from pipeline.pretrained.cache import cached_in
from pipeline.records import FIRST_DAY, FirstDay, RunRecord
from pipeline.stages.inputs import Inputs
from pipeline.text.documents import Documents
from pipeline.tracking.runs import tracked
from pipeline.training.held_out import Fit, fit_here, fold_copies
from pipeline.training.model import FitContext, Model
from pipeline.training.placement import training_device
from pipeline.training.saving import Provenance, save_model
from pipeline.training.seeds import train_seeds
from pipeline.workspace.fingerprint import content_hash


@dataclass(frozen=True)
class FitJob:
    """An entry's model, with what its record says of it."""

    name: str
    kind: str
    model: Model
    """Not yet fitted."""
    params: dict[str, Any]
    """As MLflow shows them."""
    fingerprint: str
    seeds: int = 1
    folds: int | None = None
    earlier_seconds: float = 0.0
    """The training time of what it is made of."""
    figures: Callable[[], dict[str, float]] = dict
    """Further metrics for its run, once it is fitted."""
    first_day: FirstDay | None = None
    """Set if the data set has no validation rows yet. Nothing is then scored, so seeds and folds don't apply."""


def fit_entry(entry: FitJob, inputs: Inputs, fit: Fit = fit_here) -> None:
    """Fit the model, with its seeds and folds, in an MLflow run. Write its folder and run.json."""
    workspace, name, model = inputs.workspace, entry.name, entry.model
    checkpoints = workspace.checkpoints(name)
    entry = replace(entry, params={**entry.params, "device_used": training_device(entry.params)})
    with (
        tracked(workspace, name, inputs.dataset) as run,
        atomic_folder(workspace.run_record(name)) as record,
        cached_in(inputs.cache),
    ):
        run.tags({"kind": "model", "model": entry.kind})
        run.params(entry.params)
        train = inputs.part("train", may_be_empty=bool(entry.first_day))
        validation = inputs.part("validation", may_be_empty=bool(entry.first_day))
        context = replace(
            inputs.context(train, validation),
            checkpoints=checkpoints / "kept",
            fingerprint=entry.fingerprint,
            report=run.epoch,
            note=run.text,
        )
        began = time.monotonic()
        fit(model, train, validation, context)
        seconds = entry.earlier_seconds + time.monotonic() - began
        run.metrics(entry.figures())

        train_seeds(model, entry.seeds, fit, train, validation, context.quiet(), record / "seeds")
        fold_scores: list[float] = []
        if entry.folds:
            labelled = Documents.joined(train, validation)
            fold_scores = _cross_validate(model, labelled, entry.folds, context.quiet(), fit)

        with atomic_folder(workspace.model(name)) as draft:
            provenance = Provenance(
                other_rows=inputs.other_rows(),
                text_columns=inputs.text_columns(),
                way_of_reading=inputs.way_of_reading(),
                reviewed=inputs.reviewed(),
                tree=inputs.tree(),
                teacher=inputs.features if KINDS[entry.kind].features == "teacher" else None,
            )
            save_model(draft, entry.kind, model, inputs.text, train, validation, provenance)
        write_text(workspace.model_marker(name), content_hash(workspace.model(name)) + "\n")
        RunRecord(
            run=run.id,
            link=run.link,
            params=entry.params,
            curve=run.curve,
            train_seconds=seconds,
            train_documents=len(train) + (len(validation) if model.refits else 0),
            folds=fold_scores,
            fingerprint=entry.fingerprint,
        ).write(record / "run.json")
        if entry.first_day:
            entry.first_day.write(record / FIRST_DAY)
    shutil.rmtree(checkpoints, ignore_errors=True)


def _cross_validate(
    model: Model, labelled: Documents, folds: int, context: FitContext, fit: Fit
) -> list[float]:
    """Each fold's score. A classifier also keeps the out-of-fold predictions."""
    if isinstance(model, Classifier):
        return model.cross_validate(labelled, folds, context, fit)
    copies = fold_copies(model, labelled, folds, context, fit)
    return [copy.score(labelled.take(held_out)) for copy, held_out in copies]
