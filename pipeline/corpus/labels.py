"""A row's labels, however they are stored: names, lists, 0/1 columns or vectors, or class numbers."""

import ast
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import product
from typing import Any

from pipeline.base.errors import suggest
from pipeline.base.messages import list_some, message
from pipeline.corpus.readers.table import Record, Table
from pipeline.corpus.values import as_name, as_text
from pipeline.text.tree import PATH_SEPARATOR, join_path, typed_path

SEVERAL_LABELS = "several labels"
NOT_A_FLAG = "label is neither 0 nor 1"
NO_TOP_LEVEL = "top level is empty"

_YES = {"1", "true", "yes", "y", "o", "v", "✓", "○", "예"}
_NO = {"0", "false", "no", "n", "", "-", "아니오", "아니요"}
_NUMPY_LIST = re.compile(r"\[\s*(?:(?:'[^']*'|-?\d+\.?\d*)\s+)+(?:'[^']*'|-?\d+\.?\d*)\s*\]")
_LONGEST_LIST = 100_000


class LabelReader:
    """Reads the labels of one table, having seen from its first rows how they are stored."""

    problem = NOT_A_FLAG
    """Why a row is rejected if its labels can't be read."""

    def __init__(self, table: Table, columns: list[str], sample: list[Record], separator: str | None) -> None:
        self.columns = columns
        self.separator = separator
        self.class_names = _class_names(table)
        rows = [record.cells for record in sample if not record.problem]
        self.flags = _flag_meanings([_flag(cells, column) for cells in rows for column in columns])
        self.flag_columns = len(columns) > 1 and bool(self.flags)
        self.vector_length = 0
        if len(columns) == 1:
            self.vector_length = _vector_length([names for cells in rows if (names := self._names(cells))])
        if self.vector_length:
            table.warnings.append(
                message(
                    "label_vectors",
                    "In {table}, '{column}' holds vectors of 0 and 1, so each label is named by its "
                    "position, from 0. `rename` can give them names.",
                    table=table.name,
                    column=columns[0],
                )
            )

    def __call__(self, cells: dict[str, Any]) -> list[str] | None:
        """The row's labels, or None if a 0/1 column or vector holds something else."""
        if self.flag_columns:
            flags = [self.flags.get(_flag(cells, column)) for column in self.columns]
            return None if None in flags else [c for c, flag in zip(self.columns, flags, strict=True) if flag]
        names = self._names(cells)
        if self.vector_length and names:
            if len(names) != self.vector_length or not set(names) <= {"0", "1"}:
                return None
            return [str(position) for position, name in enumerate(names) if name == "1"]
        return names

    def _names(self, cells: dict[str, Any]) -> list[str]:
        return [
            name
            for column in self.columns
            for name in _names(cells, column, self.separator, self.class_names)
        ]


class PathReader:
    """Reads a label that is a path in a tree, from a column for each level. A single column holds whole paths."""

    problem = NO_TOP_LEVEL

    def __init__(self, table: Table, columns: list[str]) -> None:
        self.columns = columns
        self.class_names = _class_names(table)

    def __call__(self, cells: dict[str, Any]) -> list[str] | None:
        """The row's joined path, or several if a cell is a list. None if only lower levels are filled."""
        levels = [_names(cells, column, None, self.class_names) for column in self.columns]
        if not levels or not levels[0]:
            return None if any(levels) else []
        if len(levels) == 1:
            return [join_path(typed_path(name)) for name in levels[0]]
        paths = product(*filter(None, levels))
        # Within one level's name, the separator loses its spaces, so that it divides nothing.
        return [
            join_path(name.replace(PATH_SEPARATOR, PATH_SEPARATOR.strip()) for name in path) for path in paths
        ]


def _class_names(table: Table) -> dict[str, dict[str, str]]:
    """For each column that holds class numbers, the name of each number."""
    return {
        column: {"-1": "", **{str(number): as_name(name) for number, name in enumerate(names)}}
        for column, names in table.class_names.items()
    }


def _names(
    cells: dict[str, Any], column: str, separator: str | None, class_names: dict[str, dict[str, str]]
) -> list[str]:
    numbered = class_names.get(column, {})
    return list(
        filter(None, (numbered.get(name, name) for name in label_names(cells.get(column), separator)))
    )


def label_names(cell: Any, separator: str | None) -> list[str]:
    """The names in one cell, which may be a list, a list written out as text, or names with separators."""
    if isinstance(cell, str):
        return list(_names_in_text(cell, separator))
    return [name for item in _leaves(cell) for name in _split(as_text(item), separator)]


@lru_cache(maxsize=4096)
def _names_in_text(text: str, separator: str | None) -> tuple[str, ...]:
    items = _parse_list(text.strip())
    if items is not None:
        names = [name for item in _leaves(items) for name in _split(as_text(item), separator)]
        # `[0, 10]` may well be the name of a range, unless several labels are expected.
        if (
            separator
            or not names
            or re.search("['\"]", text)
            or (len(names) > 2 and set(names) == {"0", "1"})
        ):
            return tuple(names)
    return tuple(_split(text, separator))


def _split(text: str, separator: str | None) -> list[str]:
    return [name for part in (text.split(separator) if separator else [text]) if (name := as_name(part))]


def _parse_list(text: str) -> Any:
    """The collection that JSON, Python or NumPy wrote as `text`, or None if it is none."""
    if text[:1] + text[-1:] not in ("[]", "{}", "()") or len(text) > _LONGEST_LIST:
        return None
    if _NUMPY_LIST.fullmatch(text):
        text = "[" + ",".join(re.findall(r"'[^']*'|[-\d.]+", text)) + "]"
    for parse in (json.loads, ast.literal_eval):
        try:
            value = parse(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        return value if isinstance(value, list | tuple | set | dict) else None
    return None


def _leaves(value: Any) -> Iterator[Any]:
    """The items of nested lists, and of an object that only wraps one, as `{"choices": [...]}` does."""
    if isinstance(value, dict) and [type(inner) for inner in value.values()] == [list]:
        yield from _leaves(*value.values())
    elif isinstance(value, list | tuple | set):
        for item in value:
            yield from _leaves(item)
    else:
        yield value


def _flag(cells: dict[str, Any], column: str) -> str:
    text = as_text(cells.get(column)).strip().lower()
    try:
        return as_text(float(text))  # 1.0 and 1E+00 are 1, and NaN is an empty cell
    except ValueError:
        return text


def _flag_meanings(values: list[str]) -> dict[str, bool]:
    """What each mark in 0/1 columns means; empty if the values are names instead."""
    meanings = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)
    meanings["x"] = {"o", "○"}.isdisjoint(values)  # a tick, except in the Korean O and X
    filled = [value for value in values if value]
    return meanings if sum(value in meanings for value in filled) >= 0.9 * len(filled) else {}


def _vector_length(rows: list[list[str]]) -> int:
    """The length of the 0/1 vectors that these lists are, or 0 if they are lists of labels."""
    lengths = Counter(len(names) for names in rows if set(names) <= {"0", "1"})
    length, count = lengths.most_common(1)[0] if lengths else (0, 0)
    return length if length > 1 and count >= 0.9 * len(rows) else 0


class Renamer:
    """Applies a data set's `rename`, and remembers which labels it has met."""

    def __init__(self, rename: dict[str, str | None], met: Iterable[str] = ()) -> None:
        self.rename = rename
        self.met = set(met)

    def __call__(self, names: list[str]) -> list[str]:
        """The labels under their new names, each once, without those that are dropped."""
        if self.rename:
            self.met.update(names)
        return list(dict.fromkeys(new for name in names if (new := self.rename.get(name, name))))

    def warnings(self) -> list[str]:
        """One that lists the old names that no row had, with a suggestion for the first."""
        unused = [name for name in self.rename if name not in self.met]
        if not unused:
            return []
        return [
            message(
                "unused_rename",
                "`rename` names {names}, which is no label in the data. {suggestion}",
                names=list_some([f"'{name}'" for name in unused], 10),
                suggestion=suggest(unused[0], sorted(self.met)[:50]),
            )
        ]
