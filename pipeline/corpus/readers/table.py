"""What every format's reader is given, and what it gives back."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.base.errors import MunseoError
from pipeline.corpus.settings import ReadLimits

SAMPLE_ROWS = 1000
"""Guesses look at this many rows from the top."""


class File(NamedTuple):
    path: Path
    """Where its unpacked bytes lie."""
    name: str
    """What the user calls it: the path inside the source, with `/`."""

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix.lower()


class Record(NamedTuple):
    number: int
    """The row or line at which the user finds it, from 1."""
    cells: dict[str, Any]
    problem: str = ""
    """Why it can't be used, if it can't."""
    file: str = ""
    """Its own file, where each document is one."""


@dataclass
class Table:
    name: str
    columns: list[str]
    records: Iterator[Record]
    facts: dict[str, Any] = field(default_factory=dict)
    """How it was read (format, encoding and so on), for the data card."""
    named: bool = True
    """False if the columns have only numbers."""
    fixed: bool = False
    """True if the format itself says what the text and the label are."""
    warnings: list[str] = field(default_factory=list)


def over_limit(what: str, setting: str, limits: ReadLimits) -> MunseoError:
    return MunseoError(
        f"{what} is over the limit ({setting}: {getattr(limits, setting):,}).",
        f"If the file is sound, raise `limits.{setting}` in the data set's entry.",
    )
