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
    """The half of a model that predicts. It imports no more than predicting needs."""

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
        """Load a saved model on the CPU.

        Args:
            folder: The folder that the model's `save` wrote to.
            settings: The settings that it was trained with, as JSON.

        Returns:
            The model, ready to `answer`.
        """

    @abstractmethod
    def answer(self, documents: Documents) -> list[Prediction]:
        """Predict for cleaned documents.

        Args:
            documents: Made by the model's own `TextProcessor`.

        Returns:
            One prediction for each document. It must not depend on the other documents.
        """

    @abstractmethod
    def score(self, documents: Documents) -> float:
        """Measure the model by the metric that versions of it are compared on.

        Args:
            documents: Documents that all have the model's `target`.

        Returns:
            The score. Higher is better.
        """

    @cached_property
    def settings(self) -> Any:
        """The settings that it was trained with. For an array model, asking imports its training code."""
        kind, settings = self._stored
        return model_class(kind).settings_class.parse(settings, kind)

    def use_device(self, name: str) -> None:  # noqa: B027 (optional)
        """Predict on `auto`, `cpu`, `cuda` or `mps` from now on. Models without a network have nothing to move."""

    def export(self, folder: Path, test: Documents) -> None:  # noqa: B027 (optional)
        """Write this kind of model's own analyses, if it has any: PNG figures, tables, pages.

        Args:
            folder: An existing folder to write them to.
            test: The test documents, which the analyses may use as examples.
        """

    def caveat(self) -> str | None:
        """Return a warning to show beside this model's scores, such as `transductive`, or None."""
        return None


def open_predictor(kind: str, folder: Path, settings: dict[str, Any]) -> Any:
    """Load a saved model with the lightest class that can predict for its kind.

    Args:
        kind: The model's name in `MODELS`, such as `linear`.
        folder: The model's folder.
        settings: The settings that it was trained with, as JSON.

    Returns:
        A `Predictor`; for a classifier, a `Scorer`.
    """
    is_exported = (folder / EXPORTED_NETWORK).exists()
    predictor_type = pkgutil.resolve_name(_ONNX_SCORER) if is_exported else predictor_class(kind)
    predictor = predictor_type.open(folder, settings)
    predictor._stored = kind, settings
    return predictor
