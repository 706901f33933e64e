"""Reading and adding to a data set's corrections file, safely beside other tabs and processes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from secrets import token_hex

from filelock import FileLock

from pipeline.base.files import remove_dead_drafts
from pipeline.corpus.corrections import (
    UNDATED,
    Correction,
    Task,
    Undo,
    append_corrections,
    key_stem,
    read_history,
    renamed_label,
    standing,
)
from pipeline.corpus.parents import declared_paths
from pipeline.review.dataset import Dataset, PreparedRow
from pipeline.text.labels import split_labels


class CorrectionLog:
    """A data set's decisions at one moment, by the rows that they are about."""

    def __init__(self, dataset: Dataset, history: Iterable[Correction | Undo]) -> None:
        self.dataset = dataset
        self.added: list[Correction | Undo] = []
        """The lines that are not in the file yet."""
        self._rename = dataset.tree.aliases if dataset.tree else dataset.settings.rename
        self._from_queue = set(dataset.reviewed.labelled)
        self._decisions: dict[str, list[Correction]] = defaultdict(list)
        self._undone: set[str] = set()
        self._newest = UNDATED
        for record in history:
            self._remember(record)

    def __iter__(self) -> Iterator[Correction]:
        """The decisions that stand, under today's class names."""
        return (decision for stem in self._decisions for decision in self._standing(stem))

    def decision_on(self, row: PreparedRow) -> Correction | None:
        """The decision on the row with its present label in the source; else its skip, or None."""
        source = renamed_label(self.dataset.source_label(row), self._rename)
        decisions = [each for each in self._standing(key_stem(row.key)) if each.was == source]
        return max(decisions, key=lambda each: (each.label is not None, each.at), default=None)

    def decide(
        self,
        row: PreparedRow,
        label: str | None,
        task: Task | None = None,
        reviewer: str = "",
        sheet: str = "",
    ) -> str:
        """Give a row and its copies a label, in place of any earlier decision.

        Args:
            row: The row that was shown.
            label: In the form of `Documents.labels`. None skips the copies that have no decision yet.
            task: The queue that offered the row. Only `audit` can't be told from the row itself.
            reviewer: Who decided, if they gave a name.
            sheet: The name of the spreadsheet that the answer comes from.

        Returns:
            The decision's id, which `undo` takes.
        """
        # One line serves all the rows with one text and one label in the source.
        distinct: dict[tuple[str, str | None], PreparedRow] = {}
        for copy in self.dataset.copies_of(row):
            if label or not self.decision_on(copy):
                distinct.setdefault((copy.text, self.dataset.source_label(copy)), copy)
        decision_id = token_hex(8)
        at = self._next_time()
        tasks = {copy.key: self._task(copy, task if copy == row else None) for copy in distinct.values()}
        for (text, source), copy in distinct.items():
            was, decided = self._stored(source), self._stored(label)
            self._add(
                Correction(copy.key, tasks[copy.key], was, decided, text, at, decision_id, reviewer, sheet)
            )
        return decision_id

    def undo(self, decision_id: str, reviewer: str = "") -> None:
        """Take one decision back, so that whatever stood before it stands again."""
        if decision_id not in self._undone:
            self._add(Undo(decision_id, self._next_time(), reviewer))

    def classes(self) -> list[str]:
        """The classes to choose from: the listed ones, the rows' without misspelt ones, and those just added."""
        known = {*self.dataset.class_sizes, *self.dataset.listed_classes}
        settled = self.dataset.reviewed.source_labels
        # Prepare has applied the others, unless they were made since.
        pending = (
            each
            for each in self
            if each.key not in settled or each.label != self.dataset.rows[each.key].label
        )
        added = {label for correction in pending for label in split_labels(correction.label)} - known
        return sorted((known - self.dataset.typos.keys()) | added, key=self.dataset.full_name)

    def _stored(self, label: str | None) -> str | None:
        """On a tree, the whole path, since a leaf's name may turn up under another parent later.

        A class that `parents` places keeps its bare name, so that its decisions move with it.
        """
        tree = self.dataset.tree
        if not label or not tree:
            return label
        is_placed = declared_paths(self.dataset.settings.parents).get(label) == tree.path(label)
        return label if is_placed else self.dataset.full_name(label)

    def _task(self, row: PreparedRow, offered: Task | None) -> Task:
        """A row that was answered as a random one stays one, also if its answer is corrected later."""
        earlier = self.decision_on(row)
        if offered == "audit" or (earlier and earlier.label and earlier.task == "audit"):
            return "audit"
        return "label" if self.dataset.source_label(row) is None or row.key in self._from_queue else "check"

    def _standing(self, stem: str) -> list[Correction]:
        decisions = [each for each in self._decisions.get(stem, []) if each.id not in self._undone]
        return [each.renamed(self._rename) if self._rename else each for each in standing(decisions)]

    def _next_time(self) -> datetime:
        """Now, or just after the newest line, which may come from a machine whose clock runs ahead."""
        return max(datetime.now(UTC), self._newest + timedelta(microseconds=1))

    def _add(self, record: Correction | Undo) -> None:
        self.added.append(record)
        self._remember(record)

    def _remember(self, record: Correction | Undo) -> None:
        self._newest = max(self._newest, record.at)
        if isinstance(record, Undo):
            self._undone.add(record.undoes)
        else:
            self._decisions[key_stem(record.key)].append(record)


class CorrectionsFile:
    """A data set's corrections file."""

    def __init__(self, dataset: Dataset, path: Path, lock: Path) -> None:
        """`lock` lies outside the folder that git tracks."""
        self.dataset = dataset
        self.path = path
        self._lock = FileLock(lock)
        lock.parent.mkdir(parents=True, exist_ok=True)

    def read(self) -> CorrectionLog:
        """The decisions as they are now."""
        return CorrectionLog(self.dataset, read_history(self.path))

    @contextmanager
    def edit(self) -> Iterator[CorrectionLog]:
        """Yield the decisions, and append the new ones if the block ends well. Nobody else writes meanwhile."""
        with self._lock:
            corrections = self.read()
            yield corrections
            if corrections.added:
                remove_dead_drafts(self.path.parent)
                append_corrections(self.path, corrections.added)
