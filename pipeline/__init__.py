"""Munseo's public Python API.

>>> import pipeline
>>> model = pipeline.load("models/inquiries-han")  # doctest: +SKIP
>>> model.predict(["배송이 늦어요"])  # doctest: +SKIP
"""

from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.base.errors import MunseoError

if TYPE_CHECKING:
    from pipeline.runtime.model import TrainedModel

__all__ = ["MunseoError", "load"]


def load(folder: str | Path, device: str = "cpu", precision: float | None = None) -> "TrainedModel":
    """Open a trained model's folder. The result has `predict(texts)` and `explain(text)`.

    With a `precision` such as 0.95, a classifier's answers have `needs_review`, and the others are right so often.
    """
    from pipeline.runtime.model import TrainedModel

    return TrainedModel.load(folder, device, precision)
