"""Out-of-fold predictions for a model that has none of its own."""

from pipeline.classify.linear.model import Linear
from pipeline.classify.linear.settings import LinearSettings
from pipeline.review.check_queue import OutOfFoldPredictions
from pipeline.review.dataset import Dataset
from pipeline.text.documents import Documents
from pipeline.text.normalize import Language
from pipeline.training.folds import COARSE_FOLDS
from pipeline.training.model import FitContext


def linear_predictions(dataset: Dataset, language: Language, multilabel: bool) -> OutOfFoldPredictions:
    """Cross-validate the linear model over the labelled rows outside test."""
    train = dataset.labelled("train")
    validation = dataset.labelled("validation")
    context = FitContext(language, multilabel=multilabel)
    model = Linear(LinearSettings(c=0.5, naive_bayes=False))
    model.fit(train, validation, context)
    if model.held_out.method != "out-of-fold":  # it folds only small data sets by itself
        model.cross_validate(Documents.joined(train, validation), COARSE_FOLDS, context)
    return OutOfFoldPredictions(model.held_out, model.labels, model.decisions.multilabel)
