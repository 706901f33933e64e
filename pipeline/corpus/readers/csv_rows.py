"""Split the lines of a CSV or TSV file into rows, whether it is quoted properly, loosely or not at all."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from pipeline.corpus.readers.grid import GridRow

NEVER_CLOSED = "a quote is never closed"
CUT_OFF = "the file ends inside a quoted cell"

NO_SEPARATOR = "\x1f"
_QUOTED_CELL = re.compile(r'\s*"[^"]*"\s*')
_LOOSE_DIALECTS: list[dict[str, Any]] = [{}, {"escapechar": "\\", "doublequote": False}]


def standard_cell(separator: str) -> str:
    """The pattern of a cell as RFC 4180 defines it: either it is quoted whole, or it holds no quote."""
    return rf'(?:"(?:[^"]++|"")*+"|[^"{re.escape(separator)}\r\n]*+)'


@cache
def standard_row(separator: str) -> re.Pattern[str]:
    """The pattern of a row of standard cells, with its line end."""
    cell = standard_cell(separator)
    return re.compile(rf"{cell}(?:{re.escape(separator)}{cell})*+(?:\r\n|\n|\r|\Z)")


def split_rows(lines: Iterable[str], separator: str | None, width: int = 0) -> Iterator[GridRow]:
    """Yield the rows, numbered as a spreadsheet shows them. A stray quote never swallows the rows after it.

    Args:
        lines: The file's lines, with their line ends.
        separator: The character between cells, or None if there is one column.
        width: The table's number of columns, if known. It tells a stray quote from one that opens a cell.
    """
    return iter(_RowSplitter(lines, separator, width))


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


class _RowSplitter:
    def __init__(self, lines: Iterable[str], separator: str | None, width: int) -> None:
        csv.field_size_limit(2**26)
        self.lines = _Lines(lines)
        self.delimiter = separator or NO_SEPARATOR
        self.width = width
        # Text needs no quoting between tabs or in a single column, so there a stray quote is part of the text.
        self.quotes_are_optional = separator in ("\t", None)
        self.quoted_rows = 0
        self.stray_quotes = 0
        self.readers = [
            csv.reader(
                self.lines,
                delimiter=self.delimiter,
                strict=True,
                skipinitialspace=separator != " ",
                **dialect,
            )
            for dialect in _LOOSE_DIALECTS
        ]

    def __iter__(self) -> Iterator[GridRow]:
        for number, line in enumerate(self.lines, 1):
            row = self._row_with_quotes(number, line) if '"' in line else GridRow(number, self._split(line))
            self.lines.taken.clear()
            yield row

    def _split(self, line: str) -> list[str]:
        return line.rstrip("\r\n").split(self.delimiter)

    def _row_with_quotes(self, number: int, line: str) -> GridRow:
        """Read the row that starts at `line`, which was just taken, and may go on over further lines."""
        taken = self.lines.taken
        for reader in self.readers:
            self.lines.give_back()
            try:
                cells = next(reader)
            except csv.Error as error:
                if "unexpected end of data" in str(error) and self._is_cut_off(taken):
                    return GridRow(number, self._split(line), CUT_OFF)
                if '\\"' in taken[-1]:
                    continue
                break
            if self.delimiter == "\t" and len(taken) > 1 and all(map(self._is_unquoted_tsv_row, taken)):
                break  # one text opens a quotation, and a later one closes it
            self.quoted_rows += 1
            text = "".join(taken)
            if f"{self.delimiter} " in self.delimiter + text and standard_row(self.delimiter).fullmatch(text):
                cells = next(csv.reader(taken, delimiter=self.delimiter))  # with the cells' leading spaces
            return GridRow(number, cells)
        self.lines.give_back()
        next(self.lines)
        self.stray_quotes += 1
        return self._row_with_stray_quotes(number, line)

    def _row_with_stray_quotes(self, number: int, line: str) -> GridRow:
        plain = self._split(line)
        if self.quotes_are_optional:
            return GridRow(number, plain)
        if line.count('"') % 2:
            return GridRow(number, plain, NEVER_CLOSED)
        if len(plain) == self.width and not any(map(_QUOTED_CELL.fullmatch, plain)):
            return GridRow(number, plain)
        reader = csv.reader([line.rstrip("\r\n")], delimiter=self.delimiter, skipinitialspace=True)
        return GridRow(number, next(reader))

    def _is_unquoted_tsv_row(self, line: str) -> bool:
        return self.width > 1 and line.count("\t") == self.width - 1 and line[0] != "\t" and '""' not in line

    def _is_cut_off(self, last_lines: list[str]) -> bool:
        """Whether the file's last lines, in which a quote stays open, are one broken row and not whole ones."""
        if not self.width or (self.quotes_are_optional and (self.stray_quotes or not self.quoted_rows)):
            return False
        ends_mid_line = not last_lines[-1].endswith(("\n", "\r"))
        if len(last_lines) == 1 or self.width == 1:
            return ends_mid_line
        later = [line for line in last_lines[1:] if line.strip()]
        whole_rows = sum(len(self._split(line)) >= self.width for line in later)
        return whole_rows < 0.9 * len(later)
