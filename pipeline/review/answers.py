"""Reading a spreadsheet that comes back sorted, filtered or partly filled."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline.base.errors import MunseoError
from pipeline.corpus.duplicates import bare
from pipeline.corpus.labels import label_names
from pipeline.corpus.read import read_rows
from pipeline.corpus.settings import ReadSettings
from pipeline.corpus.values import as_name, as_text, fold
from pipeline.review.class_names import ClassNames
from pipeline.review.dataset import PreparedRow, unspaced
from pipeline.review.journal import CorrectionLog
from pipeline.review.sheet import separator_of
from pipeline.text.labels import join_labels, split_labels

_SHOWN = 10


@dataclass
class SheetAnswers:
    labels: dict[str, str] = field(default_factory=dict)
    """By key, in the form of `Documents.labels`."""
    blank: int = 0
    warnings: list[str] = field(default_factory=list)


def read_answers(path: Path, journal: CorrectionLog, new_classes: Sequence[str] = ()) -> SheetAnswers:
    """The filled rows of a sheet. Any fault is an error that lists the rows, so a sheet counts whole or not at all."""
    dataset = journal.dataset
    names = ClassNames(journal, new_classes)
    separator = separator_of(dataset)
    texts = {bare(row.text) for row in dataset.rows.values()}
    answers = SheetAnswers()
    faults: list[str] = []
    gone: list[int] = []
    relabelled: list[int] = []
    first_answers: dict[str, tuple[int, str]] = {}
    for number, cells in _rows(path, faults):
        key = as_text(cells["key"]).strip().lower()
        row = dataset.rows.get(key)
        typed = _labels(cells["correct_label"], separator, names)
        if (
            row
            and "label" in cells
            and _is_relabelled(row, _labels(cells["label"], separator, names), journal)
        ):
            relabelled.append(number)
        if not typed:
            answers.blank += bool(key)
            continue
        if key and not row:
            gone.append(number)
            continue
        label = join_labels(typed)
        shown = bare(as_text(cells.get("text")))
        objections = [names.objection(name) for name in typed if name not in names.known]
        if not row:
            faults.append(f"Row {number} has an answer but no key.")
        elif shown != bare(row.text) and shown in texts:
            faults.append(f"Row {number} has another row's text. Were only some columns sorted?")
        elif any(objections):
            faults += [f"Row {number}: {objection}" for objection in objections if objection]
        elif len(typed) > 1 and not separator:
            faults.append(f"Row {number} has several labels, and the data set has no `label_separator`.")
        elif (first := first_answers.setdefault(unspaced(row.text), (number, label)))[1] != label:
            faults.append(f"Rows {first[0]} and {number} give different labels to one text.")
        else:
            answers.labels[key] = label
    if faults:
        more = [f"And {len(faults) - _SHOWN:,} more."] if len(faults) > _SHOWN else []
        remedy = "Fix those rows and read it again."
        if any("is no class" in fault for fault in faults):
            remedy += " `--new-class NAME` accepts a name as a new class."
        raise MunseoError("\n".join([f"Nothing of {path} was saved.", *faults[:_SHOWN], *more, remedy]))
    if gone and not answers.labels:
        raise MunseoError(
            f"No answered row of {path} has a key of the data set '{dataset.name}' ({_listed(gone)}).",
            "Name the data set or model that the sheet was written for.",
        )
    answers.warnings = _warnings(answers, names, gone, relabelled)
    return answers


def _rows(path: Path, faults: list[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each row's number, and its cells under the sheet's own column names, however they were retyped."""
    wanted = {fold(name): name for name in ("key", "text", "label", "correct_label")}
    has_answers = False
    has_rows = False
    try:
        for row in read_rows(path, ReadSettings(text="key", label="correct_label")):
            cells = {wanted[fold(name)]: value for name, value in row.columns.items() if fold(name) in wanted}
            has_rows = True
            has_answers |= "correct_label" in cells
            if not row.problem:
                yield row.number, {"key": None, "correct_label": None, **cells}
            elif row.problem != "repeats the header":
                faults.append(f"Row {row.number} can't be read ({row.problem}).")
    except MunseoError as error:
        raise MunseoError(f"{path} is not a sheet as `munseo review --out` writes it:", str(error)) from None
    if has_rows and not has_answers:
        raise MunseoError(
            f"{path} has no column 'correct_label'.", "Fill in the sheet that `munseo review --out` writes."
        )


def _labels(cell: Any, separator: str | None, names: ClassNames) -> list[str]:
    """The classes in a cell. One class's name may itself hold the separator."""
    if whole := names.find(as_name(as_text(cell))):
        return [whole]
    return list(dict.fromkeys(names.find(name) or name for name in label_names(cell, separator)))


def _is_relabelled(row: PreparedRow, shown: list[str], journal: CorrectionLog) -> bool:
    return (join_labels(shown) or None) not in (row.label, journal.dataset.source_label(row))


def _warnings(answers: SheetAnswers, names: ClassNames, gone: list[int], relabelled: list[int]) -> list[str]:
    found = []
    if new := {name for label in answers.labels.values() for name in split_labels(label)} - names.known:
        found.append(f"New classes: {', '.join(repr(name) for name in sorted(new))}.")
    if gone:
        found.append(
            f"{len(gone):,} answers were not saved, as no row has their key any more ({_listed(gone)})."
        )
    if relabelled:
        found.append(
            f"The column `label` differs from the data's ({_listed(relabelled)}). Either the source has changed, "
            "or answers were typed there; only `correct_label` is read."
        )
    return found


def _listed(numbers: list[int]) -> str:
    more = ", …" if len(numbers) > _SHOWN else ""
    return f"row{'s' if len(numbers) > 1 else ''} {', '.join(map(str, numbers[:_SHOWN]))}{more}"


def save_answers(answers: SheetAnswers, journal: CorrectionLog) -> Counter[str]:
    """Put the answers into the journal, and count them by what they do."""
    counts: Counter[str] = Counter()
    for key, label in answers.labels.items():
        row = journal.dataset.rows[key]
        earlier = journal.decision_on(row)
        if earlier and earlier.label == label:
            counts["saved before"] += 1
            continue
        journal.decide(row, label)
        if earlier and earlier.label:
            counts["replacing an earlier decision"] += 1
        elif not row.label:
            counts["labelled"] += 1
        else:
            counts["confirmed" if label == row.label else "corrected"] += 1
    return counts


def refuse_to_overwrite(path: Path, journal: CorrectionLog) -> None:
    """A file may be replaced only if it is a review sheet whose answers are all saved."""
    if not path.exists():
        return
    try:
        labels = read_answers(path, journal).labels
    except MunseoError:
        raise MunseoError(
            f"{path} exists, and is not a review sheet whose answers are saved.", "Choose another name."
        ) from None
    decisions = [journal.decision_on(journal.dataset.rows[key]) for key in labels]
    if not all(decision and decision.label for decision in decisions):
        raise MunseoError(
            f"{path} has answers that are not saved yet.",
            "Read it with --read first, or choose another name.",
        )
