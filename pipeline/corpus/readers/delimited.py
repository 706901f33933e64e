"""CSV and TSV files."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain

from pipeline.corpus.readers.csv_rows import CUT_OFF, split_rows
from pipeline.corpus.readers.grid import GridRow, grid_table
from pipeline.corpus.readers.regular_csv import regular_csv_blocks
from pipeline.corpus.readers.separator import find_separator, sample_lines, weigh
from pipeline.corpus.readers.table import File, Table, over_limit
from pipeline.corpus.readers.text_file import count_lines, cut_off, read_lines
from pipeline.corpus.settings import NONE, ReadSettings

_DECLARATION = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_ZHANG_ROW = re.compile(r'"\d{1,2}",".*"\s*')


def read_delimited(file: File, settings: ReadSettings, encoding: str) -> Iterator[Table]:
    """Yield the table of a CSV or TSV file, whose separator is given, declared in it or found."""
    lines = read_lines(file, encoding, settings.limits)
    top = sample_lines(lines)
    asked = settings.named_columns()
    separator = settings.separator
    if top and (declared := _DECLARATION.fullmatch(top[0])):
        separator = separator or declared[1]
        top[0] = "\n"
    if separator == NONE:
        separator = None
    elif not separator:
        separator = "\t" if settings.format == "tsv" else find_separator(top, asked)
    width = weigh(top, separator, asked).width if separator else 1
    rows = split_rows(chain(top, lines), separator, width)
    has_escapes = bool(top) and all(map(_ZHANG_ROW.fullmatch, top))
    if has_escapes:
        rows = (row._replace(cells=[_unescape(cell) for cell in row.cells]) for row in rows)
    facts = {"format": "tsv" if separator == "\t" else "csv", "encoding": encoding, "separator": separator}
    table = grid_table(file.name, _checked(rows, file, settings), settings, facts)
    table.count_lines = partial(count_lines, file)
    if not has_escapes:
        table.regular_blocks = partial(regular_csv_blocks, file, table, settings.limits)
    yield table


def _unescape(cell: str) -> str:
    """The CSVs of Zhang et al. (2015) write a line break as `\\n`."""
    return cell.replace("\\n", "\n").replace('\\"', '"')


def _checked(rows: Iterator[GridRow], file: File, settings: ReadSettings) -> Iterator[GridRow]:
    for row in rows:
        if row.problem == CUT_OFF:
            raise cut_off(file, f"a quoted cell of row {row.number}")
        if max(map(len, row.cells), default=0) > settings.limits.cell_characters:
            raise over_limit(f"A cell in {file.name}, row {row.number},", "cell_characters", settings.limits)
        yield row
