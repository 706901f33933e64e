"""Decide each document's fate: the side that it goes to, or why it is dropped."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.base.errors import MunseoError
from pipeline.base.messages import message
from pipeline.corpus.dates import parse_dates
from pipeline.corpus.duplicates import Hashes, first_alike
from pipeline.corpus.groups import NO_NAME, find_groups, name_hashes, name_warnings
from pipeline.corpus.index import ABSENT, DocumentIndex
from pipeline.corpus.settings import DatasetSettings
from pipeline.corpus.split import METHODS, TEST, TRAIN, VALIDATION, Units, draws, strata
from pipeline.corpus.values import PARTS

REASONS = ("", "duplicate", "no readable date", "unlabelled copy of a held-out text")
DUPLICATE, UNDATED, HELD_OUT_COPY = 1, 2, 3


class Plan:
    """Every array has one value for each document of the index. The last `traffic_rows` come from a request log."""

    def __init__(self, index: DocumentIndex, settings: DatasetSettings, traffic_rows: int = 0) -> None:
        self.index = index
        self.settings = settings
        self.rows = rows = index.rows
        self.warnings: list[str] = []
        self.method: str = settings.split.method or "hash"
        # A target is what a model learns to give: the label, or the title in a set without labels.
        self.has_target = rows["label"] != ABSENT if index.labels else rows["title"] != 0
        self.given = np.where(self.has_target, np.maximum(rows["part"], TRAIN), TRAIN).astype(np.int8)
        self.side = self.given.copy()
        self.reason = np.zeros(len(rows), np.int8)
        """A position in REASONS; 0 for a document that is kept."""
        self.conflicted = self.conflicts()
        self.made: list[str] = []
        """The parts that were not given."""
        self._check_given()
        if settings.duplicates == "drop":
            self._drop_duplicates()
        self.groups = find_groups(
            index.copies, self._group_names(), settings.split.near_duplicates, traffic_rows
        )
        if self.has_target.any():
            self.warnings += self.groups.warnings
            self.warnings += name_warnings(self._own_groups()[self.kept & self.has_target])
            self._split()

    @property
    def kept(self) -> NDArray[np.bool_]:
        """Whether each document is kept."""
        return self.reason == 0

    def near_held_out(self) -> NDArray[np.bool_]:
        """Whether a document has no label, and belongs with a validation or test document."""
        held_out = self.groups.together[self.kept & (self.side != TRAIN)]
        return (self.rows["label"] == ABSENT) & np.isin(self.groups.together, held_out)

    def conflicts(self) -> NDArray[np.bool_]:
        """Whether a document's text has more than one label."""
        labels = self.rows["label"]
        text = first_alike(self.rows["text"])
        highest = np.full(len(labels), ABSENT, np.int32)
        np.maximum.at(highest, text, labels)
        mixed = np.zeros(len(labels), bool)
        mixed[text[(labels != ABSENT) & (labels != highest[text])]] = True
        return mixed[text]

    def _check_given(self) -> None:
        parts = self.rows["part"]
        if self.method == "given":
            if (parts == ABSENT).all():
                raise MunseoError(
                    "The data has no split of its own.", "Name its column, or use `split: hash`."
                )
            self.method = "hash"
        if not self.has_target.any():
            return
        if not (self.given == TRAIN).any():
            raise MunseoError(
                "The given split has nothing to train on.", "Add the training part, or use `split: hash`."
            )
        if moved := np.count_nonzero((parts > TRAIN) & ~self.has_target):
            target = "label" if self.index.labels else "title"
            self.warnings.append(
                message(
                    "moved_to_train",
                    "{count:,} validation or test rows have no {target}, so they are pretraining text in train.",
                    count=moved,
                    target=target,
                )
            )

    def _drop_duplicates(self) -> None:
        rows = self.rows
        pool = np.flatnonzero(self.given == TRAIN)
        whole = (
            rows["text"] ^ (rows["title"] * np.uint64(3)) ^ (rows["label"].astype(np.uint64) << np.uint64(20))
        )
        repeated = first_alike(whole[pool]) != np.arange(len(pool))
        # Where labels disagree the copies are votes: 200 to 2 must not become 1 to 1.
        self.reason[pool[repeated & ~self.conflicted[pool]]] = DUPLICATE

    def _split(self) -> None:
        split = self.settings.split
        wanted = {TEST: split.test, VALIDATION: split.validation}
        shares = {side: share for side, share in wanted.items() if not (self.given == side).any()}
        free = self.has_target & (self.given == TRAIN)
        if not shares or not free.any():
            return
        self.made = [PARTS[side] for side in sorted(shares)]
        dates = self._dates() if self.method == "date" else np.zeros(len(self.rows))
        pool = np.flatnonzero(free & self.kept)
        firsts, unit_of = np.unique(self.groups.together[pool], return_inverse=True)
        earliest = np.full(len(firsts), np.inf)
        np.minimum.at(earliest, unit_of, dates[pool])
        units = Units(
            draws(self._split_hashes()[firsts], split.seed),
            earliest,
            unit_of,
            self._strata()[pool],
        )
        self.side[pool] = METHODS[self.method](units, shares)[unit_of]
        near_copies = self.groups.near_copies
        held_out = np.isin(near_copies, near_copies[pool[self.side[pool] != TRAIN]])
        self.reason[held_out & ~self.has_target & self.kept] = HELD_OUT_COPY

    def _dates(self) -> NDArray[Any]:
        parsed = parse_dates(list(self.index.split_values), self.settings.split.day_first)
        dates = np.array([*parsed, None], float)[self.rows["split_value"]]
        needed = self.has_target & (self.given == TRAIN) & self.kept
        if np.isnan(dates[needed]).all():
            example = next(iter(self.index.split_values), "")
            raise MunseoError(
                f"The date column holds no dates (first: '{example}').", "Use `split: date:COLUMN`."
            )
        self.reason[needed & np.isnan(dates)] = UNDATED
        return dates

    def _own_groups(self) -> Hashes:
        """The hash of each document's value in the `group` column, or `NO_NAME`."""
        if self.method != "group":
            return np.full(len(self.rows), NO_NAME, np.uint64)
        return name_hashes([*self.index.split_values, None])[self.rows["split_value"]]

    def _group_names(self) -> Hashes:
        """`_own_groups` of the kept documents. A dropped duplicate must not tie its group to another."""
        return np.where(self.kept, self._own_groups(), np.uint64(NO_NAME))

    def _split_hashes(self) -> Hashes:
        """What decides the side of a group that begins with this document: its group's name, or its text."""
        names = self._own_groups()
        return np.where(names != NO_NAME, names, self.index.copies.hashes)

    def _strata(self) -> NDArray[np.int32]:
        """The class by which each document is split."""
        cells = list(self.index.labels)
        codes = self.rows["label"]
        counts = np.bincount(codes[codes != ABSENT], minlength=len(cells))
        return strata(cells, counts)[np.maximum(codes, 0)]
