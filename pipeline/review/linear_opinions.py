"""Out-of-fold predictions for a model that has none of its own."""

from pipeline.classify.linear.model import Linear
from pipeline.classify.linear.settings import LinearSettings
from pipeline.review.check_queue import Opinions
from pipeline.review.dataset import Dataset
from pipeline.text.documents import Documents
from pipeline.text.normalize import Language
from pipeline.training.folds import FOLDS
from pipeline.training.model import FitContext, Model
from pipeline.training.repeats import cross_validate


def linear_opinions(dataset: Dataset, language: Language, multilabel: bool) -> Opinions:
    """Cross-validate the linear model over the labelled rows outside test."""
    train = dataset.labelled("train")
    validation = dataset.labelled("validation")
    context = FitContext(language, multilabel=multilabel)
    model = Linear(LinearSettings(c=0.5, naive_bayes=False))
    model.fit(train, validation, context)
    held_out = model.held_out
    if held_out.method != "out-of-fold":  # it folds only small data sets by itself
        _, folded = cross_validate(model, FOLDS, _fit, Documents.joined(train, validation), context)
        assert folded
        held_out = folded
    return Opinions(held_out, model.labels, model.decisions.multilabel)


def _fit(model: Model, train: Documents, validation: Documents, context: FitContext) -> None:
    model.fit(train, validation, context)
