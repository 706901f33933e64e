"""K-fold cross-validation."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pipeline.base.errors import MunseoError
from pipeline.text.documents import Documents
from pipeline.text.identity import text_hashes

FOLDS = 5
CURVE_SHARES = (0.25, 0.5)
"""The shares of the labels at which a learning curve is measured, beside all of them."""
_MOST_CROSS_VALIDATED = 20_000
_VALIDATION_EVERY = 10


def _ranks(documents: Documents) -> np.ndarray:
    """Each document's place when the distinct texts are sorted by class. Copies share a place.

    Within a class the order is that of the texts' hashes, so it doesn't depend on the order of the source.
    """
    _, first, text = np.unique(text_hashes(documents.texts), return_index=True, return_inverse=True)
    order = np.argsort([documents.labels[row] or "" for row in first], kind="stable")
    return np.argsort(order)[text]


@dataclass(frozen=True, eq=False)
class Folds:
    """`FOLDS` folds. Classes are dealt evenly, and copies stay together."""

    ranks: np.ndarray

    @classmethod
    def of(cls, documents: Documents) -> "Folds":
        return cls(_ranks(documents))

    @classmethod
    def if_small(cls, documents: Documents) -> "Folds | None":
        """None for many documents, whose validation part is enough, and for too few to fill the folds."""
        if len(documents) > _MOST_CROSS_VALIDATED:
            return None
        folds = cls.of(documents)
        return folds if folds.ranks.max() + 1 >= FOLDS else None

    @property
    def numbers(self) -> np.ndarray:
        """Each document's fold, [documents]."""
        return self.ranks % FOLDS

    def training_rows(self, share: float = 1.0) -> list[np.ndarray]:
        """For each fold, [documents] bool: the other folds' documents, or an even share of them."""
        masks = []
        for fold in range(FOLDS):
            outside = self.numbers != fold
            places = self.ranks - (self.ranks - fold) // FOLDS  # consecutive among the other folds
            masks.append(outside & (places % round(1 / share) == 0))
        return masks

    def trained(self, share: float = 1.0) -> int:
        """How many documents a fold's model trains on."""
        return round(float(np.mean([rows.sum() for rows in self.training_rows(share)])))


def hold_out(documents: Documents) -> tuple[Documents, Documents]:
    """Train and validation documents: a tenth of each class validates, and copies stay together."""
    ranks = _ranks(documents)
    in_validation = ranks % _VALIDATION_EVERY == _VALIDATION_EVERY // 2
    if not in_validation.any():
        raise MunseoError(f"{len(set(ranks))} distinct labelled texts are too few to train on.", "Add more.")
    return documents.take(np.flatnonzero(~in_validation)), documents.take(np.flatnonzero(in_validation))


def make_folds(documents: Documents, count: int) -> Iterator[tuple[Documents, Documents, Documents]]:
    """Train, validation and held-out documents for each fold.

    Each fold stops early on a validation part of its own, so its held-out documents choose nothing.
    """
    ranks = _ranks(documents)
    distinct = np.arange(ranks.max() + 1)
    if len(distinct) < 3 * count:
        raise MunseoError(
            f"{len(distinct)} distinct documents are too few for {count} folds.", "Lower `folds`."
        )
    for fold in range(count):
        in_held_out = ranks % count == fold
        in_validation = np.isin(ranks, distinct[distinct % count != fold][::_VALIDATION_EVERY])
        yield (
            documents.take(np.flatnonzero(~in_validation & ~in_held_out)),
            documents.take(np.flatnonzero(in_validation)),
            documents.take(np.flatnonzero(in_held_out)),
        )
