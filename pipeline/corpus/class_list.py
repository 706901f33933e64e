"""A list of classes, each with an optional description: from params.yaml, or from a file."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pipeline.base.encoding import decode
from pipeline.base.errors import MunseoError
from pipeline.corpus.names import usual_levels
from pipeline.corpus.values import as_name, as_text, fold
from pipeline.text.tree import join_path

_NAME_HEADERS = {"name", "class", "classname", "label", "category", "intent", "topic"}
_NAME_HEADERS |= {"이름", "분류", "분류명", "클래스", "레이블", "라벨", "유형", "문의유형", "카테고리"}
_DESCRIPTION_HEADERS = {"description", "definition", "설명", "정의"}
_BEFORE_DESCRIPTION = re.compile(r"\t|:\s|:$|：")


def parse_classes(given: Any) -> dict[str, str]:
    """The description of each class by its name, from a list of names or a mapping. Raises ValueError."""
    if given is None:
        return {}
    if not isinstance(given, list | dict):
        raise ValueError(
            "write a list of names, or {name: description}. `munseo init --classes` reads a file."
        )
    if isinstance(given, dict) and len({isinstance(name, str) for name in given}) > 1:
        raise ValueError("DVC needs the names to be all text or all numbers. Write numbers in quotes.")
    pairs: list[tuple[Any, Any]] = []
    for item in given if isinstance(given, list) else [given]:
        pairs += item.items() if isinstance(item, dict) else [(item, None)]
    if any(isinstance(value, list | dict) for pair in pairs for value in pair):
        raise ValueError("a class is a name with one description. Write {name: description}.")
    return _by_name(pairs)


def read_class_file(path: Path, levels: Sequence[str] = ()) -> dict[str, str]:
    """Read the file that `munseo init --classes` names.

    Args:
        path: A table with names in its first column and descriptions in its second; YAML or JSON as
            `parse_classes` takes it; or text with `name` or `name: description` on each line.
        levels: A table's columns that make each name a path. Usual ones, such as 대분류 and 소분류, need no naming.

    Returns:
        The description of each class by its name, in the file's order. It is empty for a class with none.
    """
    from ruamel.yaml import YAML, YAMLError

    from pipeline.corpus.readers.formats import TABLE_SUFFIXES

    suffix = path.suffix.lower()
    try:
        if suffix in (".yaml", ".yml", ".json"):
            classes = parse_classes(YAML(typ="safe").load(decode(path.read_bytes(), str(path))))
        else:
            classes = _by_name(_table_rows(path, levels) if suffix in TABLE_SUFFIXES else _text_lines(path))
    except (ValueError, YAMLError) as error:
        raise MunseoError(f"{path} is no list of classes: {error}", "Correct the file.") from None
    if len(classes) < 2:
        raise MunseoError(
            f"{path} names {len(classes)} of the two or more classes that a model needs.",
            "Write one on each line, as `name` or `name: description`.",
        )
    return classes


def _text_lines(path: Path) -> list[tuple[str, str]]:
    lines = decode(path.read_bytes(), str(path)).splitlines()
    split = (_BEFORE_DESCRIPTION.split(line.strip(), maxsplit=1) for line in lines)
    return [(name, "".join(description)) for name, *description in split]


def _table_rows(path: Path, levels: Sequence[str]) -> list[tuple[str, str]]:
    """Each row's name and description. The rows down to a header, if there is one, are left out."""
    from pipeline.corpus.readers.layout import source_tables
    from pipeline.corpus.settings import ReadSettings

    rows = []
    for table, _ in source_tables(path, ReadSettings(header=0)):
        for record in table.records:
            if record.problem:
                raise ValueError(f"row {record.number} can't be read ({record.problem}).")
            rows.append([as_text(record.cells.get(column)).strip() for column in table.columns] + [""])
    name, description = 0, 1
    for number, cells in enumerate(rows):
        names = [column for column, cell in enumerate(cells) if fold(cell) in _NAME_HEADERS]
        descriptions = [column for column, cell in enumerate(cells) if fold(cell) in _DESCRIPTION_HEADERS]
        if len(level_columns := _level_columns(cells, levels)) > 1:
            return list(
                _path_rows(rows[number + 1 :], level_columns, descriptions[0] if descriptions else -1)
            )
        if descriptions or (names and number == 0):
            description = descriptions[0] if descriptions else names[0] + 1
            name = names[0] if names else max(description - 1, 0)
            rows = rows[number + 1 :]
            break
    return [(cells[name], cells[description]) for cells in rows]


def _level_columns(header: list[str], levels: Sequence[str]) -> list[int]:
    """The positions of a header's levels, from the top level down."""
    names = list(map(fold, header))
    named = [names.index(fold(level)) for level in levels if fold(level) in names]
    return named or [header.index(column) for column in usual_levels(header)]


def _path_rows(rows: list[list[str]], columns: list[int], description: int) -> Iterator[tuple[str, str]]:
    """Each row's joined path and description. A parent need be written only beside its first child."""
    path: list[str] = []
    for cells in rows:
        names = [as_name(cells[column]) for column in columns]
        if any(names):
            first = next(depth for depth, name in enumerate(names) if name)
            path = path[:first] + names[first:]
            yield join_path(filter(None, path)), cells[description]


def _by_name(pairs: Iterable[tuple[Any, Any]]) -> dict[str, str]:
    classes: dict[str, str] = {}
    for typed_name, typed_description in pairs:
        name = as_name(as_text(typed_name))
        description = as_name(as_text(typed_description))
        if name in classes:
            raise ValueError(f"'{name}' is listed twice. List it once.")
        if description and not name:
            raise ValueError(f"the description '{description[:40]}' has no name.")
        if name and not name.startswith("```"):  # a list that was copied from a chat keeps its fences
            classes[name] = description
    return classes
