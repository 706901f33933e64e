"""Put units on the sides of a split. A unit is a group of documents that must stay together."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pipeline.base.errors import MunseoError
from pipeline.text.labels import split_labels

TRAIN, VALIDATION, TEST = range(3)
_MAX_TRIES = 1000
MAX_GROUP_SHARE = 0.5
"""A group with more of the documents stays in train, which would otherwise have next to nothing."""

Sides = NDArray[np.int8]
Shares = dict[int, float]
"""The share of each side that is to be made: test, validation or both, in that order."""


@dataclass(frozen=True)
class Units:
    """What the methods need to know about the units that they split."""

    draw: NDArray[np.float64]
    """[units] a seeded hash of the first document's text or group, in [0, 1)."""
    date: NDArray[np.float64]
    """[units] the earliest date."""
    of: NDArray[np.int64]
    """[documents] each document's unit."""
    labels: NDArray[np.int32]
    """[documents] each document's class."""

    @property
    def size(self) -> NDArray[np.int64]:
        """[units] the number of documents."""
        return np.bincount(self.of)


def draws(hashes: NDArray[np.uint64], seed: int) -> NDArray[np.float64]:
    """SplitMix64 of each hash and the seed, as a fraction."""
    mixed = hashes + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return ((mixed ^ (mixed >> np.uint64(31))) >> np.uint64(11)) / 2.0**53


def strata(cells: Sequence[str], counts: NDArray[np.int64]) -> NDArray[np.int32]:
    """Number the class by which each distinct label cell is split: its label, or the rarest of several.

    `counts` has the number of documents with each cell.
    """
    sizes: Counter[str] = Counter()
    for cell, count in zip(cells, counts, strict=True):
        sizes.update(dict.fromkeys(split_labels(cell), count))
    numbers = {label: number for number, label in enumerate(sizes)}
    rarest = [min(split_labels(cell), key=sizes.__getitem__, default="") for cell in cells]
    return np.array([numbers.get(label, 0) for label in rarest] or [0], np.int32)


def by_hash(units: Units, shares: Shares) -> Sides:
    """A unit's side depends on itself alone, so it keeps its side as the data grows."""
    sides = np.zeros(len(units.draw), np.int8)
    start = 0.0
    for side, share in shares.items():
        sides[(units.draw >= start) & (units.draw < start + share)] = side
        start += share
    sides[units.size > MAX_GROUP_SHARE * len(units.of)] = TRAIN
    return _mend(sides, units, shares)


def stratified(units: Units, shares: Shares) -> Sides:
    """Each class gives its share, rounded to whole documents, in the order of the draws."""
    sides = np.zeros(len(units.draw), np.int8)
    size = units.size
    label = units.labels[np.unique(units.of, return_index=True)[1]]
    order = np.lexsort((units.draw, label))
    for members in np.split(order, np.flatnonzero(np.diff(label[order])) + 1):
        total = size[members].sum()
        waiting = members.tolist()
        for side, share in shares.items():
            room = int(total * share + 0.5)
            rest = []
            for unit in waiting:
                if size[unit] <= room:
                    sides[unit] = side
                    room -= size[unit]
                else:
                    rest.append(unit)
            waiting = rest
    return _mend(sides, units, shares)


def by_date(units: Units, shares: Shares) -> Sides:
    """The newest are test, those before them validation. One date is never cut in two."""
    dates, rank = np.unique(-units.date, return_inverse=True)
    if len(dates) <= len(shares):
        raise MunseoError(
            f"A split by date needs {len(shares) + 1} different dates, and there are {len(dates)}.",
            "Choose another column, or `split: hash`.",
        )
    reached = np.cumsum(np.bincount(rank, units.size)) / len(units.of)
    sides = np.zeros(len(dates), np.int8)
    start, wanted = 0, 0.0
    for done, (side, share) in enumerate(shares.items()):
        wanted += share
        nearest = int(np.abs(reached - wanted).argmin()) + 1
        end = min(max(nearest, start + 1), len(dates) - len(shares) + done)
        sides[start:end] = side
        start = end
    return sides[rank]


def _mend(sides: Sides, units: Units, shares: Shares) -> Sides:
    """Put every class in train, then leave no side empty. Only rare classes and small sets need this."""
    classes = int(units.labels.max()) + 1

    def in_train() -> NDArray[np.int64]:
        return np.bincount(units.labels[sides[units.of] == TRAIN], minlength=classes)

    missing = np.flatnonzero(in_train()[units.labels] == 0)
    missing = missing[np.argsort(-units.draw[units.of[missing]], kind="stable")]
    sides[units.of[missing[np.unique(units.labels[missing], return_index=True)[1]]]] = TRAIN
    for side in shares:
        if (sides == side).any():
            continue
        spare = in_train()
        donors = [other for other in shares if np.count_nonzero(sides == other) > 1]
        needed = np.zeros(len(sides), bool)
        needed[units.of[spare[units.labels] == 1]] = True
        movable = np.flatnonzero(np.where(sides == TRAIN, ~needed, np.isin(sides, donors)))
        for unit in movable[np.lexsort((units.draw[movable], sides[movable] != TRAIN))][:_MAX_TRIES]:
            taken = np.bincount(units.labels[units.of == unit], minlength=classes)
            if sides[unit] != TRAIN or (taken < spare)[taken > 0].all():
                sides[unit] = side
                break
    return sides


METHODS: dict[str, Callable[[Units, Shares], Sides]] = {
    "hash": by_hash,
    "group": by_hash,
    "stratified": stratified,
    "date": by_date,
}
