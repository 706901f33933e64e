"""Divide labelled documents into folds. A document's fold follows from its group, and from nothing else."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from pipeline.base.errors import MunseoError
from pipeline.corpus.split import TRAIN, VALIDATION, Units, by_hash, draws, strata
from pipeline.text.documents import Documents
from pipeline.text.identity import STORED_FOLDS, fold_numbers

COARSE_FOLDS = 5
"""Where folds are costly, the stored folds are merged in pairs."""

_MAX_ROWS_FOR_STORED_FOLDS = 3000  # with few rows, training on 90% and not 80% of them changes the score
_MAX_CROSS_VALIDATED_ROWS = 20_000
_MIN_FILLED_FOLDS = 3
_VALIDATION_SHARE = 0.1
_CURVE_SHARES = (0.25, 0.5, 1.0)
_SAMPLE_SEED = 2**32  # no split can have it, so a sample is independent of the split


@dataclass(frozen=True, eq=False)
class Folds:
    """`count` folds of some documents. With few groups, some folds may be empty."""

    groups: np.ndarray
    """[documents] uint64, as in `Documents.groups`."""
    count: int

    @classmethod
    def of(cls, documents: Documents, count: int | None = None) -> "Folds":
        """By default the folds that `prepare` stored, or the coarse ones if there are many documents."""
        default = STORED_FOLDS if len(documents) <= _MAX_ROWS_FOR_STORED_FOLDS else COARSE_FOLDS
        return cls(documents.groups, count or default)

    @classmethod
    def if_small(cls, *parts: Documents) -> "Folds | None":
        """None for many documents, whose validation part is enough, and for too few groups to cross-validate."""
        if sum(map(len, parts)) > _MAX_CROSS_VALIDATED_ROWS:
            return None
        folds = cls.of(reduce(Documents.joined, parts))
        return folds if len(folds.coarse().filled()) >= _MIN_FILLED_FOLDS else None

    def coarse(self) -> "Folds":
        """The same documents in `COARSE_FOLDS` folds."""
        return Folds(self.groups, COARSE_FOLDS)

    @property
    def numbers(self) -> np.ndarray:
        """[documents] each document's fold."""
        return fold_numbers(self.groups, self.count)

    def filled(self) -> list[int]:
        """The folds that have documents."""
        return np.unique(self.numbers).tolist()

    def sample(self, share: float) -> np.ndarray:
        """[documents] bool: whole groups that make up about this share, from all folds alike."""
        return draws(self.groups, seed=_SAMPLE_SEED) < share

    def training_rows(self, share: float = 1.0) -> list[np.ndarray]:
        """For each of the `count` folds, [documents] bool: the other folds' documents, or a share of them."""
        sampled = self.sample(share)
        return [sampled & (self.numbers != fold) for fold in range(self.count)]

    def curve_shares(self) -> list[float]:
        """The shares of the labels at which to measure a learning curve. Each leaves every fold some rows."""
        return [share for share in _CURVE_SHARES if all(rows.any() for rows in self.training_rows(share))]

    def trained(self, share: float = 1.0) -> int:
        """How many documents a fold's model trains on, on average."""
        return round(float(np.mean([rows.sum() for rows in self.training_rows(share)])))


def hold_out(documents: Documents) -> tuple[Documents, Documents]:
    """Split labelled documents into train and validation, as `prepare` does.

    About a tenth of the groups validate, and every class stays in train.
    """
    groups, group_of = np.unique(documents.groups, return_inverse=True)
    too_few = MunseoError(
        f"{len(groups)} distinct labelled texts or groups are too few to train on.", "Add more."
    )
    if not len(groups):
        raise too_few
    cells, cell_of = np.unique([cell or "" for cell in documents.labels], return_inverse=True)
    classes = strata(cells.tolist(), np.bincount(cell_of))[cell_of]
    units = Units(draws(groups, seed=0), np.zeros(len(groups)), group_of, classes)
    sides = by_hash(units, {VALIDATION: _VALIDATION_SHARE})[group_of]
    if not (sides == VALIDATION).any():
        raise too_few
    return documents.take(np.flatnonzero(sides == TRAIN)), documents.take(np.flatnonzero(sides == VALIDATION))
