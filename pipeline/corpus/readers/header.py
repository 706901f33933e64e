"""Find the rows that name a table's columns: under any titles, and with any further header rows."""

from collections import Counter
from itertools import islice

from pipeline.corpus.names import is_known, is_listed
from pipeline.corpus.values import fold, is_code, is_figure

MAX_HEADER_ROW = 30
MAX_NAME_LENGTH = 60
"""A longer cell counts as a column's name only if it was asked for."""
MAX_FURTHER_ROWS = 2
MIN_ROWS_TO_COMPARE = 3
MIN_SHARE_ALIKE = 0.9
"""A column of figures may have a few other cells, such as `Total` at its foot."""

Filled = dict[int, str]
"""A row's non-empty cells by position."""
Top = dict[int, Filled]
"""The non-empty rows at the top of a table, by row number."""


def find_header(rows: Top, asked: set[str]) -> range:
    """Return the numbers of the header's rows, which is an empty range if there is no header.

    Args:
        rows: The top of the table.
        asked: The folded names of the columns that the user or the model expects. They beat any guess.
    """
    if not rows:
        return range(0)
    width = Counter(map(len, reversed(rows.values()))).most_common(1)[0][0]
    wide = [n for n in islice(rows, MAX_HEADER_ROW) if len(rows[n]) >= max(min(width, 2), width / 2)]
    first = _by_asked_names(rows, wide, asked) or _by_usual_names(rows, wide, width, asked)
    if not first and wide and len(rows[wide[0]]) > 1 and _is_unlike_the_data(rows, wide[0]):
        first = wide[0]
    if not first:
        return range(0)
    last = first
    while last - first < MAX_FURTHER_ROWS and _is_further_header(rows, last + 1, first):
        last += 1
    return range(first, last + 1)


def _by_asked_names(rows: Top, wide: list[int], asked: set[str]) -> int | None:
    """The row with the most asked names; of several such, the widest, and then the first."""
    ranks = {}
    for number in wide:
        names = len(asked.intersection(map(fold, rows[number].values())))
        is_first = number == wide[0]
        if names > 1 or (names and (is_first or (len(rows[number]) > 1 and not _holds_data(rows, number)))):
            ranks[number] = (names, len(rows[number]))
    return max(ranks, key=ranks.__getitem__, default=None)


def _by_usual_names(rows: Top, wide: list[int], width: int, asked: set[str]) -> int | None:
    best, most = None, 0
    for number in wide:
        cells = rows[number].values()
        if any(len(cell) > MAX_NAME_LENGTH for cell in cells):
            continue
        exact = sum(is_listed(cell) or fold(cell) in asked for cell in cells)
        points = exact + sum(map(is_known, cells))
        # Further down, a row of data with a word such as `review` must not pass for the header.
        is_enough = number == wide[0] or points > 2 or (points == 2 and not exact)
        is_under_title = width == 1 and exact > 0 and wide[1:2] == [number] and number > wide[0] + 1
        if points > most and (is_enough or is_under_title) and (exact > 1 or not _holds_data(rows, number)):
            best, most = number, points
    return best


def _column(rows: Top, place: int, below: int) -> list[str]:
    return [cells[place] for number, cells in rows.items() if number > below and place in cells]


def _holds_data(rows: Top, number: int) -> bool:
    """Whether a cell is a figure, or comes again in its column, as a label does and a name does not."""
    row = rows[number]
    if any(map(is_figure, row.values())):
        return True
    others = {other: cells for other, cells in rows.items() if cells != row}
    if not any(row.items() & cells.items() for other, cells in others.items() if other > number):
        return False
    # A column may be named like one of its labels, so one cell that can only be a name outweighs it.
    for place, cell in row.items():
        column = _column(others, place, below=0)
        if cell not in column and (is_listed(cell) or _has_few_values(column)):
            return False
    return True


def _are_figures(column: list[str]) -> bool:
    return sum(map(is_figure, column)) >= MIN_SHARE_ALIKE * len(column)


def _has_few_values(column: list[str]) -> bool:
    """Whether each value comes again and again, so that a new one would be a surprise."""
    counts = Counter(column)
    return len(counts) <= len(column) / 4 and min(counts.values(), default=0) > 2


def _is_unlike_the_data(rows: Top, number: int) -> bool:
    row = rows[number]
    if list(row.values()) == [str(place) for place in range(len(row))]:  # as pandas names them
        return True
    if _holds_data(rows, number):
        return False
    for place in row:
        column = _column(rows, place, below=number)
        if column and (_are_figures(column) or _has_few_values(column)):
            return True
    return all(len(cell) <= 30 and len(cell.split()) <= 3 and cell[-1] not in ".!" for cell in row.values())


def _is_further_header(rows: Top, number: int, first: int) -> bool:
    """Whether a row goes on with the header, as in survey exports and under merged cells.

    It must hold no figure or code, and be unlike the data in two ways. Missing figures count as one way in all.
    """
    row, header = rows.get(number), rows[first]
    data_start = first + MAX_FURTHER_ROWS
    data_rows = sum(other > data_start for other in rows)
    if not row or row == header or data_rows < MIN_ROWS_TO_COMPARE:
        return False
    if any(is_figure(cell) or is_code(cell) for cell in row.values()):
        return False
    signs, lacks_a_figure = 0, False
    for place in row.keys() | header.keys():
        column = _column(rows, place, below=data_start)
        is_figures = len(column) >= MIN_SHARE_ALIKE * data_rows and _are_figures(column)
        if place not in row:
            lacks_a_figure |= is_figures
        elif row[place] not in _column(rows, place, below=number):
            is_category = bool(column) and min(Counter(column).values()) > 1
            signs += is_figures or is_category or row[place] == header.get(place)
    return signs + lacks_a_figure >= 2
