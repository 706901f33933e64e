"""Rows of cells to a table with named columns."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from pipeline.base.errors import MunseoError
from pipeline.base.messages import message
from pipeline.corpus.readers.header import Filled, find_header
from pipeline.corpus.readers.table import SAMPLE_ROWS, Record, Table, over_limit
from pipeline.corpus.settings import ReadSettings
from pipeline.corpus.values import as_name, as_text

MAX_USUAL_TITLES = 4


class GridRow(NamedTuple):
    """A row with its cells by position."""

    number: int
    cells: list[Any]
    problem: str = ""


def grid_table(name: str, rows: Iterator[GridRow], settings: ReadSettings, facts: dict[str, Any]) -> Table:
    """Make a table of these rows, with its header found and its columns named.

    `facts` gains `header`, the header's first row, and `header_end` if it has several.
    """
    header = settings.header_rows
    top = list(islice(rows, SAMPLE_ROWS + max(header or [0])))
    filled = {row.number: cells for row in top if (cells := _filled(row.cells))}
    if any(max(cells) >= settings.limits.columns for cells in filled.values()):
        raise over_limit(f"The number of columns in {name}", "columns", settings.limits)
    if header is None:
        header = find_header(filled, settings.named_columns())
    first, last = (header[0], header[-1]) if header else (0, 0)
    if header and first not in filled:
        raise MunseoError(f"Row {first} of {name} is empty, so it is not the header.", "Correct `header`.")

    # Cells past the header's end, or past the usual end without one, are overflow and not a column.
    widths = Counter(len(row.cells) for row in top if row.number in ([first] if header else filled))
    end = min(widths, key=lambda width: (-widths[width], width), default=0)
    names = _header_names([filled.get(number, {}) for number in header])
    columns = _name_columns(names, [cells for number, cells in filled.items() if number > last], end)

    facts["header"] = first or None
    if last > first:
        facts["header_end"] = last
    if titles := [" ".join(cells.values()) for number, cells in filled.items() if number < first]:
        facts["above_header"] = titles
    table = Table(name, list(columns.values()), iter(()), facts, named=bool(header))
    if settings.header is None:
        _warn_of_skipped_rows(table, header, len(titles))
    start = last + 1 if header else min(filled, default=0)
    below = (row for row in chain(top, rows) if row.number >= start)
    table.records = _records(below, columns, filled.get(first, {}), table)
    return table


def _filled(cells: list[Any]) -> Filled:
    return {place: text for place, cell in enumerate(cells) if (text := as_text(cell).strip())}


def _warn_of_skipped_rows(table: Table, header: range, titles: int) -> None:
    if titles > MAX_USUAL_TITLES:
        table.warnings.append(
            message(
                "title_rows",
                "Row {row} of {table} is taken as the header, and the {titles} rows above it as "
                "titles. If they are data, set `header` (--header).",
                row=header[0],
                table=table.name,
                titles=titles,
            )
        )
    if len(header) > 1:
        table.warnings.append(
            message(
                "header_rows",
                "Rows {first} to {last} of {table} are taken as the header. "
                "If the data starts in row {second}, set `header: {first}` (--header).",
                first=header[0],
                second=header[1],
                last=header[-1],
                table=table.name,
            )
        )


def _header_names(header_rows: list[Filled]) -> Filled:
    """The first row's names. A column under a cell that is merged across gets that name and its own."""
    first, *further = header_rows or [{}]
    names = dict(first)
    for row in further:
        for place in row.keys() - names.keys():
            left = max((other for other in first if other < place), default=None)
            names[place] = row[place] if left is None else f"{first[left]} {row[place]}"
    return names


def _name_columns(header: Filled, body: list[Filled], end: int) -> dict[int, str]:
    places = {place for cells in body for place in cells if place < end}
    columns: dict[int, str] = {}
    for order, place in enumerate(sorted(places | set(header)), 1):
        name = stem = as_name(header.get(place, "")) or str(order)
        copy = 1
        while name in columns.values():
            copy += 1
            name = f"{stem} ({copy})"
        columns[place] = name
    return columns


def _records(
    rows: Iterator[GridRow], columns: dict[int, str], header: Filled, table: Table
) -> Iterator[Record]:
    width = max(columns, default=-1) + 1
    first = min(header, default=0)
    blank: list[int] = []
    short: list[int] = []
    has_no_gaps = len(columns) == width
    names = list(columns.values())
    for number, cells, problem in rows:
        starts_filled = cells and type(cells[0]) is str and cells[0].strip()
        if starts_filled and has_no_gaps and len(cells) == width and not blank and cells[0] != header.get(0):
            yield Record(number, dict(zip(names, cells, strict=False)), problem)  # as nearly every row is
            continue
        if not any(cell != "" and not (isinstance(cell, str) and cell.isspace()) for cell in cells):
            blank.append(number)  # held back, since empty rows at the end are no rows at all
            continue
        for empty in blank:
            yield Record(empty, dict.fromkeys(columns.values(), ""))
        blank.clear()
        if len(cells) < width:
            if not problem:
                short.append(number)
            cells = cells + [""] * (width - len(cells))
        record = {name: cells[place] for place, name in columns.items()}
        if len(cells) > width and (extra := _filled(cells[width:])):
            problem = problem or "more cells than columns"
            record[columns[width - 1] if columns else "1"] = " ".join(
                [as_text(cells[width - 1]), *extra.values()]
            )
        elif header and cells[first] == header[first] and _filled(cells) == header:
            problem = "repeats the header"
        yield Record(number, record, problem)
    if short:
        table.warnings.append(
            message(
                "short_rows",
                "{table} has {count:,} rows with fewer cells than columns (first: row {first}). "
                "The missing cells count as empty; check for line breaks in unquoted text.",
                table=table.name,
                count=len(short),
                first=short[0],
            )
        )
