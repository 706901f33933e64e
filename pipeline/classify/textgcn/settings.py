"""TextGCN's settings. It trains on one full batch, so most of the shared trainer's do not apply."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from pipeline.base.settings import DeviceName
from pipeline.classify.base import ClassifierSettings
from pipeline.training.search import Span


class TextGCNSettings(ClassifierSettings):
    SPACE: ClassVar[dict[str, Any]] = {
        "learning_rate": Span(0.005, 0.1),
        "hidden": [100, 200, 300],
        "dropout": Span(0.2, 0.8),
        "feature_dropout": [0.0, 0.25, 0.5],
    }
    GRID: ClassVar[dict[str, list[Any]]] = {"hidden": [50, 100, 150, 200, 250, 300]}
    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        "paper": {
            "hidden": 200,
            "learning_rate": 0.02,
            "dropout": 0.5,
            "feature_dropout": 0.5,
            "edge_dropout": 0.0,
            "label_smoothing": 0.0,
            "direct_votes": False,
            "epsilon": 1e-8,
            "epochs": 200,
            "patience": 10,
        }
    }

    self_training: Literal[False] = False
    """Its graph holds the unlabelled documents already."""
    device: DeviceName = "auto"
    """`auto` takes CUDA when present. MPS has no sparse products, so it can't be used."""
    hidden: int = Field(200, ge=1)
    """The width of the first layer, and so of the exported embeddings."""
    dropout: float = Field(0.5, ge=0, lt=1)
    """Dropout on the first layer's output."""
    feature_dropout: float = Field(0.0, ge=0, lt=1)
    """Dropout on the one-hot input, which drops whole nodes. It makes an epoch about half as long again."""
    edge_dropout: float = Field(0.4, ge=0, lt=1)
    """On an inductive graph, the share of a training document's words that each epoch leaves out."""
    label_smoothing: float = Field(0.1, ge=0, lt=1)
    """On an inductive graph, the share of each target that is spread over all classes."""
    direct_votes: bool = True
    """On an inductive graph, let each word also vote without the graph. Validation documents weigh the two."""
    learning_rate: float = Field(0.03, gt=0)
    """Adam's rate."""
    epsilon: float = Field(1e-8, gt=0)
    """Adam's epsilon."""
    epochs: int = Field(300, ge=1)
    """The most epochs. Each is one step on all training documents."""
    patience: int = Field(10, ge=1)
    """Stop after this many epochs with no better validation score or loss."""
    checkpoint_seconds: float = Field(30, ge=0)
    """The most training time that a crash can lose, beside the epoch under way."""
