"""Read a regular CSV file a block at a time, several times faster than row by row.

pyarrow's parser is no faster here, once its cells are the Python strings that models read.
"""

import csv
import io
import re
from collections.abc import Iterator
from typing import TextIO

from pipeline.base.columns import Columns
from pipeline.corpus.readers.csv_rows import NO_SEPARATOR, standard_cell, standard_row
from pipeline.corpus.readers.table import BLOCK_CHARACTERS, File, Table
from pipeline.corpus.settings import ReadLimits


def regular_csv_blocks(file: File, table: Table, limits: ReadLimits) -> Iterator[Columns | None]:
    """Yield the same rows as `table.records`, until a block needs more care than the `csv` module takes.

    In a regular block every row is quoted as RFC 4180 says and has all the columns, and none is blank or
    repeats the header. See `Table.regular_blocks`.
    """
    separator = table.facts["separator"] or NO_SEPARATOR
    cell = standard_cell(separator)
    whole_rows = re.compile(rf"(?:{cell}(?:{re.escape(separator)}{cell}){{{len(table.columns) - 1}}}\r?\n)*+")
    header: list[str] = []
    with file.path.open(encoding=table.facts["encoding"], newline="") as stream:
        for number, block in enumerate(_blocks(stream, limits.cell_characters)):
            text: str | None = block
            if number == 0:
                header, text = _below_header(block.removeprefix("\ufeff"), table, separator)
            if text is None or len(text) > limits.cell_characters or not whole_rows.fullmatch(text):
                yield None
                return
            rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))
            if _needs_care(text, rows, header, separator):
                yield None
                return
            if rows:
                yield dict(zip(table.columns, zip(*rows, strict=True), strict=True))


def _blocks(stream: TextIO, max_characters: int) -> Iterator[str]:
    """Whole lines, which end outside a quoted cell unless that takes more than `max_characters`."""
    block = stream.read(BLOCK_CHARACTERS)
    while block:
        pieces = [block, stream.readline(max_characters)]
        quotes = sum(piece.count('"') for piece in pieces)
        length = sum(map(len, pieces))
        while quotes % 2 and length <= max_characters and (line := stream.readline(max_characters)):
            pieces.append(line)
            quotes += line.count('"')
            length += len(line)
        block = stream.read(BLOCK_CHARACTERS)
        # Empty lines at the end of a file are no rows.
        yield "".join(pieces) if block else "".join(pieces).rstrip("\r\n") + "\n"


def _below_header(text: str, table: Table, separator: str) -> tuple[list[str], str | None]:
    """The header's cells, and the text below it. That is None if the rows above the data are not standard."""
    first = table.facts["header"] or 0
    header: list[str] = []
    position = 0
    for number in range(1, table.facts.get("header_end", first) + 1):
        row = standard_row(separator).match(text, position)
        if not row or not row[0]:
            return header, None
        position = row.end()
        if number == first:
            header = [name.strip() for name in next(csv.reader([row[0]], delimiter=separator))]
    return header, text[position:]


def _needs_care(text: str, rows: list[list[str]], header: list[str], separator: str) -> bool:
    """Whether some well-formed row means more than its cells, as `grid_table` and `split_rows` see it."""
    if "\ufeff" in text or "\x1a" in text or not all(rows):
        return True
    suspects = {"", *header[:1]}
    for row in rows:
        if row[0].strip() in suspects:
            cells = [cell.strip() for cell in row]
            if cells == header or not any(cells):
                return True
    # A quoted cell with tabs in it may be several rows of a TSV that has no quoting.
    return separator == "\t" and text.count("\t") > sum(map(len, rows)) - len(rows)
