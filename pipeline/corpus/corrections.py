"""The corrections file: a line of JSON for each decision that a person made in `munseo review`.

Lines are only ever appended, and their order doesn't matter, so git can merge two copies by keeping both.
"""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from pipeline.base.encoding import decode
from pipeline.base.errors import MunseoError
from pipeline.base.files import atomic_file, check_format, digest
from pipeline.corpus.values import as_name, as_text
from pipeline.text.labels import join_labels, split_labels

FORMAT = 2
"""A line without a `format` is of format 1: it has no id and no reviewer, and 80 characters of the text."""
KEY_PATTERN = re.compile(r"k[0-9a-f]{16}(?:-\d+)?")
UNDATED = datetime.min.replace(tzinfo=UTC)

Task = Literal["check", "label", "audit"]
TASKS: tuple[Task, ...] = ("check", "label", "audit")


def key_stem(key: str) -> str:
    """A key without its copy number, which depends on what other copies the source has."""
    return key.partition("-")[0]


@dataclass(frozen=True)
class Correction:
    """A decision on one row. Labels are in the form of `Documents.labels`."""

    key: str
    task: Task
    """`audit` if the row was drawn at random; else `label` if it had no label when it was first queued."""
    was: str | None
    """The source's own label at the time."""
    label: str | None
    """None if the row was skipped."""
    text: str = ""
    """The whole cleaned text, so that the decision can outlive its row. In format 1, only its start."""
    at: datetime = UNDATED
    id: str = ""
    """What an `Undo` names. The lines that one decision writes for a row's copies share it."""
    reviewer: str = ""
    sheet: str = ""
    """The name of the spreadsheet that the answer was read from. Empty for the page."""
    format: int = FORMAT

    def fields(self) -> dict[str, Any]:
        """Its line of the file, as a JSON object."""
        answer = {"label": _stored_label(self.label)} if self.label else {"skipped": True}
        origin = {"reviewer": self.reviewer, "sheet": self.sheet, "id": self.id}
        return {
            "key": self.key,
            "task": self.task,
            "was": _stored_label(self.was),
            **answer,
            "text": self.text,
            "at": self.at.isoformat(),
            **{name: value for name, value in origin.items() if value},
            "format": self.format,
        }

    def renamed(self, rename: dict[str, str | None]) -> "Correction":
        """The decision under a data set's `rename`, which may have been added since."""
        return replace(self, was=renamed_label(self.was, rename), label=renamed_label(self.label, rename))


@dataclass(frozen=True)
class Undo:
    """Takes a decision back, so that whatever stood before it stands again."""

    undoes: str
    """The decision's `id`."""
    at: datetime = UNDATED
    reviewer: str = ""

    def fields(self) -> dict[str, Any]:
        """Its line of the file, as a JSON object."""
        reviewer = {"reviewer": self.reviewer} if self.reviewer else {}
        return {"undoes": self.undoes, "at": self.at.isoformat(), **reviewer, "format": FORMAT}


def renamed_label(cell: str | None, rename: dict[str, str | None]) -> str | None:
    """Apply `rename` to a row's labels. A name that `rename` gives has been through it already, and stays."""
    names = [name if name in rename.values() else rename.get(name, name) for name in split_labels(cell)]
    return join_labels(filter(None, names)) or None


def read_corrections(path: Path) -> list[Correction]:
    """The decisions of a file that stand, oldest first. A missing file has none."""
    return standing(read_history(path))


def read_history(path: Path) -> list[Correction | Undo]:
    """Every line of a file, also the decisions that were replaced or undone."""
    history = []
    newest = UNDATED
    for where, line in _numbered_lines(path):
        try:
            record = _parse(json.loads(line), where)
        except ValueError as error:
            cause = "it is not JSON" if isinstance(error, json.JSONDecodeError) else error
            raise MunseoError(
                f"{where} is no correction: {cause}.",
                "Fix or delete that line. After a git merge, keep the lines of both sides.",
            ) from None
        if record.at == UNDATED:  # written by hand: it comes after the lines above it
            record = replace(record, at=newest)
        newest = max(newest, record.at)
        history.append(record)
    return history


def standing(history: Iterable[Correction | Undo]) -> list[Correction]:
    """For each row, the newest decision that was not undone; oldest first. A skip never replaces a label."""
    history = sorted(history, key=lambda record: record.at)
    undone = {record.undoes for record in history if isinstance(record, Undo)}
    by_stem: dict[str, list[Correction]] = defaultdict(list)
    for new in history:
        if isinstance(new, Undo) or new.id in undone:
            continue
        earlier = by_stem[key_stem(new.key)]
        if not new.label and any(old.label and old.was == new.was for old in earlier):
            continue
        earlier[:] = [old for old in earlier if not _replaces(new, old)] + [new]
    return sorted((each for group in by_stem.values() for each in group), key=lambda each: each.at)


def _replaces(new: Correction, old: Correction) -> bool:
    """Whether a later line replaces an earlier one with the same key stem.

    A label settles every copy of its row, whatever the source said of them before. Format 1 doesn't record
    which lines belong to one decision, so there a line replaces only one about the same source label.
    """
    settles_all_copies = bool(new.label) and new.format > 1 and new.id != old.id
    return settles_all_copies or new.was == old.was


def append_corrections(path: Path, records: Iterable[Correction | Undo]) -> None:
    """Add lines to a file. It is replaced atomically, and only once the longer one is on the disk."""
    lines = [line for _, line in _numbered_lines(path)]
    lines += [json.dumps(record.fields(), ensure_ascii=False) for record in records]
    with atomic_file(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)
        file.flush()
        os.fsync(file.fileno())


def _numbered_lines(path: Path) -> Iterator[tuple[str, str]]:
    """Each line that isn't blank, after the words that name it in an error."""
    text = decode(path.read_bytes(), str(path)) if path.exists() else ""
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield f"{path}, line {number},", line.strip()


def _parse(fields: Any, where: str) -> Correction | Undo:
    if not isinstance(fields, dict):
        raise ValueError("it is not a JSON object")
    version = fields.get("format", 1)
    check_format(version, FORMAT, where)
    at = _parse_time(fields.get("at"), version)
    reviewer = as_text(fields.get("reviewer"))
    if "undoes" in fields:
        return Undo(as_text(fields["undoes"]), at, reviewer)
    if not KEY_PATTERN.fullmatch(str(fields.get("key"))):
        raise ValueError("it needs a `key` as `munseo review` gives it")
    if "was" not in fields:
        raise ValueError("it needs `was`, the source's own label or null")
    was = _parse_label(fields["was"])
    label = _parse_label(fields.get("label"))
    if bool(label) == bool(fields.get("skipped")):
        raise ValueError('it needs either a `label` or `"skipped": true`')
    task = fields.get("task", "check" if was else "label")
    if task not in TASKS:
        raise ValueError("its `task` must be `check`, `label` or `audit`")
    return Correction(
        key=fields["key"],
        task=task,
        was=was,
        label=label,
        text=as_text(fields.get("text")),
        at=at,
        id=as_text(fields.get("id")) or digest(fields),
        reviewer=reviewer,
        sheet=as_text(fields.get("sheet")),
        format=version,
    )


def _parse_time(stored: Any, version: int) -> datetime:
    """A time without a zone is in UTC. Format 1 allowed any text here, which leaves the line undated."""
    try:
        at = datetime.fromisoformat(as_text(stored))
    except ValueError:
        if stored and version > 1:
            raise ValueError("its `at` must be a time such as 2026-03-02T10:15:09+09:00") from None
        return UNDATED
    return at if at.tzinfo else at.replace(tzinfo=UTC)


def _parse_label(stored: Any) -> str | None:
    names = stored if isinstance(stored, list) else [stored]
    if any(isinstance(name, list | dict) for name in names):
        raise ValueError("a label must be a name or a list of names")
    return join_labels(as_name(as_text(name)) for name in names) or None


def _stored_label(cell: str | None) -> str | list[str] | None:
    labels = split_labels(cell)
    return labels if len(labels) > 1 else cell
