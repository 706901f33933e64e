"""The request bodies of MLflow's scoring protocol, read as a list of texts.

MLflow's own parser goes through pandas, which turns the texts `007` and `NA` into a number and a gap.
"""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

_KEYS = ("dataframe_split", "dataframe_records", "instances", "inputs")
_EXAMPLE = 'Send a column `text`, such as {"dataframe_records": [{"text": "..."}]}.'


class Refusal(Exception):
    """A request that is answered with an error status."""

    def __init__(self, reason: str, status: int = 400) -> None:
        super().__init__(reason)
        self.status = status


@dataclass
class Texts:
    texts: list[str] = field(default_factory=list)
    missing: set[str] = field(default_factory=set)
    """The model's text columns that some row lacked."""

    def warnings(self) -> list[str]:
        if not self.missing:
            return []
        return [
            f"Some rows lack the text column {' and '.join(sorted(self.missing))}, so answers may be worse."
        ]


def read_texts(body: bytes, content_type: str, columns: list[str], max_rows: int) -> Texts:
    """A text for each row: its `text`, or else the model's text `columns`, joined as in training."""
    readers = {"application/json": _json_rows, "text/csv": _csv_rows}
    reader = readers.get(content_type.partition(";")[0].strip().lower())
    if reader is None:
        raise Refusal(f"The Content-Type must be {' or '.join(readers)}.", 415)
    try:
        rows = list(islice(reader(body.decode("utf-8-sig"), columns), max_rows + 1))
    except (ValueError, RecursionError, csv.Error) as error:
        raise Refusal(f"The body is not valid UTF-8 JSON or CSV ({str(error)[:200]}). {_EXAMPLE}") from None
    if not rows:
        raise Refusal(f"The request has no rows. {_EXAMPLE}")
    if len(rows) > max_rows:
        raise Refusal(f"The request has over {max_rows:,} rows. Send fewer, or raise --max-rows.", 413)
    found = Texts()
    for number, row in enumerate(rows):
        text = _text_of(row, number, columns, found.missing) if isinstance(row, dict) else row
        if not isinstance(text, str):
            raise Refusal(f'The `text` of row {number} is not a string. Send "" for a missing one.')
        found.texts.append(text)
    return found


def _text_of(row: dict[str, Any], number: int, columns: list[str], missing: set[str]) -> Any:
    present = [name for name in columns if name in row]
    if "text" in row and ("text" not in columns or present == ["text"]):
        return row["text"]
    if not present:
        others = f", nor the model's {' or '.join(columns)}" if set(columns) - {"text"} else ""
        raise Refusal(f"Row {number} has no `text`{others}. {_EXAMPLE}")
    missing.update(set(columns) - set(present))
    cells = [row[name] for name in present if row[name] is not None]
    if not all(isinstance(cell, str) for cell in cells):
        raise Refusal(f"In row {number}, {' and '.join(present)} must hold a string or null.")
    return "\n".join(filter(None, cells))


def _json_rows(body: str, columns: list[str]) -> Iterable[Any]:
    request = json.loads(body)
    keys = [key for key in _KEYS if isinstance(request, dict) and key in request]
    if len(keys) != 1:
        raise Refusal(f"The body must be an object with exactly one of {', '.join(_KEYS)}. {_EXAMPLE}")
    rows = request[keys[0]]
    if keys[0] == "dataframe_split":
        if not isinstance(rows, dict) or not isinstance(rows.get("data"), list):
            raise Refusal("`dataframe_split` must be an object with the lists `columns` and `data`.")
        return _named(rows.get("columns", ["text"]), rows["data"], columns)
    if isinstance(rows, dict):
        return _transposed({name: rows[name] for name in ("text", *columns) if name in rows})
    return rows if isinstance(rows, list) else [rows]


def _transposed(table: dict[str, Any]) -> Iterable[dict[str, Any]]:
    """The rows of an object that holds a list for each column, or else is one row."""
    lengths = {len(cells) if isinstance(cells, list) else None for cells in table.values()}
    if lengths <= {None}:
        return [table]
    if len(lengths) > 1:
        raise Refusal("The text columns must be lists of one length.")
    return (dict(zip(table, cells, strict=True)) for cells in zip(*table.values(), strict=True))


def _csv_rows(body: str, columns: list[str]) -> Iterable[dict[str, Any]]:
    csv.field_size_limit(max(csv.field_size_limit(), len(body)))
    rows = (row or [""] for row in csv.reader(io.StringIO(body, newline=""), strict=True))
    return _named(next(rows, []), rows, columns)


def _named(header: Any, rows: Iterable[Any], columns: list[str]) -> Iterator[dict[str, Any]]:
    """Rows that are lists of cells, as objects with the text columns."""
    if not isinstance(header, list):
        raise Refusal("`columns` must be a list of names.")
    places = {name: header.index(name) for name in ("text", *columns) if name in header}
    for row in rows:
        if not isinstance(row, list) or len(row) != len(header):
            raise Refusal(
                "Each row must have a cell for each column. In CSV, quote a text that holds a comma."
            )
        yield {name: row[place] for name, place in places.items()}
