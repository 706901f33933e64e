"""Audit rows: unlabelled rows that are drawn at random and then labelled, so that they can measure a model."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pipeline.corpus.index import ABSENT
from pipeline.corpus.plan import Plan
from pipeline.corpus.split import TEST, VALIDATION, Units, by_hash, draws

MIN_RANDOM_ROWS = 100
"""They measure an accuracy to within 10 points."""
MIN_RANDOM_ROWS_OF_SMALL_SET = 10


@dataclass(frozen=True)
class RandomRows:
    """How many of a data set's labelled rows are a random sample: the source's own, and the audits."""

    labelled: int
    needed: int

    @classmethod
    def count(cls, rows: int, labelled: int) -> "RandomRows":
        """From the number of all rows, and of the random ones that have a label.

        A small data set needs a quarter of its rows, so that some are left to pick.
        """
        of_small_set = max(rows // 4, min(MIN_RANDOM_ROWS_OF_SMALL_SET, rows // 2))
        return cls(labelled, min(MIN_RANDOM_ROWS, of_small_set))

    @property
    def missing(self) -> int:
        return max(self.needed - self.labelled, 0)


def hold_out_audits(plan: Plan, audited: NDArray[np.bool_]) -> None:
    """Once there are enough audits, make validation and test from them, if the source's labels made none.

    Each group goes to a side by its hash, so it keeps that side as audits are added. A group with any other
    labelled row stays in train.

    Args:
        plan: Its `side` is changed.
        audited: [documents], whether the document was labelled in an audit.
    """
    labelled = plan.kept & (plan.rows["label"] != ABSENT)
    random_rows = RandomRows.count(int(plan.kept.sum()), int(audited.sum()))
    split = plan.settings.split
    wanted = {TEST: split.test, VALIDATION: split.validation}
    shares = {side: share for side, share in wanted.items() if not (labelled & (plan.side == side)).any()}
    if random_rows.missing or not shares:
        return
    group_of = plan.groups.ids
    free = audited & ~np.isin(group_of, group_of[labelled & ~audited])
    groups, unit_of = np.unique(group_of[free], return_inverse=True)
    if not len(groups):
        return
    units = Units(
        draw=draws(groups, split.seed),
        date=np.zeros(len(groups)),
        of=unit_of,
        labels=np.zeros(len(unit_of), np.int32),  # so that no audit is moved for its class
    )
    sides = by_hash(units, shares)
    for side in shares:
        plan.side[np.isin(group_of, groups[sides == side])] = side
