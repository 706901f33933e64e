"""Write rows as a table that opens in Korean Excel and in which text stays text."""

import codecs
import csv
import io
import math
import pickle
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime, time
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

import numpy as np

from pipeline.base.columns import (
    Columns,
    cell_text,
    float_texts,
    is_missing,
    json_lines,
    row_count,
    to_columns,
    utf8,
)
from pipeline.base.errors import MunseoError
from pipeline.base.files import atomic_file

EXCEL_ROWS = 1_048_576
EXCEL_COLUMNS = 16_384
EXCEL_CELL = 32_767  # characters
BATCH_ROWS = 4096
ROW_GROUP_BYTES = 16_000_000
MAX_EXACT_INTEGER = 2**53 - 1
"""A longer id is written as text, since a float would round it."""

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_FORMULA_AFTER_NUL = re.compile(f"\0(?:{_FORMULA.pattern})")
_PLAIN_NUMBER = re.compile(r"-\d+(?:\.\d+)?")
_KINDS: tuple[type, ...] = (bool, int, float, datetime, date, time)

Batches = Iterator[Columns]
Kinds = dict[str, set[type]]
"""The kinds of value that each column holds."""


def write_rows(path: Path, rows: Iterable[dict[str, Any]]) -> int:
    """Write rows atomically, in the format of the suffix, and return their number."""
    waiting = iter(rows)
    batches = iter(lambda: list(islice(waiting, BATCH_ROWS)), [])
    return write_batches(path, map(to_columns, batches))


def write_batches(path: Path, batches: Iterable[Columns]) -> int:
    """`write_rows` for rows in column batches. A later batch may have other columns than the first."""
    writer = _WRITERS.get(path.suffix.lower())
    if writer is None:
        raise MunseoError(f"Munseo can't write '{path.name}'.", f"End the name with {', '.join(_WRITERS)}.")
    rows = 0

    def counted() -> Batches:
        nonlocal rows
        for batch in batches:
            rows += row_count(batch)
            yield {cell_text(name): cells for name, cells in batch.items()}

    with output_file(path) as draft:
        writer(draft, counted())
    return rows


@contextmanager
def output_file(path: Path) -> Iterator[Path]:
    """`atomic_file`, for a path that the user has named."""
    try:
        with atomic_file(path) as draft:
            draft.touch()  # an unwritable place fails now, and not after the work
            yield draft
    except (PermissionError, IsADirectoryError, NotADirectoryError, FileExistsError) as error:
        raise MunseoError(
            f"Could not write {path} ({error.strerror}).", "Close it if it is open, or choose another name."
        ) from None


@contextmanager
def zipped_in_memory(path: Path) -> Iterator[io.BytesIO]:
    """Yield a buffer for a workbook library, and then write it to `path`.

    On a full disk those libraries leave their zip file open, and Python prints a traceback when it is collected.
    """
    buffer = io.BytesIO()
    yield buffer
    path.write_bytes(buffer.getbuffer())


def spreadsheet_text(value: Any) -> str:
    """Return a CSV cell. An apostrophe goes before text that Excel would run as a formula."""
    text = cell_text(value)
    risky = isinstance(value, str) and _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text)
    return "'" + text if risky else text


def _csv_cells(cells: Sequence[Any], separator: str) -> Sequence[str]:
    """`spreadsheet_text` of each cell, quoted as `csv.writer` would. One search shows that most need neither."""
    types = set(map(type, cells))
    if types == {float} and math.isfinite(sum(cells)):
        return float_texts(np.array(cells))
    if types <= {int, bool}:
        return list(map(repr, cells))
    if types != {str}:
        cells = list(map(spreadsheet_text, cells))
    joined = "\0" + "\0".join(cells)
    if types == {str} and _FORMULA_AFTER_NUL.search(joined):
        cells = [spreadsheet_text(cell) if _FORMULA.match(cell) else cell for cell in cells]
    if not any(mark in joined for mark in (separator, '"', "\r", "\n")):
        return cells
    return [
        '"' + cell.replace('"', '""') + '"'
        if '"' in cell or separator in cell or "\n" in cell or "\r" in cell
        else cell
        for cell in cells
    ]


def _csv_lines(batch: Columns, names: list[str], separator: str) -> bytes:
    """The lines that `csv.writer` gives for these columns, in about half its time with the check for formulas.

    pyarrow's writer gives other bytes: it quotes every text, and writes 1.0 as 1 and True as true.
    """
    blank = [""] * row_count(batch)
    columns = [_csv_cells(batch[name], separator) if name in batch else blank for name in names]
    lines = list(map(separator.join, zip(*columns, strict=True)))
    if len(names) == 1:
        lines = [line or '""' for line in lines]  # an empty line would be no row
    return utf8("\r\n".join([*lines, ""]))


def _delimited(path: Path, batches: Batches, separator: str) -> None:
    names: list[str] = []
    header_width = 0
    with path.open("wb") as file:
        for batch in batches:
            names += [name for name in batch if name not in names]
            if not header_width:
                file.write(codecs.BOM_UTF8)  # Excel needs the mark to see UTF-8
                file.write(_csv_lines({name: [name] for name in names}, names, separator))
                header_width = len(names)
            file.write(_csv_lines(batch, names, separator))
    if len(names) > header_width:
        _add_late_columns(path, names, separator)


def _add_late_columns(path: Path, names: list[str], separator: str) -> None:
    """Write the file again with all these columns, of which the last came after its header was written."""
    csv.field_size_limit(2**26)
    with TemporaryFile("w+", encoding="utf-8", newline="", dir=path.parent) as copy:
        with path.open(encoding="utf-8-sig", newline="") as file:
            shutil.copyfileobj(file, copy)
        copy.seek(0)
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file, delimiter=separator)
            writer.writerow(map(spreadsheet_text, names))
            for row in islice(csv.reader(copy, delimiter=separator), 1, None):
                writer.writerow(row + [""] * (len(names) - len(row)))


def _jsonl(path: Path, batches: Batches) -> None:
    with path.open("wb") as file:
        file.writelines(map(json_lines, batches))


def _kind(value: Any) -> type:
    """The type that a value keeps in a workbook or in Parquet. All that has none there is text."""
    if isinstance(value, int) and abs(value) > MAX_EXACT_INTEGER:
        return str
    if isinstance(value, datetime | time) and value.tzinfo:
        return str
    return next((kind for kind in _KINDS if isinstance(value, kind)), str)


def _kinds(cells: Sequence[Any]) -> set[type]:
    types = set(map(type, cells))
    if types in ({str}, {bool}) or (types == {float} and not math.isnan(sum(cells))):
        return types
    if types == {int}:
        return {_kind(min(cells)), _kind(max(cells))}
    return {_kind(cell) for cell in cells if not is_missing(cell)}


@contextmanager
def _surveyed(batches: Batches) -> Iterator[tuple[Kinds, Batches]]:
    """Yield every column's kinds of value, and the batches again.

    The last row may bring a new column, or put text among numbers, but a header or a schema comes first.
    Meanwhile the batches wait in a file that has no name, and that only this process ever reads.
    """
    kinds: Kinds = {}
    with TemporaryFile() as spool:
        count = 0
        for batch in batches:
            for name, cells in batch.items():
                kinds.setdefault(name, set()).update(_kinds(cells))
            pickle.dump(batch, spool)
            count += 1
        spool.seek(0)
        yield kinds, (pickle.load(spool) for _ in range(count))


def _xlsx(path: Path, batches: Batches) -> None:
    import xlsxwriter

    with (
        _surveyed(batches) as (kinds, surveyed),
        TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        zipped_in_memory(path) as buffer,
        xlsxwriter.Workbook(buffer, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}) as book,
    ):
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        patterns = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss"}
        styles = {kind: book.add_format({"num_format": pattern}) for kind, pattern in patterns.items()}
        names = list(kinds)
        for number, row in enumerate(_header_and_rows(names, surveyed)):
            if number >= EXCEL_ROWS or len(names) > EXCEL_COLUMNS:
                raise MunseoError(
                    "There are more rows or columns than Excel holds.", "Write .csv or .parquet."
                )
            for place, value in enumerate(row):
                if is_missing(value):
                    continue
                if (kind := _kind(value)) is not str and value not in (math.inf, -math.inf):
                    sheet.write(number, place, value, styles.get(kind))
                else:
                    _write_text(sheet, number, place, cell_text(value), names[place])


def _header_and_rows(names: list[str], batches: Batches) -> Iterator[Sequence[Any]]:
    yield names
    for batch in batches:
        blank = [None] * row_count(batch)
        yield from zip(*(batch.get(name, blank) for name in names), strict=True)


def _write_text(sheet: Any, number: int, place: int, text: str, column: str) -> None:
    if len(text) > EXCEL_CELL:
        raise MunseoError(
            f"'{column}' in row {number} is longer than an Excel cell ({EXCEL_CELL:,} characters).",
            "Write .csv, .jsonl or .parquet.",
        )
    if text.startswith("<r>") and text.endswith("</r>"):  # xlsxwriter would take it for its own XML
        sheet.write_rich_string(number, place, text[:1], text[1:2], text[2:])
    elif text:
        sheet.write_string(number, place, text)


def _parquet(path: Path, batches: Batches) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with _surveyed(batches) as (kinds, surveyed):
        schema = pa.schema({name: _arrow_type(column_kinds) for name, column_kinds in kinds.items()})
        with path.open("wb") as file, pq.ParquetWriter(file, schema) as writer:
            row_group: list[pa.RecordBatch] = []
            size = 0
            for batch in surveyed:
                blank = [None] * row_count(batch)
                arrays = [_arrow_array(batch.get(field.name, blank), field.type) for field in schema]
                row_group.append(pa.record_batch(arrays, schema=schema))
                size += row_group[-1].nbytes
                if size > ROW_GROUP_BYTES:
                    writer.write_table(pa.Table.from_batches(row_group))
                    row_group, size = [], 0
            if row_group:
                writer.write_table(pa.Table.from_batches(row_group))


def _arrow_type(kinds: set[type]) -> Any:
    import pyarrow as pa

    types = {
        (bool,): pa.bool_(),
        (int,): pa.int64(),
        (float,): pa.float64(),
        (float, int): pa.float64(),
        (date,): pa.date32(),
        (datetime,): pa.timestamp("us"),
        (time,): pa.time64("us"),
    }
    return next((arrow for python, arrow in types.items() if set(python) == kinds), pa.string())


def _arrow_array(cells: Sequence[Any], arrow_type: Any) -> Any:
    import pyarrow as pa

    types = set(map(type, cells))
    is_text = arrow_type == pa.string()
    if types == {str} or (not is_text and types <= {bool, int, float}):
        with suppress(UnicodeEncodeError):  # a lone surrogate, which `cell_text` replaces below
            return pa.array(cells, arrow_type, from_pandas=True)  # NaN is null
    values = [None if is_missing(cell) else cell_text(cell) if is_text else cell for cell in cells]
    return pa.array(values, arrow_type)


_WRITERS: dict[str, Callable[[Path, Batches], None]] = {
    ".csv": partial(_delimited, separator=","),
    ".tsv": partial(_delimited, separator="\t"),
    ".xlsx": _xlsx,
    ".jsonl": _jsonl,
    ".parquet": _parquet,
}
