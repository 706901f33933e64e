"""The models by name. A new model is one file and one line here."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from pipeline.base.lazy import pick

if TYPE_CHECKING:
    from pipeline.runtime.predictor import Predictor
    from pipeline.training.model import Model


@dataclass(frozen=True)
class Kind:
    path: str
    """The class that trains it, as `module:name`."""
    features: Literal["none", "vectors", "graph", "teacher"] = "vectors"
    """What the entry's `features` names. Vectors are optional; a graph or a teacher is not."""
    target: Literal["label", "title"] = "label"
    predictor: str | None = None
    """A lighter class that predicts, for a model that needs no training code to do so."""


MODELS = {
    "linear": Kind(
        "pipeline.classify.linear.model:Linear",
        features="none",
        predictor="pipeline.runtime.linear:LinearScorer",
    ),
    "han": Kind("pipeline.classify.han:HAN"),
    "han-ave": Kind("pipeline.classify.han:HANAverage"),
    "han-max": Kind("pipeline.classify.han:HANMax"),
    "blstm": Kind("pipeline.classify.blstm:BLSTM"),
    "blstm-att": Kind("pipeline.classify.blstm:BLSTMAttention"),
    "blstm-2dpool": Kind("pipeline.classify.blstm_2d:BLSTM2DPooling"),
    "blstm-2dcnn": Kind("pipeline.classify.blstm_2d:BLSTM2DCNN"),
    "cnn": Kind("pipeline.classify.cnn:CNN"),
    "bag-of-means": Kind("pipeline.classify.bag_of_means:BagOfMeans"),
    "textgcn": Kind("pipeline.classify.textgcn.model:TextGCN", features="graph"),
    "transformer": Kind("pipeline.classify.transformer:Transformer", features="none"),
    "sentence": Kind(
        "pipeline.classify.sentence:Sentence",
        features="none",
        predictor="pipeline.runtime.sentence:SentenceScorer",
    ),
    "mean-vectors": Kind(
        "pipeline.classify.mean_vectors:MeanVectors",
        features="none",
        predictor="pipeline.runtime.mean_vectors:MeanVectorScorer",
    ),
    "best": Kind(
        "pipeline.classify.best.model:Best", features="none", predictor="pipeline.runtime.best:BestScorer"
    ),
    "student": Kind(
        "pipeline.classify.student:Student",
        features="teacher",
        predictor="pipeline.runtime.linear:LinearScorer",
    ),
    "titles": Kind("pipeline.titles.pointer.model:TitleModel", target="title"),
    "titles-pretrained": Kind("pipeline.titles.pretrained:PretrainedTitler", features="none", target="title"),
}
ENSEMBLE = "ensemble"
KINDS = {
    **MODELS,
    ENSEMBLE: Kind(
        "pipeline.classify.ensemble:Ensemble",
        features="none",
        predictor="pipeline.runtime.ensemble:EnsembleScorer",
    ),
}
"""All that a model's folder may hold. An ensemble has a section of its own in params.yaml."""
EVALUATORS = {"label": "pipeline.classify.evaluate:evaluate", "title": "pipeline.titles.evaluate:evaluate"}


def model_class(name: str) -> "type[Model]":
    """Import the class that trains this kind of model."""
    return pick({key: kind.path for key, kind in KINDS.items()}, name, "model")


def predictor_class(name: str) -> "type[Predictor]":
    """Import the class that predicts with this kind of model."""
    return pick({key: kind.predictor or kind.path for key, kind in KINDS.items()}, name, "model")
