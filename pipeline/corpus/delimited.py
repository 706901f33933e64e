"""CSV and TSV, quoted properly, loosely or not at all."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from pipeline.corpus.encoding import read_lines
from pipeline.corpus.grid import GridRow, grid_table
from pipeline.corpus.names import is_known
from pipeline.corpus.settings import ReadSettings
from pipeline.corpus.table import File, Table, over_limit

_SEPARATORS = "\t,;|"
_SAMPLE_LINES = 300
_DECLARATION = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_ZHANG_ROW = re.compile(r'"\d{1,2}",".*"\s*')


def read_delimited(file: File, settings: ReadSettings, encoding: str) -> Iterator[Table]:
    lines = read_lines(file, encoding, settings.limits)
    top = list(islice(lines, _SAMPLE_LINES))
    separator = settings.separator
    if top and (declared := _DECLARATION.fullmatch(top[0])):
        separator, top[0] = separator or declared[1], "\n"
    if not separator:
        separator = "\t" if settings.format == "tsv" else find_separator(top, _SEPARATORS)
    width = _shape(top, separator)[0] if separator else 1
    rows = _rows(chain(top, lines), separator, width)
    if top and all(map(_ZHANG_ROW.fullmatch, top)):
        rows = (row._replace(cells=[_unescape(cell) for cell in row.cells]) for row in rows)
    facts = {"format": "tsv" if separator == "\t" else "csv", "encoding": encoding, "separator": separator}
    yield grid_table(file.name, _within_limit(rows, file, settings), settings, facts)


def find_separator(lines: list[str], choices: str, *, strict: bool = False) -> str | None:
    """The separator that gives a header of known names, or else rows of one width. None for one column.

    `strict` is for files that may be prose, whose commas can be regular by chance.
    """
    scores = {}
    for separator in choices:
        width, share, named = _shape(lines, separator)
        if width > 1 and (named or share >= 0.6) and (not strict or named or separator == "\t"):
            scores[separator] = (named, round(share, 1), separator == "\t", width)
    best = max(scores, key=scores.__getitem__, default=None)
    first = next((line.strip().strip('"') for line in lines if line.strip()), "")
    lone_name = is_known(first) and not any(separator in first for separator in choices)
    if best and lone_name and not scores[best][0] and best != "\t":
        return None
    return best


def _shape(lines: list[str], separator: str) -> tuple[int, float, int]:
    """The usual number of cells, the share of rows that have it, and the most known names in a top row."""
    rows = [row.cells for row in _rows(lines, separator, 0) if any(cell.strip() for cell in row.cells)]
    if not rows:
        return 1, 0, 0
    width, count = Counter(map(len, reversed(rows))).most_common(1)[0]
    headers = [row for row in rows[:30] if len(row) > 1 and all(len(cell) <= 60 for cell in row)]
    known = [(sum(map(is_known, row)), len(row), row is rows[0]) for row in headers]
    named = max(
        ((n, size) for n, size, first in known if n > 1 or (n and first and size == width)), default=None
    )
    return named[1] if named else width, count / len(rows), named[0] if named else 0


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
                elif len(plain) == width and not plain[0].endswith('"'):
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
