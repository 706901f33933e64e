"""Rows in column batches. Work that is done a column at a time runs in C, and not once for each cell."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import chain
from json.encoder import encode_basestring
from typing import Any

import numpy as np
import orjson

Columns = dict[str, Sequence[Any]]
"""The cells of some rows by column. All columns are equally long."""

_SURROGATE = re.compile("[\ud800-\udfff]")


class Absent(Enum):
    """The cell of a row that lacks the column. JSON leaves its key out, where None would be null."""

    CELL = "absent"


ABSENT = Absent.CELL


class JsonColumn(list[str]):
    """A column whose cells are already written as JSON."""


@dataclass(frozen=True)
class RowBatch:
    """Consecutive rows of one of the user's tables."""

    texts: Sequence[str]
    """As typed, with several text columns joined; empty where there is none to use."""
    columns: Columns
    """The user's own columns."""
    numbers: Sequence[int] = ()
    """Where the user finds each row in a sheet. Given only for rows that were read one by one, as a sheet's are."""
    problems: Sequence[str] = ()
    """Why each row could not be read, or "". Empty if all could."""
    table: str = ""
    """The table's name."""

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, rows: slice) -> "RowBatch":
        columns = {name: cells[rows] for name, cells in self.columns.items()}
        return RowBatch(self.texts[rows], columns, self.numbers[rows], self.problems[rows], self.table)

    def split(self, max_rows: int) -> Iterator["RowBatch"]:
        """Yield the rows in batches of at most this size."""
        for start in range(0, len(self), max_rows):
            yield self if len(self) <= max_rows else self[start : start + max_rows]


def to_columns(rows: Sequence[Mapping[str, Any]]) -> Columns:
    """Transpose rows. The columns are in the order in which they first occur."""
    names = dict.fromkeys(chain.from_iterable(rows))
    return {name: [row.get(name, ABSENT) for row in rows] for name in names}


def to_rows(columns: Columns) -> Iterator[dict[str, Any]]:
    """Undo `to_columns`."""
    for cells in zip(*columns.values(), strict=True):
        yield {name: cell for name, cell in zip(columns, cells, strict=True) if cell is not ABSENT}


def row_count(columns: Columns) -> int:
    """The length of the columns."""
    return len(next(iter(columns.values()), ()))


def json_lines(columns: Columns) -> bytes:
    """Return a line with a JSON object for each row, as `json.dumps` writes it but in about half its time."""
    keys = [f"{encode_basestring(cell_text(name))}: " for name in columns]
    rows = zip(*map(_json_cells, columns.values()), strict=True)
    if any(ABSENT in cells for cells in columns.values()):
        members = ([key + cell for key, cell in zip(keys, row, strict=True) if cell] for row in rows)
        lines = ["{" + ", ".join(row) + "}\n" for row in members]
    else:
        pattern = "{" + ", ".join(key.replace("%", "%%") + "%s" for key in keys) + "}\n"
        lines = [pattern % row for row in rows]
    return utf8("".join(lines))


def _json_cells(cells: Sequence[Any]) -> Sequence[str]:
    """Each cell as JSON, or "" if it is absent."""
    if isinstance(cells, JsonColumn):
        return cells
    types = set(map(type, cells))
    if types == {str}:
        return list(map(encode_basestring, cells))
    if types == {float} and math.isfinite(sum(cells)):
        return float_texts(np.array(cells))
    if types == {int}:
        return list(map(repr, cells))
    if types == {bool}:
        return ["true" if cell else "false" for cell in cells]
    return ["" if cell is ABSENT else _json(cell) for cell in cells]


def float_texts(values: np.ndarray) -> list[str]:
    """Return `repr` of each finite float. orjson finds the same digits several times faster."""
    numbers = values.ravel().tolist()
    texts = orjson.dumps(numbers)[1:-1].decode().split(",") if numbers else []
    sizes = np.abs(values.ravel())
    for place in np.flatnonzero((sizes < 1e-4) | (sizes >= 1e16)).tolist():  # it writes exponents differently
        texts[place] = repr(numbers[place])
    return texts


def utf8(text: str) -> bytes:
    """Encode text, with U+FFFD for each lone surrogate, which JSON can escape but UTF-8 can't hold."""
    try:
        return text.encode()
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text).encode()


def cell_text(value: Any) -> str:
    """Return a value as a cell's text: nested data as JSON, and nothing for a missing value."""
    if is_missing(value):
        return ""
    return _SURROGATE.sub("\ufffd", _json(value) if isinstance(value, dict | list) else str(value))


def is_missing(value: Any) -> bool:
    """Whether a cell is absent, None or NaN."""
    return value is None or value is ABSENT or (isinstance(value, float) and math.isnan(value))


_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=cell_text)


def _json(value: Any) -> str:
    if type(value) is str:
        return encode_basestring(value)
    try:
        return _ENCODER.encode(value)
    except ValueError:
        return _ENCODER.encode(_finite(value))


def _finite(item: Any) -> Any:
    """With null for NaN and infinity, which JSON lacks."""
    if isinstance(item, dict):
        return {key: _finite(inner) for key, inner in item.items()}
    if isinstance(item, list | tuple):
        return [_finite(inner) for inner in item]
    return None if isinstance(item, float) and not math.isfinite(item) else item
