"""What a model's folder holds, as predicting sees it."""

import pkgutil
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

from pipeline.models import model_class, predictor_class
from pipeline.runtime.prediction import Prediction, Target
from pipeline.text.documents import Documents

EXPORTED_NETWORK = "network.onnx"
"""In a package, stands in for a classifier's whole torch network."""
_ONNX_SCORER = "pipeline.runtime.onnx_encoder:OnnxScorer"


class Predictor(ABC):
    target: ClassVar[Target]
    """The column that it learns and predicts."""
    thread_safe: bool = False
    """Whether calls may overlap. If not, `TrainedModel` lets one thread in at a time."""
    reads_tokens: bool = True
    """Whether it needs its data set's tokenizer. One that reads raw text never starts Java."""
    _stored: tuple[str, dict[str, Any]]

    @classmethod
    @abstractmethod
    def open(cls, folder: Path, settings: dict[str, Any]) -> Self:
        """Load a saved model on the CPU, given its settings as JSON."""

    @abstractmethod
    def answer(self, documents: Documents) -> list[Prediction]:
        """One prediction for each document, which never depends on the other documents."""

    @abstractmethod
    def score(self, documents: Documents) -> float:
        """The one figure by which versions of a model are compared; higher is better."""

    @cached_property
    def settings(self) -> Any:
        """The settings that it was trained with. For an array model, asking imports its training code."""
        kind, settings = self._stored
        return model_class(kind).settings_class.parse(settings, kind)

    def use_device(self, name: str) -> None:  # noqa: B027 (optional)
        """Predict on `auto`, `cpu`, `cuda` or `mps` from now on. Models without a network have nothing to move."""

    def export(self, folder: Path, test: Documents) -> None:  # noqa: B027 (optional)
        """Write this kind of model's own analyses, if it has any: PNG figures, tables, pages."""

    def caveat(self) -> str | None:
        """A word that must stand beside this model's scores wherever they show, such as `transductive`."""
        return None


def open_predictor(kind: str, folder: Path, settings: dict[str, Any]) -> Any:
    """Load a saved model with the lightest class that can predict for its kind."""
    is_exported = (folder / EXPORTED_NETWORK).exists()
    predictor = (pkgutil.resolve_name(_ONNX_SCORER) if is_exported else predictor_class(kind)).open(
        folder, settings
    )
    predictor._stored = kind, settings
    return predictor
