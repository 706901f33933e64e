"""The corrections file: a line of JSON for each decision that a person made in `munseo review`."""

import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pipeline.base.encoding import decode
from pipeline.base.errors import MunseoError
from pipeline.base.files import atomic_file, check_format
from pipeline.corpus.values import as_name, as_text
from pipeline.text.labels import join_labels, split_labels

FORMAT = 1
"""A line may say its `format`. One that doesn't is of format 1."""
_KEY = re.compile(r"k[0-9a-f]{16}(?:-\d+)?")

Task = Literal["check", "label"]
TASKS: tuple[Task, ...] = ("check", "label")


def key_stem(key: str) -> str:
    """A key without its copy number, which depends on what other copies the source has."""
    return key.partition("-")[0]


@dataclass(frozen=True)
class Correction:
    """A decision on one row. Labels are in the form of `Documents.labels`."""

    key: str
    task: Task
    """`label` if the row had no label when it was first queued."""
    was: str | None
    """The source's own label at the time."""
    label: str | None
    """None if the row was skipped."""
    text: str = ""
    """The start of the text, for people who read the file."""
    at: str = ""

    def line(self) -> str:
        """Its line of the file."""
        answer = {"label": _stored(self.label)} if self.label else {"skipped": True}
        fields = {"key": self.key, "task": self.task, "was": _stored(self.was), **answer}
        return json.dumps({**fields, "text": self.text, "at": self.at}, ensure_ascii=False) + "\n"


def read_corrections(path: Path) -> list[Correction]:
    """The decisions, oldest first. Of two on one row, as a merge may leave, the later line counts."""
    if not path.exists():
        return []
    found: dict[tuple[str, str | None], Correction] = {}
    for number, line in enumerate(decode(path.read_bytes(), str(path)).split("\n"), 1):
        if not line.strip():
            continue
        try:
            correction = _parse(json.loads(line), f"{path}, line {number},")
        except ValueError as error:
            cause = "it is not JSON" if isinstance(error, json.JSONDecodeError) else error
            raise MunseoError(
                f"{path}, line {number}, is no correction: {cause}.",
                "Fix or delete that line. After a git merge, keep the lines of both sides.",
            ) from None
        row = key_stem(correction.key), correction.was
        found.pop(row, None)
        found[row] = correction
    return list(found.values())


def write_corrections(path: Path, corrections: Iterable[Correction]) -> None:
    """Replace the file atomically, and only once the new one is on the disk."""
    with atomic_file(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(correction.line() for correction in corrections)
        file.flush()
        os.fsync(file.fileno())


def _stored(cell: str | None) -> str | list[str] | None:
    labels = split_labels(cell)
    return labels if len(labels) > 1 else cell


def _parse(fields: Any, where: str) -> Correction:
    if not isinstance(fields, dict):
        raise ValueError("it is not a JSON object")
    check_format(fields.get("format", FORMAT), FORMAT, where)
    if not _KEY.fullmatch(str(fields.get("key"))):
        raise ValueError("it needs a `key` as `munseo review` gives it")
    if "was" not in fields:
        raise ValueError("it needs `was`, the source's own label or null")
    was = _cell(fields["was"])
    label = _cell(fields.get("label"))
    if bool(label) == bool(fields.get("skipped")):
        raise ValueError('it needs either a `label` or `"skipped": true`')
    task = fields.get("task", "check" if was else "label")
    if task not in TASKS:
        raise ValueError("its `task` must be `check` or `label`")
    return Correction(fields["key"], task, was, label, as_text(fields.get("text")), as_text(fields.get("at")))


def _cell(stored: Any) -> str | None:
    names = stored if isinstance(stored, list) else [stored]
    if any(isinstance(name, list | dict) for name in names):
        raise ValueError("a label must be a name or a list of names")
    return join_labels(as_name(as_text(name)) for name in names) or None
