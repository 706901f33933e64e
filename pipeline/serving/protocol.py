"""The request bodies of MLflow's scoring protocol, read as a list of texts.

MLflow's own parser goes through pandas, which turns the texts `007` and `NA` into a number and a gap.
"""

import csv
import io
import json
from typing import Any

_KEYS = ("dataframe_split", "dataframe_records", "instances", "inputs")
_EXAMPLE = 'Send a column `text`, such as {"dataframe_records": [{"text": "..."}]}.'


class BadRequest(Exception):
    def __init__(self, reason: str, status: int = 400) -> None:
        super().__init__(reason)
        self.status = status


def read_texts(body: bytes, content_type: str) -> list[str]:
    readers = {"application/json": _from_json, "text/csv": _from_csv}
    reader = readers.get(content_type.partition(";")[0].strip().lower())
    if reader is None:
        raise BadRequest(f"The Content-Type must be {' or '.join(readers)}.", 415)
    try:
        texts = reader(body.decode("utf-8-sig"))
    except (ValueError, RecursionError, csv.Error) as error:
        raise BadRequest(
            f"The body is not valid UTF-8 JSON or CSV ({str(error)[:200]}). {_EXAMPLE}"
        ) from None
    except (KeyError, IndexError, TypeError, AttributeError):
        raise BadRequest(f"Some row has no `text`. {_EXAMPLE}") from None
    if not isinstance(texts, list) or not texts:
        raise BadRequest(f"The request has no rows. {_EXAMPLE}")
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise BadRequest(f'The `text` of row {row} is not a string. Send "" for a missing one.')
    return texts


def _from_json(body: str) -> Any:
    request = json.loads(body)
    keys = [key for key in _KEYS if isinstance(request, dict) and key in request]
    if len(keys) != 1:
        raise BadRequest(f"The body must be an object with exactly one of {', '.join(_KEYS)}. {_EXAMPLE}")
    rows = request[keys[0]]
    if keys[0] == "dataframe_split":
        columns = rows.get("columns", ["text"])
        if not all(isinstance(row, list) and len(row) == len(columns) for row in rows["data"]):
            raise BadRequest("Each row of `data` must be a list with a value for each of `columns`.")
        rows = [dict(zip(columns, row, strict=True)) for row in rows["data"]]
    if isinstance(rows, dict):
        rows = rows["text"]
    if not isinstance(rows, list):
        return [rows]
    return [row["text"] if isinstance(row, dict) else row for row in rows]


def _from_csv(body: str) -> list[str]:
    csv.field_size_limit(max(csv.field_size_limit(), len(body)))
    columns, *rows = (row or [""] for row in csv.reader(io.StringIO(body, newline=""), strict=True))
    if any(len(row) != len(columns) for row in rows):
        raise BadRequest("Each row must have a cell for each column. Quote a text that holds a comma.")
    return [dict(zip(columns, row, strict=True))["text"] for row in rows]
