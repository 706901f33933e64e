"""A data set's `where`: keep only the rows that have certain values in certain columns."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from pipeline.base.errors import MunseoError
from pipeline.corpus.columns import match_column, no_column
from pipeline.corpus.readers.table import Record, Table
from pipeline.corpus.values import as_name, as_text

MAX_VALUES_COUNTED = 10_000
MAX_VALUES_LISTED = 20


class RowFilter:
    """Filters the tables of one data set, and counts what it leaves out."""

    def __init__(self, where: dict[str, list[str]]) -> None:
        self.where = {name: set(values) for name, values in where.items()}
        self.left_out = 0
        self._seen: dict[str, Counter[str]] = {name: Counter() for name in where}

    def apply(self, table: Table) -> None:
        """Make `table.records` give only the rows that meet every condition."""
        if self.where:
            table.records = self._kept(table, table.records)

    def has_unseen_values(self) -> bool:
        """Whether some wanted value has been in no row so far."""
        return any(wanted - self._seen[name].keys() for name, wanted in self.where.items())

    def check(self) -> None:
        """After the last row, raise an error for a value that no row had."""
        for name, wanted in self.where.items():
            seen = self._seen[name]
            if seen and (unseen := sorted(wanted - seen.keys())):
                listed = [f"'{value}' ({rows:,})" for value, rows in seen.most_common(MAX_VALUES_LISTED)]
                more = " and others" if len(seen) > MAX_VALUES_LISTED else ""
                raise MunseoError(
                    f"`where` asks for '{unseen[0]}' in the column '{name}', and no row has that.",
                    f"Its values are {', '.join(listed)}{more}.",
                )

    def _kept(self, table: Table, records: Iterator[Record]) -> Iterator[Record]:
        columns: dict[str, str] = {}
        for record in records:
            columns = columns or {name: _find(table, name) for name in self.where}
            # A row that can't be read has no reliable cells. It goes on, and is reported as a reject.
            if record.problem or self._matches(record, columns):
                yield record
            else:
                self.left_out += 1

    def _matches(self, record: Record, columns: dict[str, str]) -> bool:
        matches = True
        for name, wanted in self.where.items():
            values = _values(record.cells.get(columns[name]))
            seen = self._seen[name]
            for value in values:
                if value in wanted or value in seen or len(seen) < MAX_VALUES_COUNTED:
                    seen[value] += 1
            matches &= not wanted.isdisjoint(values)
        return matches


def _find(table: Table, name: str) -> str:
    column = match_column(table, name)
    if column is None:
        raise no_column(table, name, "where")
    return column


def _values(cell: Any) -> list[str]:
    """A cell's value, trimmed as a label is. A list has each of its items."""
    items = cell if isinstance(cell, list) else [cell]
    return [as_name(as_text(item)) for item in items] or [""]
