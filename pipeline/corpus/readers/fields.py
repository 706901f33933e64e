"""Records that name their own fields, as JSON and Parquet have, made into a table with flat columns.

A nested field is named by its path, as in `meta.label`. A path may go through lists, as `paragraph.form`
does, and its cell is then the list of all the values that it reaches.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

from pipeline.corpus.names import rank
from pipeline.corpus.readers.table import SAMPLE_ROWS, Record, Table, over_limit
from pipeline.corpus.settings import NONE, ReadSettings, as_list
from pipeline.corpus.values import as_text, fold

_DEEPEST = 8


class Gathered(list[str]):
    """The values that a path through lists reaches, as text."""


def flatten(fields: dict[str, Any], above: str = "", depth: int = 0) -> dict[str, Any]:
    """The cell at each path."""
    cells: dict[str, Any] = {}
    for key, value in fields.items():
        path = f"{above}{key}"
        if depth < _DEEPEST and isinstance(value, dict):
            cells |= flatten(value, f"{path}.", depth + 1)
        elif depth < _DEEPEST and isinstance(value, list) and (objects := list(_objects_in(value, depth))):
            for item in objects:
                for inner, cell in flatten(item, f"{path}.", depth + 1).items():
                    if not isinstance(cells.get(inner), Gathered):
                        cells[inner] = Gathered()
                    cells[inner] += filter(None, map(as_text, cell if isinstance(cell, list) else [cell]))
        else:
            cells[path] = value
    return cells


def _objects_in(items: list[Any], depth: int) -> Iterator[dict[str, Any]]:
    for item in items:
        if isinstance(item, dict):
            yield item
        elif isinstance(item, list) and depth < _DEEPEST:
            yield from _objects_in(item, depth + 1)


def field_table(
    name: str, read: Callable[[], Iterator[Record]], settings: ReadSettings, facts: dict[str, Any]
) -> Table:
    """The table of the records that `read` gives. It is called again if a column may first come late."""
    table = Table(name, [], iter(()), facts)
    records = read()
    top = list(islice(records, SAMPLE_ROWS))
    columns = _find_columns(top, table, settings)
    if len(top) == SAMPLE_ROWS and facts["format"] != "parquet" and _lacks_a_column(columns, settings):
        # JSON leaves out absent fields, and the labelled rows may come last.
        columns = _find_columns(read(), table, settings)
    table.columns = list(columns.values()) or ["text"]
    table.named = not columns or not all(map(str.isdigit, columns))
    table.records = (_flat_record(record, columns) for record in chain(top, records))
    return table


def _find_columns(records: Iterable[Record], table: Table, settings: ReadSettings) -> dict[str, str]:
    """Each column's first spelling, by its folded name. Notes in `table` those that go through lists."""
    columns: dict[str, str] = {}
    for record in records:
        for path, cell in flatten({} if record.problem else record.cells).items():
            column = columns.setdefault(fold(path), path)
            if isinstance(cell, Gathered):
                table.gathered.add(column)
        if len(columns) > settings.limits.columns:
            raise over_limit(f"The number of columns in {table.name}", "columns", settings.limits)
    return columns


def _flat_record(record: Record, columns: dict[str, str]) -> Record:
    cells: dict[str, Any] = {}
    for path, cell in flatten(record.cells).items():
        column = columns.get(fold(path), path)
        if path == column or column not in cells:
            cells[column] = cell
    return record._replace(cells=cells, original=record.cells)


def _lacks_a_column(columns: dict[str, str], settings: ReadSettings) -> bool:
    asked = [*as_list(settings.text), *as_list(settings.label), *as_list(settings.title)]
    unlabelled = not settings.label and all(rank(column, "label") is None for column in columns)
    return unlabelled or any(fold(name) not in columns for name in asked if name != NONE)
