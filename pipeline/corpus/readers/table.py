"""What every format's reader is given, and what it gives back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.base.columns import Columns
from pipeline.base.errors import MunseoError
from pipeline.corpus.settings import ReadLimits

SAMPLE_ROWS = 1000
"""Guesses look at this many rows from the top."""
BLOCK_CHARACTERS = 1 << 17
"""About how much of a text file `Table.regular_blocks` takes at a time."""


class File(NamedTuple):
    """A plain file of a source."""

    path: Path
    """Where its unpacked bytes lie."""
    name: str
    """What the user calls it: the path inside the source, with `/`."""

    @property
    def suffix(self) -> str:
        """The end of its name, such as `.csv`, in lower case."""
        return Path(self.name).suffix.lower()


class Record(NamedTuple):
    """One row of a table, with its cells by column."""

    number: int
    """The row or line at which the user finds it, from 1."""
    cells: dict[str, Any]
    problem: str = ""
    """Why it can't be used, if it can't."""
    file: str = ""
    """Its own file, where each document is one."""
    original: dict[str, Any] | None = None
    """The nested object that `cells` was flattened from."""


@dataclass
class Table:
    """Rows that share their columns: a file, a sheet, or a folder with a document a file."""

    name: str
    columns: list[str]
    records: Iterator[Record]
    facts: dict[str, Any] = field(default_factory=dict)
    """How it was read (format, encoding and so on), for the data card."""
    named: bool = True
    """False if the columns have only numbers."""
    fixed: bool = False
    """True if the format itself says what the text and the label are."""
    gathered: set[str] = field(default_factory=set)
    """The columns whose path goes through a list."""
    class_names: dict[str, list[str]] = field(default_factory=dict)
    """For a column of class numbers, the names that the file gives them."""
    folder_column: str | None = None
    """The column that holds the class folder of each record's file."""
    warnings: list[str] = field(default_factory=list)
    regular_blocks: Callable[[], Iterator[Columns | None]] | None = None
    """A faster way to the same rows, with their `original` cells, if the format has one. It starts from the top,
    and ends with None at the first block that only `records` can read."""
    count_lines: Callable[[], int] | None = None
    """Gives the lines of a text file, or the rows of another, for a progress bar."""


def over_limit(what: str, setting: str, limits: ReadLimits) -> MunseoError:
    """The error for something that is larger than `limits.<setting>` allows."""
    return MunseoError(
        f"{what} is over the limit ({setting}: {getattr(limits, setting):,}).",
        f"If the file is sound, raise `limits.{setting}` in the data set's entry.",
    )
