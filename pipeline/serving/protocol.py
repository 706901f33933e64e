"""The request bodies of MLflow's scoring protocol, read as a list of queries.

MLflow's own parser goes through pandas, which turns the texts `007` and `NA` into a number and a gap.
"""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

RowId = str | int | float
MAX_ID_CHARACTERS = 200

_KEYS = ("dataframe_split", "dataframe_records", "instances", "inputs")
_EXAMPLE = 'Send a column `text`, such as {"dataframe_records": [{"text": "..."}]}.'


class Refusal(Exception):
    """A request that is answered with an error status."""

    def __init__(self, reason: str, status: int = 400) -> None:
        super().__init__(reason)
        self.status = status


@dataclass(slots=True)
class Query:
    """One row of a request."""

    text: str
    id: RowId | None = None
    top: int | None = None
    """How many of the best classes to give scores for. None for all."""
    has_our_id: bool = False
    """Whether the server gave it its id."""

    def __len__(self) -> int:
        """The scheduler shares out work by length."""
        return len(self.text)


@dataclass
class Invocation:
    queries: list[Query] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def is_id(value: Any) -> bool:
    """Whether a cell can serve as an id: a short string, or a finite number."""
    if isinstance(value, float):
        return math.isfinite(value)
    return type(value) in (str, int) and 0 < len(str(value)) <= MAX_ID_CHARACTERS


def read_invocation(
    body: bytes, content_type: str, url_parameters: Mapping[str, str], columns: list[str], max_rows: int
) -> Invocation:
    """Read each row's `id`, and its `text` or else the model's text `columns`, joined as in training."""
    rows, parameters = _parse(body, content_type, ["text", "id", *columns], max_rows + 1)
    if not rows:
        raise Refusal(f"The request has no rows. {_EXAMPLE}")
    if len(rows) > max_rows:
        raise Refusal(f"The request has over {max_rows:,} rows. Send fewer, or raise --max-rows.", 413)
    parameters = {**url_parameters, **parameters}
    top = _top(parameters.pop("top", None))

    found = Invocation()
    missing_columns: set[str] = set()
    bad_ids = []
    for number, row in enumerate(rows):
        text, id_ = row, None
        if isinstance(row, dict):
            text, id_ = _text_of(row, number, columns, missing_columns), row.get("id")
        if not isinstance(text, str):
            raise Refusal(f'The `text` of row {number} is not a string. Send "" for a missing one.')
        if id_ is not None and not is_id(id_):
            if id_ != "":
                bad_ids.append(number)
            id_ = None
        found.queries.append(Query(text, id_, top))

    if missing_columns:
        names = " and ".join(sorted(missing_columns))
        found.warnings.append(f"Some rows lack the text column {names}, so answers may be worse.")
    if bad_ids:
        found.warnings.append(
            f"The `id` of {len(bad_ids):,} of the rows is ignored (first: row {bad_ids[0]}). "
            f"An id is a number, or a string of at most {MAX_ID_CHARACTERS} characters."
        )
    if parameters:
        names = ", ".join(repr(name[:50]) for name in islice(parameters, 5))
        found.warnings.append(f"Unknown parameters are ignored: {names}. The only one is `top`.")
    return found


def _parse(body: bytes, content_type: str, names: list[str], limit: int) -> tuple[list[Any], dict[str, Any]]:
    """Up to `limit` rows, with at least the columns `names` that they have, and the body's parameters."""
    if content_type not in ("application/json", "text/csv"):
        raise Refusal("The Content-Type must be application/json or text/csv.", 415)
    try:
        decoded = body.decode("utf-8-sig")
        if content_type == "text/csv":
            return list(islice(_csv_rows(decoded, names), limit)), {}
        request = json.loads(decoded)
        return list(islice(_json_rows(request, names), limit)), _parameters(request)
    except (ValueError, RecursionError, csv.Error) as error:
        raise Refusal(f"The body is not valid UTF-8 JSON or CSV ({str(error)[:200]}). {_EXAMPLE}") from None


def _parameters(request: dict[str, Any]) -> dict[str, Any]:
    """MLflow puts them under `params`. They may stand beside the rows too."""
    beside = {name: value for name, value in request.items() if name not in (*_KEYS, "params")}
    params = request.get("params") or {}
    if not isinstance(params, dict):
        raise Refusal('`params` must be an object, such as {"top": 3}.')
    return beside | params


def _top(given: Any) -> int | None:
    if given is None:
        return None
    if not re.fullmatch(r"[1-9][0-9]{0,8}", str(given)):
        raise Refusal("`top` must be a whole number, from 1.")
    return int(given)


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


def _json_rows(request: Any, names: list[str]) -> Iterable[Any]:
    keys = [key for key in _KEYS if isinstance(request, dict) and key in request]
    if len(keys) != 1:
        raise Refusal(f"The body must be an object with exactly one of {', '.join(_KEYS)}. {_EXAMPLE}")
    rows = request[keys[0]]
    if keys[0] == "dataframe_split":
        if not isinstance(rows, dict) or not isinstance(rows.get("data"), list):
            raise Refusal("`dataframe_split` must be an object with the lists `columns` and `data`.")
        return _named(rows.get("columns", ["text"]), rows["data"], names)
    if isinstance(rows, dict):
        return _transposed({name: rows[name] for name in names if name in rows})
    return rows if isinstance(rows, list) else [rows]


def _transposed(table: dict[str, Any]) -> Iterable[dict[str, Any]]:
    """The rows of an object that holds a list for each column, or else is one row."""
    shapes = {name: len(cells) if isinstance(cells, list) else None for name, cells in table.items()}
    lengths = {length for name, length in shapes.items() if name != "id"}
    if lengths <= {None}:
        return [table]
    if len(lengths) > 1:
        raise Refusal("The text columns must be lists of one length.")
    if "id" in table and shapes["id"] not in lengths:
        table["id"] = [[]] * (lengths.pop() or 0)  # no id for any row, which draws the warning
    return (dict(zip(table, cells, strict=True)) for cells in zip(*table.values(), strict=True))


def _csv_rows(body: str, names: list[str]) -> Iterable[dict[str, Any]]:
    csv.field_size_limit(max(csv.field_size_limit(), len(body)))
    rows = (row or [""] for row in csv.reader(io.StringIO(body, newline=""), strict=True))
    return _named(next(rows, []), rows, names)


def _named(header: Any, rows: Iterable[Any], names: list[str]) -> Iterator[dict[str, Any]]:
    """Rows that are lists of cells, as objects with the columns `names`."""
    if not isinstance(header, list):
        raise Refusal("`columns` must be a list of names.")
    places = {name: header.index(name) for name in names if name in header}
    for row in rows:
        if not isinstance(row, list) or len(row) != len(header):
            raise Refusal(
                "Each row must have a cell for each column. In CSV, quote a text that holds a comma."
            )
        yield {name: row[place] for name, place in places.items()}
