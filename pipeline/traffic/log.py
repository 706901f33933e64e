"""The request log: a folder of JSON Lines files, with a line for each answer and for each piece of feedback."""

import json
import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pipeline.base.errors import MunseoError
from pipeline.base.files import check_format, write_text
from pipeline.text.labels import join_labels, split_labels

FORMAT = 1
"""Every line carries it, so that files can be joined and shipped line by line."""
_FILE_NAME = re.compile(r"log-(\d{8}T\d{6}Z)-[0-9a-f]+\.jsonl")
_FILE_TIME = "%Y%m%dT%H%M%S%z"


@dataclass(frozen=True, slots=True)
class Request:
    """One text, and the answer that it got."""

    id: str
    at: datetime
    text: str
    """Cleaned and masked, as the model read it."""
    model: str
    version: str
    label: str | None = None
    """In the form of `Documents.labels`. None for a title model."""
    confidence: float | None = None
    low_confidence: bool = False
    """Whether the confidence is among the lowest tenth of the model's held-out answers."""
    precision: float | None = None
    """The server's target, if it had one."""
    needs_review: bool = False

    @property
    def automated(self) -> bool:
        """Whether the answer was given without review."""
        return self.label is not None and not self.needs_review

    def line(self) -> str:
        return _line({name: getattr(self, name) for name in self.__dataclass_fields__})


@dataclass(frozen=True, slots=True)
class Feedback:
    """The true label of an earlier request, as a client gave it."""

    id: str
    at: datetime
    label: str
    """In the form of `Documents.labels`."""

    def line(self) -> str:
        return _line({"id": self.id, "at": self.at, "feedback": self.label})


@dataclass
class Log:
    """The records of a folder, each kind in order of time."""

    requests: list[Request] = field(default_factory=list)
    feedback: list[Feedback] = field(default_factory=list)
    damaged: list[str] = field(default_factory=list)
    """The place of each line that could not be read."""

    @classmethod
    def of(cls, records: Iterable[Request | Feedback], damaged: list[str]) -> "Log":
        """Sort records by kind and time. One that is there twice counts once."""
        ordered = sorted(dict.fromkeys(records), key=lambda record: (record.at, record.id))
        return cls(
            [record for record in ordered if isinstance(record, Request)],
            [record for record in ordered if isinstance(record, Feedback)],
            damaged,
        )

    def records(self) -> list[Request | Feedback]:
        return [*self.requests, *self.feedback]


def stored_label(cell: str | None) -> str | list[str] | None:
    """Write one label as a string, and several as a list."""
    labels = split_labels(cell)
    return labels if len(labels) > 1 else cell


def _line(fields: dict[str, Any]) -> str:
    stored = {"format": FORMAT, **fields, "at": fields["at"].isoformat()}
    for name in fields.keys() & {"label", "feedback"}:
        stored[name] = stored_label(fields[name])
    return json.dumps(stored, ensure_ascii=False) + "\n"


def new_file_name(now: datetime) -> str:
    """A name that no other worker uses, and that says when the file was begun."""
    return f"log-{now:%Y%m%dT%H%M%S}Z-{secrets.token_hex(4)}.jsonl"


def begun_at(path: Path) -> datetime | None:
    """When a server began this file. None for a file that no server named."""
    match = _FILE_NAME.fullmatch(path.name)
    return datetime.strptime(match[1], _FILE_TIME) if match else None


def log_files(folder: Path) -> list[Path]:
    """The JSON Lines files in a folder and below it, where the logs of several machines may be gathered."""
    return sorted(folder.rglob("*.jsonl"))


def file_sizes(folder: Path) -> dict[str, int] | None:
    """A fingerprint of the log, whose files only grow or go. None if the folder is missing."""
    sizes = {}
    for path in log_files(folder):
        with suppress(FileNotFoundError):
            sizes[path.relative_to(folder).as_posix()] = path.stat().st_size
    return sizes if folder.is_dir() else None


def read_log(paths: Iterable[Path]) -> Log:
    """Read log files, which servers may be writing and deleting meanwhile."""
    records = []
    damaged = []
    for path in paths:
        try:
            lines = path.read_bytes().splitlines(keepends=True)
        except FileNotFoundError:
            continue
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    records.append(_parse(json.loads(line), path))
            except (ValueError, KeyError, TypeError):
                is_unfinished = not line.endswith((b"\n", b"\r"))
                if not is_unfinished:
                    damaged.append(f"{path.name}, line {number}")
    return Log.of(records, damaged)


def _parse(fields: Any, path: Path) -> Request | Feedback:
    if fields["format"] != FORMAT:
        check_format(int(fields["format"]), FORMAT, str(path))
    at = datetime.fromisoformat(fields["at"])
    at = at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)
    if "feedback" in fields:
        return Feedback(str(fields["id"]), at, _cell(fields["feedback"]))
    if not isinstance(fields["text"], str):
        raise TypeError("a text must be a string")
    label, confidence, precision = (fields.get(name) for name in ("label", "confidence", "precision"))
    return Request(
        id=str(fields["id"]),
        at=at,
        text=fields["text"],
        model=str(fields["model"]),
        version=str(fields["version"]),
        label=None if label is None else _cell(label),
        confidence=None if label is None else _share(confidence),
        low_confidence=bool(fields.get("low_confidence")),
        precision=None if precision is None else _share(precision),
        needs_review=bool(fields.get("needs_review")),
    )


def _share(stored: Any) -> float:
    if not 0 <= stored <= 1:
        raise ValueError("a share must be from 0 to 1")
    return float(stored)


def _cell(stored: Any) -> str:
    return stored if isinstance(stored, str) else join_labels(stored)


def make_private_folder(folder: Path) -> None:
    """Make a folder that only its owner can open. If it is new or empty, have git leave it out."""
    if folder.is_file():
        raise MunseoError(f"{folder} is a file.", "Name a folder for the log.")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        write_text(folder / ".gitignore", "*\n")
