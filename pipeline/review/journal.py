"""Reading and changing a data set's corrections file, safely beside other tabs and processes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from pipeline.base.files import remove_dead_drafts
from pipeline.corpus.corrections import Correction, Task, key_stem, read_corrections, write_corrections
from pipeline.review.dataset import Dataset, PreparedRow
from pipeline.text.labels import split_labels

_EXCERPT = 80


class CorrectionLog:
    """The corrections at one moment, by the rows that they are about."""

    def __init__(self, dataset: Dataset, corrections: Iterable[Correction]) -> None:
        self.dataset = dataset
        self._by_stem: dict[str, list[Correction]] = defaultdict(list)
        for correction in corrections:
            self._by_stem[key_stem(correction.key)].append(correction)
        self._from_queue = set(dataset.reviewed.labelled)

    def __iter__(self) -> Iterator[Correction]:
        return (correction for group in self._by_stem.values() for correction in group)

    def decision_on(self, row: PreparedRow) -> Correction | None:
        """The decision on the row with its present label in the source, or the skip."""
        source = self.dataset.source_label(row)
        return next((each for each in self._by_stem.get(key_stem(row.key), []) if each.was == source), None)

    def decide(self, row: PreparedRow, label: str | None) -> None:
        """Give the row and its copies a label, in place of any earlier decision. None skips them."""
        copies = self.dataset.copies_of(row)
        if label:
            self.forget(row)
        else:  # a skip must not undo the decision on a copy
            copies = [copy for copy in copies if not self.decision_on(copy)]
        # One line serves all the rows with one text and one label in the source.
        distinct: dict[tuple[str, str | None], PreparedRow] = {}
        for copy in copies:
            distinct.setdefault((copy.text, self.dataset.source_label(copy)), copy)
        now = datetime.now(UTC).isoformat(timespec="seconds")
        for (text, was), copy in distinct.items():
            task: Task = "label" if was is None or copy.key in self._from_queue else "check"
            excerpt = " ".join(text.split())[:_EXCERPT]
            self._by_stem[key_stem(copy.key)].append(Correction(copy.key, task, was, label, excerpt, now))

    def forget(self, row: PreparedRow) -> None:
        """Remove the decisions on the row and its copies."""
        for copy in self.dataset.copies_of(row):
            self._by_stem.pop(key_stem(copy.key), None)

    def classes(self) -> list[str]:
        """The classes to choose from: the data set's, without misspelt ones, and any that people have added."""
        known = self.dataset.class_sizes.keys()
        pending = (each for each in self if each.key not in self.dataset.reviewed.source_labels)
        added = {label for correction in pending for label in split_labels(correction.label)} - known
        return sorted((known - self.dataset.typos.keys()) | added)


class JournalFile:
    def __init__(self, dataset: Dataset, path: Path, lock: Path) -> None:
        """`lock` lies outside the folder that git tracks."""
        self.dataset = dataset
        self.path = path
        self._lock = FileLock(lock)
        lock.parent.mkdir(parents=True, exist_ok=True)

    def read(self) -> CorrectionLog:
        return CorrectionLog(self.dataset, read_corrections(self.path))

    @contextmanager
    def edit(self) -> Iterator[CorrectionLog]:
        """Yield the journal, and save its changes if the block ends well. Nobody else writes meanwhile."""
        with self._lock:
            journal = self.read()
            before = list(journal)
            yield journal
            if list(journal) != before:
                remove_dead_drafts(self.path.parent)
                write_corrections(self.path, journal)
