"""The one reader behind init, inspect, prepare and predict."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.base.messages import message
from pipeline.corpus.columns import Roles, find_roles, find_text
from pipeline.corpus.labels import LabelReader, PathReader
from pipeline.corpus.readers.layout import source_tables
from pipeline.corpus.readers.table import SAMPLE_ROWS, Record, Table, over_limit
from pipeline.corpus.settings import DatasetSettings, ReadLimits, ReadSettings, as_list
from pipeline.corpus.values import as_text
from pipeline.corpus.where import RowFilter

_SERIALIZED = re.compile(r"""[\[\s]*\{\s*["'][^"']*["']\s*:|\[[\[\s]*["'][^"']*["']\s*[,\]]""")


@dataclass(slots=True)
class Row:
    """One row of a user's file."""

    text: str
    """As typed, with several text columns joined by line breaks; empty if there is none to use."""
    columns: dict[str, Any]
    """The user's own columns, in their order."""
    file: str
    number: int
    problem: str
    """Why the row could not be read, or empty."""
    cells: dict[str, Any] = field(default_factory=dict)
    """The same by the table's column names, in which nested fields are paths."""


@dataclass
class Reading:
    """An open table whose columns have been given their roles."""

    table: Table
    roles: Roles
    part: str | None
    """The part that the name of its file, folder or sheet puts it in."""
    rows: Iterator[Row]
    labels: LabelReader | PathReader

    def describe(self) -> dict[str, Any]:
        """How the table is read, for the data card."""
        rivals = {role: columns for role, columns in self.roles.rivals.items() if columns}
        return {
            "file": self.table.name,
            **self.table.facts,
            "columns": self.table.columns,
            "roles": self.roles.columns(),
            **({"rivals": rivals} if rivals else {}),
        }


@dataclass
class TextTable:
    """An open table of which only the text is needed."""

    table: Table
    roles: Roles
    sample: list[Record]
    """Its first records, which `rows` includes."""
    rows: Iterator[Row]
    limits: ReadLimits


def read_rows(path: Path, settings: ReadSettings, *, allow_missing: bool = False) -> Iterator[Row]:
    """Yield every row of a file, folder or archive, in order. See `open_text_tables`."""
    for opened in open_text_tables(path, settings, allow_missing=allow_missing):
        yield from opened.rows


def open_text_tables(
    path: Path, settings: ReadSettings, *, allow_missing: bool = False
) -> Iterator[TextTable]:
    """Yield each table that has rows. Only the text columns have to be there.

    With `allow_missing`, some of the text columns are enough, and one warning says what is read.
    """
    said: set[str] = set()

    def warn_once(kind: str, warning: str) -> None:
        if kind not in said:
            said.add(kind)
            log.warning("%s", warning)

    for table, _, sample in _sampled_tables(path, settings, RowFilter({})):
        roles = find_text(table, sample, settings)
        if roles.missing and not allow_missing:
            raise roles.missing["text"]
        if roles.missing:
            warn_once(
                "missing",
                f"{table.name} has only part of the text columns {' + '.join(as_list(settings.text))}, "
                f"so answers may be worse. Reading {' + '.join(roles.text)}.",
            )
        rows = _rows(sample, table, roles, settings, partial(warn_once, "serialized"))
        yield TextTable(table, roles, sample, rows, settings.limits)


def read_source(path: Path, settings: DatasetSettings, row_filter: RowFilter) -> Iterator[Reading]:
    """Each table that has rows left by the filter. Use a table's rows before asking for the next table."""
    for table, part, sample in _sampled_tables(path, settings, row_filter):
        roles = find_roles(table, sample, settings)
        columns = as_list(roles.label)
        labels = (
            PathReader(table, columns)
            if settings.levels
            else LabelReader(table, columns, sample, settings.label_separator)
        )
        yield Reading(
            table, roles, part, _rows(sample, table, roles, settings, table.warnings.append), labels
        )


def joined_text(cells: dict[str, Any], columns: list[str]) -> str:
    """The non-empty cells of these columns, one after another on lines of their own."""
    if len(columns) == 1:
        return as_text(cells.get(columns[0]))
    return "\n".join(filter(None, [as_text(cells.get(name)) for name in columns]))


class Findings:
    """What the tables of a data set showed, taken together."""

    def __init__(self, settings: DatasetSettings) -> None:
        self.settings = settings
        self.row_filter = RowFilter(settings.where)
        self._roles: list[tuple[str, Roles]] = []
        self._warnings: list[tuple[str, str]] = []

    def add(self, reading: Reading) -> None:
        """Note a table whose rows have been used."""
        self._roles.append((reading.table.name, reading.roles))
        self._warnings += [(reading.table.name, warning) for warning in reading.table.warnings]

    def conclude(self) -> list[str]:
        """The warnings, one of each kind. A column or value that is asked for and nowhere is an error."""
        self.row_filter.check()
        warnings = list(self._warnings)
        for role in ("label", "title", "id", "context"):
            lacking = [(name, roles.missing[role]) for name, roles in self._roles if role in roles.missing]
            if lacking and len(lacking) == len(self._roles):
                raise lacking[0][1]
            asked = "' or '".join(as_list(getattr(self.settings, role)))
            warnings += [
                (
                    name,
                    message(
                        "column_missing",
                        "{table} has no column '{column}', so its rows have no {role}.",
                        table=name,
                        column=str(asked),
                        role=role,
                    ),
                )
                for name, _ in lacking
            ]
        unlabelled = self._roles and not any(roles.label for _, roles in self._roles)
        if unlabelled and self.settings.label_separator and not self.settings.label:
            raise MunseoError(
                f"`label_separator` is set, but no column of {self._roles[0][0]} looks like the label.",
                "Name it with `label` (--label).",
            )
        return one_of_each_kind(warnings)


def one_of_each_kind(warnings: Iterable[tuple[str, str]]) -> list[str]:
    """Of the warnings that differ only in their table's name and their numbers, the first."""
    first: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for table, warning in warnings:
        kind = re.sub(r"\d[\d,]*", "", warning.replace(table, ""))
        first.setdefault(kind, warning)
        counts[kind] += 1
    return [
        warning
        if counts[kind] == 1
        else message(
            "likewise", "{warning} Likewise in {more:,} more.", warning=warning, more=counts[kind] - 1
        )
        for kind, warning in first.items()
    ]


def _sampled_tables(
    path: Path, settings: ReadSettings, row_filter: RowFilter
) -> Iterator[tuple[Table, str | None, list[Record]]]:
    for table, part in source_tables(path, settings):
        row_filter.apply(table)
        if sample := list(islice(table.records, SAMPLE_ROWS)):
            yield table, part, sample


def _rows(
    sample: list[Record], table: Table, roles: Roles, settings: ReadSettings, warn: Callable[[str], None]
) -> Iterator[Row]:
    warned = False
    for number, cells, problem, own_file, original in chain(sample, table.records):
        file = own_file or table.name
        text = "" if problem else joined_text(cells, roles.text)
        if len(text) > settings.limits.cell_characters:
            raise over_limit(f"The text in {file}, row {number},", "cell_characters", settings.limits)
        if not warned and text.endswith(("]", "}")) and _SERIALIZED.match(text):
            warn(
                message(
                    "text_is_json",
                    "The text in {table} is JSON or a list, and not prose (first: row {row}). "
                    "Name the field that holds the prose with `text` (--text), or set `format`.",
                    table=table.name,
                    row=number,
                )
            )
            warned = True
        yield Row(text, cells if original is None else original, file, number, problem, cells)
