"""Reading a spreadsheet that comes back sorted, filtered or partly filled."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pipeline.base.errors import MunseoError
from pipeline.corpus.corrections import Task
from pipeline.corpus.duplicates import bare
from pipeline.corpus.read import read_rows
from pipeline.corpus.settings import ReadSettings
from pipeline.corpus.values import as_name, as_text, fold
from pipeline.review.audit_queue import own_audit_queue
from pipeline.review.class_names import ClassNames
from pipeline.review.correction_log import CorrectionLog
from pipeline.review.dataset import PreparedRow, unspaced
from pipeline.review.sheet import KEEP_WORDS, SKIP_WORDS, level_columns
from pipeline.text.labels import join_labels, split_labels
from pipeline.text.tree import ancestors, join_path, split_path

MAX_LISTED = 10
READ_COLUMNS = ("key", "task", "text", "label", "correct_label")


@dataclass(frozen=True)
class Answer:
    """One row of a sheet."""

    number: int
    """As the spreadsheet shows it."""
    row: PreparedRow
    label: str | None
    """In the form of `Documents.labels`. None for a skip or a blank cell."""
    task: Task | None = None


@dataclass
class SheetAnswers:
    """What a sheet says."""

    name: str
    """Of its file."""
    saved_at: datetime
    """When the file was last changed."""
    filled: list[Answer] = field(default_factory=list)
    blank: list[Answer] = field(default_factory=list)
    gone: list[int] = field(default_factory=list)
    """The numbers of the answered rows whose key the data no longer has."""
    relabelled: list[int] = field(default_factory=list)
    """The numbers of the unanswered rows whose `label` cell is not the data's."""
    new_classes: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    """The numbers of the rows that name each new class."""

    def warnings(self) -> list[str]:
        """What the reader of the sheet should know, though it is no fault."""
        found = [f"New class '{name}' ({listed(numbers)})." for name, numbers in self.new_classes.items()]
        if self.gone:
            found.append(
                f"{len(self.gone):,} answers were not saved, as no row has their key any more "
                f"({listed(self.gone)})."
            )
        if self.relabelled:
            found.append(
                f"The column `label` differs from the data's ({listed(self.relabelled)}). Either the source has "
                "changed, or answers were typed there; only `correct_label` is read."
            )
        return found


class RowFault(Exception):
    """What is wrong with one row of a sheet."""


def read_answers(path: Path, corrections: CorrectionLog, new_classes: Sequence[str] = ()) -> SheetAnswers:
    """Read a filled sheet. It counts whole or not at all.

    Args:
        path: The sheet, in any format that a data set may have.
        corrections: Gives the data set and its classes.
        new_classes: Names to accept, though they look like mistakes.

    Raises:
        MunseoError: It lists the faulty rows.
    """
    reader = _AnswerReader(path, corrections, new_classes)
    faults: list[str] = []
    for number, cells in _rows(path, level_columns(corrections.dataset), faults):
        try:
            reader.read(number, cells)
        except RowFault as fault:
            faults.append(str(fault))
    faults += reader.parent_faults()
    if faults:
        more = [f"And {len(faults) - MAX_LISTED:,} more."] if len(faults) > MAX_LISTED else []
        remedy = "Fix those rows and read it again."
        if any("is no class" in fault for fault in faults):
            remedy += " `--new-class NAME` accepts a name as a new class."
        raise MunseoError("\n".join([f"Nothing of {path} was saved.", *faults[:MAX_LISTED], *more, remedy]))
    answers = reader.answers
    if answers.gone and not answers.filled:
        raise MunseoError(
            f"No answered row of {path} has a key of the data set '{corrections.dataset.name}' "
            f"({listed(answers.gone)}).",
            "Name the data set or model that the sheet was written for.",
        )
    return answers


class _AnswerReader:
    """Checks a sheet's rows one by one, and collects them in `answers`."""

    def __init__(self, path: Path, corrections: CorrectionLog, new_classes: Sequence[str]) -> None:
        self.answers = SheetAnswers(path.name, datetime.fromtimestamp(path.stat().st_mtime, UTC))
        self._dataset = corrections.dataset
        self._levels = level_columns(corrections.dataset)
        self._to_audit = {item.row.key for item in own_audit_queue(corrections.dataset, corrections, size=0)}
        self._names = ClassNames(corrections, new_classes)
        self._existing = {*corrections.classes(), *corrections.dataset.class_sizes}
        self._texts = {bare(row.text) for row in corrections.dataset.rows.values()}
        self._first_by_text: dict[str, Answer] = {}

    def read(self, number: int, cells: dict[str, Any]) -> None:
        key = as_text(cells.get("key")).strip().lower()
        row = self._dataset.rows.get(key)
        typed = self._typed(number, cells)
        if not typed:
            if row:
                self.answers.blank.append(Answer(number, row, None))
                if "label" in cells and not self._is_label_of(row, self._shown_label(cells)):
                    self.answers.relabelled.append(number)
            return
        if not key:
            raise RowFault(f"Row {number} has an answer but no key.")
        if not row:
            self.answers.gone.append(number)
            return
        shown_text = bare(as_text(cells.get("text")))
        if shown_text != bare(row.text) and shown_text in self._texts:
            raise RowFault(f"Row {number} has another row's text. Were only some columns sorted?")

        task = as_text(cells.get("task")).strip().lower()
        is_audit = task == "audit" if task else key in self._to_audit
        answer = Answer(number, row, self._label(number, row, typed, cells), "audit" if is_audit else None)
        first = self._first_by_text.setdefault(unspaced(row.text), answer) if answer.label else answer
        if first.label != answer.label:
            raise RowFault(f"Rows {first.number} and {number} give different labels to one text.")
        self.answers.filled.append(answer)
        for name in split_labels(answer.label):
            if name not in self._existing:
                self.answers.new_classes[name].append(number)

    def parent_faults(self) -> Iterator[str]:
        """On a tree, one new class can't be below another: the upper one's rows would have no leaf."""
        new = self.answers.new_classes if self._dataset.tree else {}
        for name in new:
            for parent in sorted(new.keys() & set(map(join_path, ancestors([split_path(name)])))):
                rows = listed(new[parent]).capitalize()
                yield f"{rows}: '{parent}' is also the parent of '{name}'. Write a whole path."

    def _typed(self, number: int, cells: dict[str, Any]) -> list[str]:
        """The names in a row's answer, which stands in `correct_label` or in a column for each level."""
        whole = self._names.parse(cells.get("correct_label"))
        path = [name for column in self._levels if (name := as_name(as_text(cells.get(column))))]
        by_level = self._names.parse(join_path(path))
        if whole and by_level and whole != by_level:
            raise RowFault(
                f"Row {number}: `correct_label` differs from the level columns, which say '{join_path(path)}'."
            )
        return whole or by_level

    def _label(self, number: int, row: PreparedRow, typed: list[str], cells: dict[str, Any]) -> str | None:
        """The label that an answer stands for, or None for a skip."""
        new = [name for name in typed if name not in self._names.known]
        word = fold(new[0]) if len(typed) == 1 and new else None
        if word in SKIP_WORDS:
            return None
        if word in KEEP_WORDS:
            # The label that the reviewer saw: the data's may have been corrected since.
            shown = self._shown_label(cells)
            if kept := shown if shown and self._is_label_of(row, shown) else row.label:
                return kept
            raise RowFault(f"Row {number} has no label to keep.")
        is_checking = self._dataset.source_label(row) is not None
        for name in new:
            if objection := self._names.objection(name, is_checking):
                raise RowFault(f"Row {number}: {objection}")
        if len(typed) > 1 and not self._dataset.settings.multi_label:
            raise RowFault(
                f"Row {number} has several classes. A row takes one, unless the data set has a `label_separator`."
            )
        return join_labels(typed)

    def _shown_label(self, cells: dict[str, Any]) -> str | None:
        return join_labels(self._names.parse(cells.get("label"))) or None

    def _is_label_of(self, row: PreparedRow, label: str | None) -> bool:
        return label in (row.label, self._dataset.source_label(row))


def _rows(path: Path, levels: list[str], faults: list[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each row's number, and its cells under the sheet's own column names, however they were retyped."""
    wanted = {fold(name): name for name in (*READ_COLUMNS, *levels)}
    has_answers = False
    has_rows = False
    try:
        for row in read_rows(path, ReadSettings(text="key", label="correct_label")):
            cells = {wanted[fold(name)]: value for name, value in row.columns.items() if fold(name) in wanted}
            has_rows = True
            has_answers |= not cells.keys().isdisjoint(["correct_label", *levels])
            if not row.problem:
                yield row.number, cells
            elif row.problem != "repeats the header":
                faults.append(f"Row {row.number} can't be read ({row.problem}).")
    except MunseoError as error:
        raise MunseoError(f"{path} is not a sheet as `munseo review --out` writes it:", str(error)) from None
    if has_rows and not has_answers:
        raise MunseoError(
            f"{path} has no column 'correct_label'.", "Fill in the sheet that `munseo review --out` writes."
        )


def listed(numbers: list[int]) -> str:
    """Row numbers in words, such as `rows 2, 5`."""
    more = f" and {len(numbers) - MAX_LISTED:,} more" if len(numbers) > MAX_LISTED else ""
    return f"row{'s' if len(numbers) > 1 else ''} {', '.join(map(str, numbers[:MAX_LISTED]))}{more}"
