"""The data diff: how the challenger's data differs from the champion's."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from pipeline.base.messages import list_some, message
from pipeline.metrics.classification import standard_error
from pipeline.promotion.matching import UNMATCHED, match_rows
from pipeline.runtime.record import DataRows
from pipeline.text.labels import join_labels, split_labels

_MERGED_SHARE = 0.8
_MIN_SHIFT, _MIN_SHIFT_Z = 0.05, 3.0
_MAX_NAMED = 5

LabelPair = tuple[str | None, str | None]
"""A row's labels in the champion's data, and today."""


@dataclass(frozen=True)
class DataDiff:
    examples: tuple[int, int]
    """How many rows there were to learn from, and how many there are. Test rows don't count."""
    classes: tuple[dict[str, int], dict[str, int]] = ({}, {})
    """Those rows by class. A merged class counts under its present name."""
    earlier_classes: int = 0
    """How many classes there were before any merge."""
    merged: dict[str, str] = field(default_factory=dict)
    """For each class that was renamed or merged, its present name."""
    moved: dict[str, int] = field(default_factory=dict)
    """For each class, how many of its rows have another label today."""
    added: int | None = None
    """This and the next two count test rows too. They are None for a champion that was stored without keys."""
    removed: int | None = None
    relabelled: int | None = None
    texts_changed: int = 0
    """Rows to learn from that have kept their id, and have another text."""

    @property
    def new_classes(self) -> list[str]:
        return sorted(self.classes[1].keys() - self.classes[0].keys())

    @property
    def removed_classes(self) -> list[str]:
        return sorted(self.classes[0].keys() - self.classes[1].keys())

    def shifted_classes(self) -> dict[str, tuple[float, float]]:
        """The shares, then and now, of the classes whose share has changed by much and beyond chance."""
        shifted = {}
        sizes = [sum(side.values()) for side in self.classes]
        for label in sorted(self.classes[0].keys() & self.classes[1].keys()):
            before, now = (side[label] / size for side, size in zip(self.classes, sizes, strict=True))
            if abs(now - before) > max(_MIN_SHIFT, _MIN_SHIFT_Z * standard_error(before, sizes[1])):
                shifted[label] = before, now
        return shifted

    def renamed(self, cell: str | None) -> str:
        """Labels of the champion's data, by their present names."""
        return join_labels(self.merged.get(label, label) for label in split_labels(cell))

    def sentences(self) -> list[str]:
        """Describe the diff: the rows first, and then each kind of change to the classes."""
        sentences = [self._row_sentence()]
        if self.texts_changed:
            sentences.append(message("texts_changed", "Texts changed: {count:,}.", count=self.texts_changed))
        return [*sentences, *self._class_sentences()]

    def _row_sentence(self) -> str:
        if self.added is None:
            before, now = self.examples
            return message(
                "training_rows", "Training rows: {before:,}, and now {now:,}.", before=before, now=now
            )
        return message(
            "rows_changed",
            "Rows: {added:,} added, {removed:,} removed, {relabelled:,} relabelled.",
            added=self.added,
            removed=self.removed,
            relabelled=self.relabelled,
        )

    def _class_sentences(self) -> Iterator[str]:
        if merged := [
            message("class_merged", "'{old}' into '{new}'", old=old, new=new)
            for old, new in sorted(self.merged.items())
        ]:
            yield message("classes_merged", "Classes merged or renamed: {classes}.", classes=some_of(merged))
        if added := [f"'{label}'" for label in self.new_classes]:
            yield message("classes_added", "Classes added: {classes}.", classes=some_of(added))
        if removed := [f"'{label}'" for label in self.removed_classes]:
            yield message("classes_removed", "Classes removed: {classes}.", classes=some_of(removed))
        if shifted := [
            message(
                "class_shifted",
                "'{label}' from {before:.0%} to {now:.0%}",
                label=label,
                before=before,
                now=now,
            )
            for label, (before, now) in self.shifted_classes().items()
        ]:
            yield message("classes_shifted", "Classes shifted: {classes}.", classes=some_of(shifted))


def some_of(names: Sequence[str]) -> str:
    return list_some(names, _MAX_NAMED)


def diff_rows(now: DataRows, before: DataRows, labelled: bool) -> DataDiff:
    """Compare two models' data. `labelled` says that they learn labels, and not titles."""
    matches = match_rows(now, before)
    kept = np.flatnonzero(matches != UNMATCHED).tolist()
    diff = DataDiff(
        (int(before.trained.sum()), int(now.trained.sum())),
        added=len(now.keys) - len(kept),
        removed=len(before.keys) - len(kept),
        relabelled=0,
    )
    if not labelled:
        return diff
    cells = [_labels_outside_test(rows) for rows in (before, now)]
    pairs = {i: (before.labels[matches[i]], now.labels[i]) for i in kept}
    outside_test = [pair for i, pair in pairs.items() if now.parts[i] != "test"]
    diff = replace(diff, examples=(len(cells[0]), len(cells[1])))
    diff = with_classes(diff, class_counts(cells[0]), class_counts(cells[1]), outside_test)
    # A row that gets its first label is new to a classifier.
    first_labels = sum(not old and bool(new) for old, new in pairs.values())
    removed = np.setdiff1d(np.arange(len(before.keys)), matches)
    if all(now.labels):  # the unlabelled rows may only have been set aside, since no entry reads them
        removed = np.array([row for row in removed if before.labels[row]])
    return replace(
        diff,
        added=len(now.keys) - len(kept) + first_labels,
        removed=len(removed),
        relabelled=sum(bool(old) and diff.renamed(old) != (new or "") for old, new in pairs.values()),
    )


def with_classes(
    diff: DataDiff, before: Mapping[str, int], now: Mapping[str, int], pairs: list[LabelPair]
) -> DataDiff:
    """Add the classes to a diff.

    A class that is gone was merged, if most of its rows are still there and nearly all in one class.
    """
    became: dict[str, Counter[str]] = defaultdict(Counter)
    moved: Counter[str] = Counter()
    for old, new in pairs:
        for label in set(split_labels(old)) - set(split_labels(new)) if new else ():
            became[label].update(split_labels(new))
            moved[label] += 1
    merged = {}
    for label in (before.keys() - now.keys()) & became.keys():
        target, count = became[label].most_common(1)[0]
        if count >= _MERGED_SHARE * moved[label] and 2 * count >= before[label]:
            merged[label] = target
            del moved[label]
    counts: Counter[str] = Counter()
    for label, count in before.items():
        counts[merged.get(label, label)] += count
    classes = dict(counts), dict(now)
    return replace(diff, classes=classes, earlier_classes=len(before), merged=merged, moved=dict(moved))


def class_counts(cells: Iterable[str | None]) -> Counter[str]:
    return Counter(label for cell in cells for label in split_labels(cell))


def _labels_outside_test(rows: DataRows) -> list[str]:
    return [cell for cell, part in zip(rows.labels, rows.parts, strict=True) if cell and part != "test"]
