"""Training a model again, with other seeds and in folds."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from pipeline.base.console import log
from pipeline.runtime.ensemble import in_columns
from pipeline.runtime.record import HeldOut
from pipeline.runtime.scorer import Scorer
from pipeline.text.documents import Documents
from pipeline.training.folds import make_folds
from pipeline.training.model import FitContext, Model

Fit = Callable[[Model, Documents, Documents, FitContext], None]
"""`Model.fit`, here or on a cluster."""


def _quiet(context: FitContext, name: str) -> FitContext:
    """A context that reports nothing, with checkpoints of its own."""
    checkpoints = context.checkpoints and context.checkpoints.with_name(name)
    return replace(context, checkpoints=checkpoints, report=FitContext.report, note=FitContext.note)


def train_seeds(
    model: Model,
    count: int,
    fit: Fit,
    train: Documents,
    validation: Documents,
    context: FitContext,
    folder: Path,
) -> None:
    """Train with the `count - 1` seeds after the model's own, and save each under `folder`."""
    for seed in range(model.settings.seed + 1, model.settings.seed + count):
        log.info("Training again with seed %d.", seed)
        copy = type(model)(model.settings.model_copy(update={"seed": seed}))
        fit(copy, train, validation, _quiet(context, f"seed-{seed}"))
        (folder / str(seed)).mkdir(parents=True)
        copy.save(folder / str(seed))


def cross_validate(
    model: Model, count: int, fit: Fit, documents: Documents, context: FitContext
) -> tuple[list[float], HeldOut | None]:
    """Each fold's score and, for a classifier, the out-of-fold predictions."""
    scores, keys, truth, predictions = [], [], [], []
    for number, (inner, stopping, held_out) in enumerate(make_folds(documents, count), 1):
        log.info("Fold %d of %d.", number, count)
        copy = type(model)(model.settings)
        fit(copy, inner, stopping, _quiet(context, f"fold-{number}"))
        scores.append(copy.score(held_out))
        if isinstance(copy, Scorer) and isinstance(model, Scorer):
            calibrated = copy.decisions.calibrated(copy.logits(held_out))
            uncalibrated = type(model.decisions)()
            predictions.append(uncalibrated.scores(in_columns(calibrated, copy.labels, model.labels)))
            keys += held_out.keys
            truth += [cell or "" for cell in held_out.labels]
    if not predictions:
        return scores, None
    return scores, HeldOut("out-of-fold", keys, truth, np.concatenate(predictions, dtype=np.float32))
