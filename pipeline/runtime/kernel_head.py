"""A light head on document vectors: kernel ridge regression of each class's indicator."""

from abc import abstractmethod
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np

from pipeline.base.arrays import unit
from pipeline.runtime.scorer import Scorer
from pipeline.text.documents import Documents

_ROWS_AT_ONCE = 1024


def kernel(first: np.ndarray, second: np.ndarray, gamma: float) -> np.ndarray:
    """The Gaussian kernel of unit vectors, exp(γ (cos − 1)), [first, second]."""
    values = first @ second.T
    values -= 1
    values *= gamma
    return np.exp(values, out=values)


@dataclass(frozen=True, eq=False)
class KernelHead:
    """A fitted head: logits = kernel(vectors, landmarks) · coefficients + bias."""

    centre: np.ndarray
    """[width], taken from every vector before it is scaled to length 1."""
    landmarks: np.ndarray
    """[landmarks, width] float16: the training vectors, or a sample of very many."""
    gamma: np.ndarray
    coefficients: np.ndarray
    """[landmarks, labels]"""
    bias: np.ndarray
    """[labels]"""

    @cached_property
    def _landmarks(self) -> np.ndarray:
        return self.landmarks.astype(np.float32)

    def logits(self, vectors: np.ndarray) -> np.ndarray:
        """[documents, labels] from [documents, width]."""
        directions = unit(vectors - self.centre)
        logits = np.empty((len(vectors), len(self.bias)))
        for first in range(0, len(vectors), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            logits[rows] = kernel(directions[rows], self._landmarks, float(self.gamma)) @ self.coefficients
        return logits + self.bias

    def save(self, folder: Path) -> None:
        np.savez(folder / "head.npz", **{field.name: getattr(self, field.name) for field in fields(self)})

    @classmethod
    def load(cls, folder: Path) -> "KernelHead":
        with np.load(folder / "head.npz") as arrays:
            return cls(**arrays)


class VectorScorer(Scorer):
    """Classifies documents by one vector each. A subclass implements `embed` and `read`, which sets `head`."""

    reads_tokens = False
    head: KernelHead

    @abstractmethod
    def embed(self, documents: Documents) -> np.ndarray:
        """Encode documents.

        Args:
            documents: Cleaned documents. A text may be empty.

        Returns:
            Unit vectors, [documents, width] float32. A document with nothing to encode may get zeros.
        """

    def logits(self, documents: Documents) -> np.ndarray:
        return self.head.logits(self.embed(documents))
