"""Write rows as a table that opens in Korean Excel and in which text stays text."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import date, datetime, time
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

from pipeline.base.errors import MunseoError
from pipeline.base.files import atomic_file

Rows = Iterator[dict[str, Any]]

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_PLAIN_NUMBER = re.compile(r"-\d+(?:\.\d+)?")
_SURROGATE = re.compile("[\ud800-\udfff]")
_EXCEL_ROWS = 1_048_576
EXCEL_COLUMNS = 16_384
EXCEL_CELL = 32_767  # characters
_BATCH = 4096


def write_rows(path: Path, rows: Iterable[dict[str, Any]]) -> int:
    """Write atomically, in the format of the suffix, and return the number of rows."""
    writer = _WRITERS.get(path.suffix.lower())
    if writer is None:
        raise MunseoError(f"Munseo can't write '{path.name}'.", f"End the name with {', '.join(_WRITERS)}.")
    with output_file(path) as draft:
        return writer(draft, iter(rows))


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
    """A CSV cell. An apostrophe goes before text that Excel would run as a formula."""
    text = cell_text(value)
    risky = isinstance(value, str) and _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text)
    return "'" + text if risky else text


def _json(value: Any) -> str:
    try:
        encoded = _ENCODER.encode(value)
    except ValueError:
        encoded = _ENCODER.encode(_finite(value))
    return _SURROGATE.sub("\ufffd", encoded)


def _finite(item: Any) -> Any:
    """With null for NaN and infinity, which JSON lacks."""
    if isinstance(item, dict):
        return {key: _finite(inner) for key, inner in item.items()}
    if isinstance(item, list | tuple):
        return [_finite(inner) for inner in item]
    return None if isinstance(item, float) and not math.isfinite(item) else item


def cell_text(value: Any) -> str:
    """A value as a cell's text: nested data as JSON, and nothing for a missing value."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    return _json(value) if isinstance(value, dict | list) else _SURROGATE.sub("\ufffd", str(value))


_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=cell_text)


def _kind(value: Any) -> str:
    if type(value) in (str, float, bool):
        return type(value).__name__
    if isinstance(value, int) and abs(value) >= 2**53:  # a long id, which a float would round
        return "str"
    if isinstance(value, datetime | time) and value.tzinfo:
        return "str"
    return next((kind.__name__ for kind in _KINDS if isinstance(value, kind)), "str")


_KINDS: tuple[type, ...] = (bool, int, float, datetime, date, time)
_REVIVERS: dict[str, Callable[[str], Any]] = {
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "float": float,
}


def _surveyed(rows: Rows) -> tuple[dict[str, set[str]], Rows]:
    """Every column with its kinds of value, and the rows again. They wait on disk meanwhile, since the
    last row may bring a new column or put text among numbers, and a header or schema comes first."""
    columns: dict[str, set[str]] = {}

    def replay() -> Rows:
        with TemporaryFile("w+", encoding="utf-8") as spool:
            for row in rows:
                cells = {}
                for name, value in row.items():
                    kinds = columns.setdefault(cell_text(name), set())
                    if value is not None and value == value:  # NaN is no value
                        kinds.add(kind := _kind(value))
                        cells[cell_text(name)] = (
                            kind,
                            value if kind in ("bool", "int") else cell_text(value),
                        )
                spool.write(json.dumps(cells, ensure_ascii=False) + "\n")
            spool.seek(0)
            for line in spool:
                stored = json.loads(line).items()
                yield {name: _REVIVERS[k](value) if k in _REVIVERS else value for name, (k, value) in stored}

    again = replay()
    first = list(islice(again, 1))
    return columns, chain(first, again)


def _delimited(separator: str) -> Callable[[Path, Rows], int]:
    def write(path: Path, rows: Rows) -> int:
        columns, rows = _surveyed(rows)
        count = 0
        with path.open("w", encoding="utf-8-sig", newline="") as file:  # Excel needs the mark to see UTF-8
            writer = csv.writer(file, delimiter=separator)
            if columns:
                writer.writerow(map(spreadsheet_text, columns))
            for row in rows:
                writer.writerow([spreadsheet_text(row.get(name)) for name in columns])
                count += 1
        return count

    return write


def _jsonl(path: Path, rows: Rows) -> int:
    count = 0
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for row in rows:
            file.write(_json(row) + "\n")
            count += 1
    return count


def _xlsx(path: Path, rows: Rows) -> int:
    import xlsxwriter

    columns, rows = _surveyed(rows)
    count = 0
    with (
        TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        zipped_in_memory(path) as buffer,
        xlsxwriter.Workbook(buffer, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}) as book,
    ):
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        patterns = {"datetime": "yyyy-mm-dd hh:mm:ss", "date": "yyyy-mm-dd", "time": "hh:mm:ss"}
        styles = {kind: book.add_format({"num_format": pattern}) for kind, pattern in patterns.items()}
        for count, row in enumerate(chain([{name: name for name in columns}], rows)):
            if count >= _EXCEL_ROWS or len(columns) > EXCEL_COLUMNS:
                raise MunseoError(
                    "There are more rows or columns than Excel holds.", "Write .csv or .parquet."
                )
            for place, name in enumerate(columns):
                value = row.get(name, "")
                if not isinstance(value, str) and value not in (math.inf, -math.inf):
                    sheet.write(count, place, value, styles.get(_kind(value)))
                elif len(text := str(value)) > EXCEL_CELL:
                    raise MunseoError(
                        f"'{name}' in row {count} is longer than an Excel cell ({EXCEL_CELL:,} characters).",
                        "Write .csv, .jsonl or .parquet.",
                    )
                elif text.startswith("<r>") and text.endswith(
                    "</r>"
                ):  # xlsxwriter would take it for its own XML
                    sheet.write_rich_string(count, place, text[:1], text[1:2], text[2:])
                elif text:
                    sheet.write_string(count, place, text)
    return count


def _parquet(path: Path, rows: Rows) -> int:
    import pyarrow as pa
    import pyarrow.parquet as pq

    types = {
        "bool": pa.bool_(),
        "int": pa.int64(),
        "float": pa.float64(),
        "float int": pa.float64(),
        "date": pa.date32(),
        "datetime": pa.timestamp("us"),
        "time": pa.time64("us"),
    }
    columns, rows = _surveyed(rows)
    schema = pa.schema(
        {name: types.get(" ".join(sorted(kinds)), pa.string()) for name, kinds in columns.items()}
    )
    texts = [column.name for column in schema if column.type == pa.string()]
    count = 0
    with path.open("wb") as file, pq.ParquetWriter(file, schema) as writer:
        while batch := list(islice(rows, _BATCH)):
            batch = [row | {name: cell_text(row[name]) for name in texts if name in row} for row in batch]
            writer.write_table(pa.Table.from_pylist(batch, schema))
            count += len(batch)
    return count


_WRITERS: dict[str, Callable[[Path, Rows], int]] = {
    ".csv": _delimited(","),
    ".tsv": _delimited("\t"),
    ".xlsx": _xlsx,
    ".jsonl": _jsonl,
    ".parquet": _parquet,
}
