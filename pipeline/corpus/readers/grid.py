"""Rows of cells to a table: find the header under any titles, or see that there is none."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from pipeline.base.errors import MunseoError
from pipeline.corpus.names import is_known, is_listed
from pipeline.corpus.readers.table import SAMPLE_ROWS, Record, Table, over_limit
from pipeline.corpus.settings import NONE, ReadSettings, as_list
from pipeline.corpus.values import as_name, as_text, fold, is_figure

_DEEPEST_HEADER = 30
_USUAL_TITLES = 4
_LONGEST_NAME = 60


class GridRow(NamedTuple):
    """A row with its cells by position."""

    number: int
    cells: list[Any]
    problem: str = ""


_Filled = dict[int, str]
"""A row's non-empty cells by position."""


def grid_table(name: str, rows: Iterator[GridRow], settings: ReadSettings, facts: dict[str, Any]) -> Table:
    """The table in these rows, with its header found and its columns named. `facts` gains the header's row."""
    top = list(islice(rows, SAMPLE_ROWS + (settings.header or 0)))
    filled = {row.number: cells for row in top if (cells := _filled(row.cells))}
    if any(max(cells) >= settings.limits.columns for cells in filled.values()):
        raise over_limit(f"The number of columns in {name}", "columns", settings.limits)
    header = _find_header(filled, settings) if settings.header is None else settings.header
    if header and header not in filled:
        raise MunseoError(f"Row {header} of {name} is empty, so it is not the header.", "Correct `header`.")
    body = [cells for number, cells in filled.items() if number > header]
    # Cells past the header's end, or past the usual end without one, are overflow and not a column.
    widths = Counter(
        len(row.cells) for row in top if row.number == header or (not header and row.number in filled)
    )
    end = min(widths, key=lambda width: (-widths[width], width), default=0)
    columns = _name_columns(filled.get(header, {}), body, end)
    facts["header"] = header or None
    if above := [" ".join(cells.values()) for number, cells in filled.items() if number < header]:
        facts["above_header"] = above
    table = Table(name, list(columns.values()), iter(()), facts, named=bool(header))
    if settings.header is None and len(above) > _USUAL_TITLES:
        table.warnings.append(
            f"Row {header} of {name} is taken as the header, and the {len(above)} rows above it as titles. "
            "If they are data, set `header` (--header)."
        )
    start = header + 1 if header else min(filled, default=0)
    below = (row for row in chain(top, rows) if row.number >= start)
    table.records = _records(below, columns, filled.get(header, {}), table)
    return table


def _filled(cells: list[Any]) -> _Filled:
    return {place: text for place, cell in enumerate(cells) if (text := as_text(cell).strip())}


def _find_header(filled: dict[int, _Filled], settings: ReadSettings) -> int:
    if not filled:
        return 0
    asked = [*as_list(settings.text), *as_list(settings.label), settings.title, settings.id]
    wanted = {fold(name) for name in asked if name and name != NONE and not name.isdigit()}
    width = Counter(map(len, reversed(filled.values()))).most_common(1)[0][0]
    wide = [n for n in islice(filled, _DEEPEST_HEADER) if len(filled[n]) >= max(min(width, 2), width / 2)]
    best, most = 0, 0
    for number in wide:
        cells = filled[number].values()
        if any(len(cell) > _LONGEST_NAME for cell in cells):
            continue
        sure = 2 * sum(fold(cell) in wanted for cell in cells) + sum(map(is_listed, cells))
        known = sure + sum(map(is_known, cells))
        # Further down, a row of data with a word such as `review` must not pass for the header.
        enough = number == wide[0] or known > 2 or (known == 2 and not sure)
        under_title = width == 1 and sure > 0 and wide[1:2] == [number] and number > wide[0] + 1
        if known > most and (enough or under_title) and (sure > 1 or not _holds_data(number, filled)):
            best, most = number, known
    if best or not wide:
        return best
    first = wide[0]
    return first if width > 1 and _reads_as_names(first, filled) else 0


def _holds_data(number: int, filled: dict[int, _Filled]) -> bool:
    """Whether a cell is a figure, or comes again in its column, as a label does and a name does not."""
    row = filled[number]
    shared = (len(row.items() & cells.items()) for below, cells in filled.items() if below > number)
    if any(map(is_figure, row.values())):
        return True
    # A column may be named like one of its labels, so one cell that can only be a name outweighs it.
    return any(0 < count < len(row) for count in shared) and not any(
        _is_stranger(cell, [cells[place] for cells in filled.values() if place in cells and cells != row])
        for place, cell in row.items()
    )


def _is_stranger(cell: str, column: list[str]) -> bool:
    """Whether `cell` is unlike the rest of its column: a usual name for one, or none of its few values."""
    counts = Counter(column)
    few_values = len(counts) <= len(column) / 4 and min(counts.values(), default=0) > 2
    return cell not in counts and (is_listed(cell) or few_values)


def _reads_as_names(number: int, filled: dict[int, _Filled]) -> bool:
    row = filled[number]
    if list(row.values()) == [str(place) for place in range(len(row))]:  # as pandas names them
        return True
    if _holds_data(number, filled):
        return False
    below = [cells for other, cells in filled.items() if other > number]
    for place in row:
        column = [cells[place] for cells in below if place in cells]
        if column and all(map(is_figure, column)):
            return True
    return all(len(cell) <= 30 and len(cell.split()) <= 3 and cell[-1] not in ".!" for cell in row.values())


def _name_columns(header: _Filled, body: list[_Filled], end: int) -> dict[int, str]:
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
    rows: Iterator[GridRow], columns: dict[int, str], header: _Filled, table: Table
) -> Iterator[Record]:
    width = max(columns, default=-1) + 1
    first = min(header, default=0)
    blank: list[int] = []
    short: list[int] = []
    for number, cells, problem in rows:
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
            f"{table.name} has {len(short):,} rows with fewer cells than columns (first: row {short[0]}). "
            "The missing cells count as empty; check for line breaks in unquoted text."
        )
