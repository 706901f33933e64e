"""Out-of-fold predictions for a model that has none of its own."""

import numpy as np

from pipeline.base.console import log
from pipeline.classify.linear.model import Linear
from pipeline.classify.linear.settings import LinearSettings
from pipeline.review.check_queue import OutOfFoldPredictions
from pipeline.review.dataset import Dataset
from pipeline.runtime.record import HeldOut
from pipeline.text.documents import Documents
from pipeline.text.labels import in_label_order, split_labels
from pipeline.text.normalize import Language
from pipeline.training.folds import COARSE_FOLDS
from pipeline.training.held_out import MIN_GROUPS_PER_FOLD
from pipeline.training.model import FitContext

MAX_TRAINING_ROWS = 20_000
_CALIBRATION_ROWS = 2000


def linear_predictions(dataset: Dataset, language: Language, multilabel: bool) -> OutOfFoldPredictions:
    """Predict each labelled row outside test by a linear model that never saw its group.

    Many rows, and a few groups, are not cross-validated. They are cut in two halves, and a sample of each
    predicts the other.
    """
    train = dataset.labelled("train")
    validation = dataset.labelled("validation")
    labelled = Documents.joined(train, validation)
    context = FitContext(language, multilabel=multilabel)
    has_few_groups = len(np.unique(labelled.groups)) < MIN_GROUPS_PER_FOLD * COARSE_FOLDS
    if len(labelled) > MAX_TRAINING_ROWS or has_few_groups:
        return _across_halves(labelled, context)
    model = Linear(LinearSettings(c=0.5, naive_bayes=False))
    model.fit(train, validation, context)
    if model.held_out.method != "out-of-fold":  # it folds only small data sets by itself
        model.cross_validate(labelled, COARSE_FOLDS, context)
    return OutOfFoldPredictions(model.held_out, model.labels, model.decisions.multilabel)


def _across_halves(labelled: Documents, context: FitContext) -> OutOfFoldPredictions:
    labels = sorted({label for cell in set(labelled.labels) for label in split_labels(cell)})
    halves = _halves(labelled.groups)
    shuffled = np.random.default_rng(0).permutation(len(labelled))
    scores = np.zeros((len(labelled), len(labels)), np.float32)
    is_judged = np.zeros(len(labelled), bool)
    for half in (0, 1):
        rows = shuffled[halves[shuffled] == half]
        trained = shuffled[halves[shuffled] != half][:MAX_TRAINING_ROWS]
        calibrating = rows[:_CALIBRATION_ROWS]
        known = {labelled.labels[row] for row in trained}
        if len(known) < 2 or known.isdisjoint(labelled.labels[row] for row in calibrating):
            log.warning("Half %d of the labels is not checked: the other groups lack its classes.", half + 1)
            continue
        log.info("Checking half %d of the labels, by a model of %s others.", half + 1, f"{len(trained):,}")
        model = Linear(LinearSettings(c=0.5, naive_bayes=False, kiwi_vectors=False))
        model.cross_validates = False
        # As in cross-validation, the judged rows calibrate the probabilities, and train no weights.
        model.fit(labelled.take(trained), labelled.take(calibrating), context)
        judged = labelled.take(rows)
        scores[rows] = in_label_order(model.predict(judged), model.labels, labels)
        is_judged[rows[model.with_known_labels(judged)]] = True  # the sample may lack a rare class
    held_out = HeldOut.of("out-of-fold", labelled.take(np.flatnonzero(is_judged)), scores[is_judged])
    return OutOfFoldPredictions(held_out, labels, context.multilabel)


def _halves(groups: np.ndarray) -> np.ndarray:
    """[rows] 0 or 1. The groups take turns from the largest down, so that neither half is empty."""
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    rank_by_size = np.argsort(np.argsort(-sizes, kind="stable"))
    return rank_by_size[group_of] % 2
