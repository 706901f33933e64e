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
from pipeline.training.folds import COARSE_FOLDS, Folds, hold_out
from pipeline.training.model import FitContext

MAX_TRAINING_ROWS = 20_000


def linear_predictions(dataset: Dataset, language: Language, multilabel: bool) -> OutOfFoldPredictions:
    """Predict each labelled row outside test by a linear model that never saw its group.

    Many rows are not cross-validated. They are cut in two halves, and a sample of each predicts the other.
    """
    train = dataset.labelled("train")
    validation = dataset.labelled("validation")
    labelled = Documents.joined(train, validation)
    context = FitContext(language, multilabel=multilabel)
    if len(labelled) > MAX_TRAINING_ROWS:
        return _across_halves(labelled, context)
    model = Linear(LinearSettings(c=0.5, naive_bayes=False))
    model.fit(train, validation, context)
    if model.held_out.method != "out-of-fold":  # it folds only small data sets by itself
        model.cross_validate(labelled, COARSE_FOLDS, context)
    return OutOfFoldPredictions(model.held_out, model.labels, model.decisions.multilabel)


def _across_halves(labelled: Documents, context: FitContext) -> OutOfFoldPredictions:
    labels = sorted({label for cell in set(labelled.labels) for label in split_labels(cell)})
    halves = Folds.of(labelled, 2)
    share = min(2 * MAX_TRAINING_ROWS / len(labelled), 1)
    scores = np.zeros((len(labelled), len(labels)), np.float32)
    is_judged = np.zeros(len(labelled), bool)
    for half, trained in enumerate(halves.training_rows(share)):
        log.info("Checking half %d of the labels, by a model of %s others.", half + 1, f"{trained.sum():,}")
        model = Linear(LinearSettings(c=0.5, naive_bayes=False, kiwi_vectors=False))
        model.cross_validates = False
        model.fit(*hold_out(labelled.take(np.flatnonzero(trained))), context)
        rows = np.flatnonzero(halves.numbers == half)
        other_half = labelled.take(rows)
        scores[rows] = in_label_order(model.predict(other_half), model.labels, labels)
        is_judged[rows[model.with_known_labels(other_half)]] = True  # the sample may lack a rare class
    held_out = HeldOut.of("out-of-fold", labelled.take(np.flatnonzero(is_judged)), scores[is_judged])
    return OutOfFoldPredictions(held_out, labels, context.multilabel)
