"""CSV and TSV, quoted properly, loosely or not at all."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from pipeline.corpus.names import is_known, is_listed
from pipeline.corpus.readers.grid import GridRow, grid_table
from pipeline.corpus.readers.table import File, Table, over_limit
from pipeline.corpus.readers.text_file import read_lines
from pipeline.corpus.settings import ReadSettings
from pipeline.corpus.values import is_figure

_SEPARATORS = "\t,;|"
_SAMPLE_LINES = 300
_DECLARATION = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_QUOTED = re.compile(r'\s*"[^"]*"\s*')
_ZHANG_ROW = re.compile(r'"\d{1,2}",".*"\s*')


def read_delimited(file: File, settings: ReadSettings, encoding: str) -> Iterator[Table]:
    """The table of a CSV or TSV file, whose separator is given, declared in it or guessed."""
    lines = read_lines(file, encoding, settings.limits)
    top = list(islice(lines, _SAMPLE_LINES))
    separator = settings.separator
    if top and (declared := _DECLARATION.fullmatch(top[0])):
        separator = separator or declared[1]
        top[0] = "\n"
    if not separator:
        separator = "\t" if settings.format == "tsv" else find_separator(top)
    width = _shape(top, separator).width if separator else 1
    rows = _rows(chain(top, lines), separator, width)
    if top and all(map(_ZHANG_ROW.fullmatch, top)):
        rows = (row._replace(cells=[_unescape(cell) for cell in row.cells]) for row in rows)
    facts = {"format": "tsv" if separator == "\t" else "csv", "encoding": encoding, "separator": separator}
    yield grid_table(file.name, _within_limit(rows, file, settings), settings, facts)


def find_separator(lines: list[str], *, strict: bool = False) -> str | None:
    """The separator that gives a header of known names, or else rows of one width. None for one column.

    `strict` is for files that are more likely prose: there, regular commas are not proof enough.
    """
    scores = {}
    for separator in _SEPARATORS:
        shape = _shape(lines, separator)
        if shape.names or (shape.surely if strict else shape.likely):
            scores[separator] = (shape.names, round(shape.share, 1), separator == "\t", shape.width)
    best = max(scores, key=scores.__getitem__, default=None)
    first = next((line.strip().strip('"') for line in lines if line.strip()), "")
    lone_name = is_known(first) and not any(separator in first for separator in _SEPARATORS)
    if best and lone_name and not scores[best][0] and best != "\t":
        return None
    return best


class _Shape(NamedTuple):
    width: int
    """The header's number of cells, or else the usual one."""
    share: float
    """Of rows with the usual number of cells."""
    names: int
    """The most known column names in one of the top rows."""
    likely: bool
    surely: bool
    """Whether the rows themselves look divided into cells, and whether they can't be prose."""


def _shape(lines: list[str], separator: str) -> _Shape:
    rows = [row.cells for row in _rows(lines, separator, 0) if any(cell.strip() for cell in row.cells)]
    if not rows:
        return _Shape(1, 0, 0, False, False)
    width, count = Counter(map(len, reversed(rows))).most_common(1)[0]
    names, header = 0, width
    for place, row in enumerate(rows[:30]):
        known = sum(map(is_known, row)) if len(row) > 1 and max(map(len, row)) <= 60 else 0
        if known <= names or (known == 1 and (place or len(row) != width)):
            continue
        # A line of prose can read as names (`배송 문의, 환불 문의`), but the lines below it are not divided.
        below = [len(cells) > 1 for cells in rows[place + 1 :]]
        if 2 * sum(below) >= len(below) or (not place and any(map(is_listed, row))):
            names, header = known, len(row)
    divided = [row for row in rows if sum(bool(cell.strip()) for cell in row) > 1]
    regular = width > 1 and bool(divided) and (count >= 0.6 * len(rows) or len(divided) >= 0.9 * len(rows))
    if not regular or separator == "\t":
        return _Shape(header, count / len(rows), names, regular, regular)
    # Punctuation has a space after it, and no column of labels or numbers at either end.
    spaced = sum(line.partition(separator)[2].startswith(" ") for line in lines) > len(divided) / 2
    keyed = any(_is_key([row[end].strip() for row in divided]) for end in (0, -1))
    surely = keyed and not spaced and len(divided) >= max(4, 0.9 * len(rows))
    return _Shape(header, count / len(rows), names, keyed or not spaced, surely)


def _is_key(cells: list[str]) -> bool:
    return len(set(cells)) <= len(cells) / 2 or all(map(is_figure, cells[1:] or cells))


class _Lines:
    """Lines that can be given back, when a quote turns out not to open a cell."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.source = iter(lines)
        self.waiting: deque[str] = deque()
        self.taken: list[str] = []

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        line = self.waiting.popleft() if self.waiting else next(self.source)
        self.taken.append(line)
        return line

    def give_back(self) -> None:
        """Make the lines that were taken come again."""
        self.waiting.extendleft(reversed(self.taken))
        self.taken.clear()


def _rows(source: Iterable[str], separator: str | None, width: int) -> Iterator[GridRow]:
    """Rows numbered as a spreadsheet shows them. One stray quote never swallows the rows after it."""
    csv.field_size_limit(2**26)
    lines = _Lines(source)
    delimiter = separator or "\x1f"
    dialects: list[dict[str, Any]] = [{}, {"escapechar": "\\", "doublequote": False}]
    readers = [
        csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=delimiter != " ", **dialect)
        for dialect in dialects
    ]
    for number, line in enumerate(lines, 1):
        plain = line.rstrip("\r\n").split(delimiter)
        cells, problem = plain, ""
        if '"' in line:
            quoted = _quoted(lines, readers, delimiter, width)
            if quoted is not None:
                cells = quoted
            elif separator not in ("\t", None):
                cells = next(csv.reader([line.rstrip("\r\n")], delimiter=delimiter, skipinitialspace=True))
                if line.count('"') % 2:
                    cells, problem = plain, "a quote is never closed"
                elif len(plain) == width and not any(_QUOTED.fullmatch(cell) for cell in plain):
                    cells = plain
        lines.taken.clear()
        yield GridRow(number, cells, problem)


def _quoted(
    lines: _Lines, readers: Sequence[Iterator[list[str]]], separator: str, width: int
) -> list[str] | None:
    """The row that starts at the line just taken, or None if its quotes are not CSV's."""
    for reader in readers:
        lines.give_back()
        try:
            cells = next(reader)
        except csv.Error:
            if '\\"' in lines.taken[-1]:
                continue
            break
        if separator == "\t" and len(lines.taken) > 1 and all(_is_tsv_row(t, width) for t in lines.taken):
            break  # an unquoted TSV in which one text opens a quotation and a later one closes it
        return cells
    lines.give_back()
    next(lines)
    return None


def _is_tsv_row(line: str, width: int) -> bool:
    return width > 1 and line.count("\t") == width - 1 and line[0] != "\t" and '""' not in line


def _unescape(cell: str) -> str:
    """The CSVs of Zhang et al. (2015) write a line break as `\\n`."""
    return cell.replace("\\n", "\n").replace('\\"', '"')


def _within_limit(rows: Iterator[GridRow], file: File, settings: ReadSettings) -> Iterator[GridRow]:
    for row in rows:
        if max(map(len, row.cells), default=0) > settings.limits.cell_characters:
            raise over_limit(f"A cell in {file.name}, row {row.number},", "cell_characters", settings.limits)
        yield row
