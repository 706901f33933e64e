"""The one reader behind init, inspect, prepare and predict."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from pipeline.corpus.columns import Roles, cell, find_roles
from pipeline.corpus.readers.layout import source_tables
from pipeline.corpus.readers.table import SAMPLE_ROWS, Record, Table, over_limit
from pipeline.corpus.settings import ReadSettings, SplitSettings
from pipeline.corpus.values import as_text


@dataclass(slots=True)
class Row:
    text: str
    """As typed, with several text columns joined by line breaks; empty if there is none to use."""
    columns: dict[str, Any]
    """The user's own columns, in their order."""
    file: str
    number: int
    problem: str
    """Why the row could not be read, or empty."""


@dataclass
class Reading:
    """An open table whose columns have been given their roles."""

    table: Table
    roles: Roles
    part: str | None
    """The part that the name of its file, folder or sheet puts it in."""
    rows: Iterator[Row]

    def describe(self) -> dict[str, Any]:
        roles = {role: column for role, column in asdict(self.roles).items() if column}
        return {"file": self.table.name, **self.table.facts, "columns": self.table.columns, "roles": roles}


def read_rows(path: Path, settings: ReadSettings) -> Iterator[Row]:
    """A Row for every row of a file, folder or archive, in order. Only the text column has to be there."""
    for reading in read_source(path, settings, None):
        yield from reading.rows


def read_source(path: Path, settings: ReadSettings, split: SplitSettings | None) -> Iterator[Reading]:
    """Each table that has rows. Use a table's rows before asking for the next table."""
    for table, part in source_tables(path, settings):
        sample = list(islice(table.records, SAMPLE_ROWS))
        if sample:
            roles = find_roles(table, sample, settings, split)
            yield Reading(table, roles, part, _rows(chain(sample, table.records), table, roles, settings))


def joined_text(cells: dict[str, Any], columns: list[str]) -> str:
    """The non-empty cells of these columns, one after another on lines of their own."""
    return "\n".join(filter(None, [as_text(cell(cells, name)) for name in columns]))


def _rows(records: Iterator[Record], table: Table, roles: Roles, settings: ReadSettings) -> Iterator[Row]:
    for number, cells, problem, file in records:
        text = "" if problem else joined_text(cells, roles.text)
        if len(text) > settings.limits.cell_characters:
            raise over_limit(
                f"The text in {file or table.name}, row {number},", "cell_characters", settings.limits
            )
        yield Row(text, cells, file or table.name, number, problem)
