"""Cross-validation: predict each labelled document by a copy of a model that never saw it, or its group."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.runtime.scorer import Scorer
from pipeline.text.documents import Documents
from pipeline.text.labels import in_label_order
from pipeline.training.folds import Folds, hold_out
from pipeline.training.model import FitContext, Model

M = TypeVar("M", bound=Model)
Fit = Callable[[Model, Documents, Documents, FitContext], None]
"""`Model.fit`, here or on a cluster."""

MIN_GROUPS_PER_FOLD = 3


def fit_here(model: Model, train: Documents, validation: Documents, context: FitContext) -> None:
    """Fit a model in this process."""
    model.fit(train, validation, context)


def cross_val_predict(
    model: Model, documents: Documents, folds: int, context: FitContext, fit: Fit = fit_here
) -> np.ndarray:
    """Train a copy of a classifier for each fold, and let it predict that fold.

    Args:
        model: A fitted classifier. Its copies take its settings, and its labels order the result.
        documents: Labelled documents.
        folds: The number of folds.
        context: What the copies may use beside their documents.
        fit: Trains one copy.

    Returns:
        Uncalibrated logits, [documents, labels]. A class that a copy never saw gets the row's lowest logit.
    """
    assert isinstance(model, Scorer)
    logits = np.empty((len(documents), len(model.labels)))
    for copy, rows in fold_copies(model, documents, folds, context, fit):
        assert isinstance(copy, Scorer)
        own = copy.logits(documents.take(rows))
        in_model_order = in_label_order(own.astype(np.float64), copy.labels, model.labels, -np.inf)
        logits[rows] = np.maximum(in_model_order, own.min(axis=1, keepdims=True))
    return logits


def fold_copies(
    model: M, documents: Documents, folds: int, context: FitContext, fit: Fit = fit_here
) -> Iterator[tuple[M, np.ndarray]]:
    """Yield a trained copy of any model for each fold, with the positions of the documents that it held out.

    Each copy stops early on a validation part of its own, so its held-out documents choose nothing.
    """
    groups = len(np.unique(documents.groups))
    if groups < MIN_GROUPS_PER_FOLD * folds:
        raise MunseoError(
            f"{groups} distinct documents or groups are too few for {folds} folds.", "Lower `folds`."
        )
    numbers = Folds.of(documents, folds).numbers
    for fold in np.unique(numbers).tolist():
        log.info("Fold %d of %d.", fold + 1, folds)
        held_out = np.flatnonzero(numbers == fold)
        train, validation = hold_out(documents.take(np.flatnonzero(numbers != fold)))
        copy = type(model)(model.settings)
        fit(copy, train, validation, _fold_context(context, fold, documents.groups[held_out]))
        yield copy, held_out


def _fold_context(context: FitContext, fold: int, held_out_groups: np.ndarray) -> FitContext:
    """Give a fold checkpoints of its own, and hide the unlabelled rows of the groups that it holds out."""
    checkpoints = context.checkpoints and context.checkpoints.with_name(f"fold-{fold + 1}")
    return replace(
        context, checkpoints=checkpoints, unlabelled=lambda: context.unlabelled().without(held_out_groups)
    )
