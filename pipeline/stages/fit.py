"""Fit an entry of `models` or `ensembles`, and save its model and its record."""

import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from pipeline.base.files import atomic_folder, write_text
from pipeline.models import KINDS
from pipeline.pretrained.cache import cached_in
from pipeline.records import RunRecord
from pipeline.stages.inputs import Inputs
from pipeline.tracking.runs import tracked
from pipeline.training.model import Model
from pipeline.training.placement import training_device
from pipeline.training.repeats import Fit, cross_validate, train_seeds
from pipeline.training.saving import save_model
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


def fit_here(model: Model, *arguments: Any) -> None:
    """Fit a model in this process."""
    model.fit(*arguments)


def fit_entry(entry: FitJob, inputs: Inputs, fit: Fit = fit_here) -> None:
    """Fit the model, with its seeds and folds, in an MLflow run. Write its folder and run.json."""
    workspace, name, model = inputs.workspace, entry.name, entry.model
    checkpoints = workspace.checkpoints(name)
    entry = replace(entry, params={**entry.params, "device_used": training_device(entry.params)})
    with (
        tracked(workspace, name, inputs.dataset) as run,
        atomic_folder(workspace.run_record(name)) as record,
    ):
        run.tags({"kind": "model", "model": entry.kind})
        run.params(entry.params)
        train, validation = inputs.part("train"), inputs.part("validation")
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

        train_seeds(model, entry.seeds, fit, train, validation, context, record / "seeds")
        fold_scores: list[float] = []
        if entry.folds:
            fold_scores, held_out = cross_validate(
                model, entry.folds, fit, inputs.part("train", "validation"), context
            )
            if held_out:
                model.held_out = replace(held_out, learning_curve=model.held_out.learning_curve)  # type: ignore[attr-defined]

        with atomic_folder(workspace.model(name)) as draft, cached_in(inputs.cache):
            others = inputs.other_rows(train, validation)
            columns, reviewed = inputs.text_columns(), inputs.reviewed()
            teacher = inputs.features if KINDS[entry.kind].features == "teacher" else None
            save_model(
                draft, entry.kind, model, inputs.text, train, validation, others, columns, reviewed, teacher
            )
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
    shutil.rmtree(checkpoints, ignore_errors=True)
