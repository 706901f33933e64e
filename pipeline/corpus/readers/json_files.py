"""JSON Lines, JSON files that hold rows, and JSON files that each hold one document."""

import json
from collections.abc import Iterator
from itertools import count
from typing import Any, TextIO

from pipeline.base.columns import Columns, to_columns
from pipeline.base.errors import MunseoError
from pipeline.corpus.names import is_body_name
from pipeline.corpus.readers.fields import Gathered, field_table, flatten
from pipeline.corpus.readers.table import File, Record, Table
from pipeline.corpus.readers.text_file import count_lines, find_encoding, line_blocks, read_lines
from pipeline.corpus.settings import ReadSettings, as_list
from pipeline.corpus.values import as_text, fold, part_named

FOLDER = "folder"
"""The column that holds the class folder of a document's file."""

_DECODER = json.JSONDecoder(strict=False)
_FILES_SAMPLED = 20
_LARGEST_DOCUMENT_BYTES = 4_000_000


def read_jsonl(file: File, settings: ReadSettings, encoding: str) -> Iterator[Table]:
    """A record from each line. A line that is not JSON is a record with a problem."""

    def records() -> Iterator[Record]:
        for number, line in enumerate(read_lines(file, encoding, settings.limits), 1):
            if line.strip():
                try:
                    yield _record(number, _DECODER.decode(line.rstrip().removesuffix(",")))
                except (ValueError, RecursionError):
                    yield Record(number, {"text": line.rstrip("\r\n")}, "not valid JSON")

    table = field_table(file.name, records, settings, {"format": "jsonl", "encoding": encoding})
    table.count_lines = lambda: count_lines(file)
    table.regular_blocks = lambda: map(_objects_as_columns, line_blocks(file, encoding, settings.limits))
    yield table


def _objects_as_columns(lines: list[str] | None) -> Columns | None:
    """None unless each line is blank or one JSON object."""
    try:
        values = [_DECODER.decode(line) for line in lines or () if line.strip()]
    except (ValueError, RecursionError):
        return None
    return to_columns(values) if set(map(type, values)) == {dict} else None


def read_json(file: File, settings: ReadSettings, encoding: str) -> Iterator[Table]:
    """A list of objects, which is streamed; or an object that holds the rows, which is read whole."""
    import ijson

    def streamed() -> Iterator[Any]:
        with file.path.open(encoding=encoding) as stream:
            prefix = "item" if stream.read(4096).lstrip("\ufeff \t\r\n").startswith("[") else ""
            stream.seek(0)
            for value in ijson.items(_Utf8(stream), prefix, use_float=True, multiple_values=True):
                yield from [value] if prefix else _rows_in(value, file, settings)

    def values() -> Iterator[Any]:
        done = 0
        try:
            for value in streamed():
                yield value
                done += 1
        except (ijson.JSONError, UnicodeError, RecursionError):
            # The standard parser takes the NaN that Python writes, and says where a real fault is.
            yield from _rows_in(_load(file, encoding), file, settings)[done:]

    facts = {"format": "json", "encoding": encoding}
    yield field_table(file.name, lambda: map(_record, count(1), values()), settings, facts)


def hold_a_document_each(files: list[File], settings: ReadSettings) -> bool:
    """Whether most of these JSON files, going by a sample, are one object that is one document."""

    def is_document(file: File) -> bool:
        if file.path.stat().st_size > _LARGEST_DOCUMENT_BYTES:
            return False
        try:
            value = _load(file, find_encoding(file, settings.encoding))
            return isinstance(value, dict) and _rows_in(value, file, settings) == [value]
        except MunseoError:
            return False  # reading the file reports the fault

    sample = files[:: len(files) // _FILES_SAMPLED + 1]
    return 2 * sum(map(is_document, sample)) > len(sample)


def read_json_documents(name: str, files: list[tuple[File, str]], settings: ReadSettings) -> Table:
    """One table with a record from each file. Each file comes with its class folder, or with ""."""
    in_folders = any(folder for _, folder in files)

    def records() -> Iterator[Record]:
        for file, folder in files:
            try:
                value = _load(file, find_encoding(file, settings.encoding))
            except MunseoError as error:
                yield Record(1, {"text": str(error)}, "not valid JSON", file.name)
                continue
            for number, row in enumerate(value if isinstance(value, list) else [value], 1):
                record = _record(number, row)
                cells = (
                    {**record.cells, FOLDER: record.cells.get(FOLDER, folder)} if in_folders else record.cells
                )
                yield record._replace(cells=cells, file=file.name)

    table = field_table(name, records, settings, {"format": "json", "document_files": len(files)})
    table.folder_column = FOLDER if in_folders else None
    return table


def _record(number: int, value: Any) -> Record:
    if isinstance(value, list):
        return Record(number, {str(place): cell for place, cell in enumerate(value, 1)})
    if isinstance(value, dict):
        return Record(number, value)
    return Record(number, {"text": value}, "" if isinstance(value, str) else "not a JSON object")


def _rows_in(value: Any, file: File, settings: ReadSettings) -> list[Any]:
    """The rows of a list, of `{"data": [...]}`, `{"train": [...], "test": [...]}` or a layout of pandas.

    An object that is itself a document is the only row.
    """
    if isinstance(value, list):
        return value
    if not isinstance(value, dict) or not value:
        return [value]
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return [dict(zip(map(str, value["columns"]), row, strict=False)) for row in value["data"]]
    lists = {k: v for k, v in value.items() if isinstance(v, list) and v and isinstance(v[0], dict)}
    if lists and all(map(part_named, lists)):
        return [{**row, "split": k} if isinstance(row, dict) else row for k, v in lists.items() for row in v]
    if lists and _is_document(value, settings):
        return [value]
    if len(lists) > 1:
        raise MunseoError(
            f"{file.name} holds several lists: {', '.join(lists)}.",
            "Save the one with the rows or, if the file is one document, name its text with `text` (--text).",
        )
    if lists:
        return next(iter(lists.values()))
    return _rows_in_members(value, file, settings)


def _rows_in_members(value: dict[str, Any], file: File, settings: ReadSettings) -> list[Any]:
    """The rows of an object with no list of objects: it holds columns, rows by id, or a wrapper of rows."""
    members = list(value.values())
    if all(isinstance(member, list) and len(member) == len(members[0]) for member in members):
        return [dict(zip(value, row, strict=True)) for row in zip(*members, strict=True)]
    objects = [member for member in members if isinstance(member, dict)]
    if len(objects) == len(members) > 1:
        first, second = objects[:2]
        if all(map(str.isdigit, first)):
            return [{name: column.get(key) for name, column in value.items()} for key in first]
        if 2 * len(first.keys() & second.keys()) >= max(min(len(first), len(second)), 1):
            return [{"id": key, **row} for key, row in value.items()]
    if not objects or _is_document(value, settings):
        return [value]
    inner = [rows for member in objects if len(rows := _rows_in(member, file, settings)) > 1]
    return inner[0] if len(inner) == 1 else [value]


def _is_document(value: dict[str, Any], settings: ReadSettings) -> bool:
    """Whether an object's lists are parts of one document, such as its sentences or notes, and not rows."""
    cells = flatten(value)
    gathered = {path: cell for path, cell in cells.items() if isinstance(cell, Gathered)}
    own = {path: as_text(cell) for path, cell in cells.items() if path not in gathered}
    asked = {fold(name) for name in as_list(settings.text)}
    in_rows = {
        fold(path.split(".", depth)[-1]) for path in gathered for depth in range(1, path.count(".") + 1)
    }
    if asked and asked <= in_rows:
        if asked.isdisjoint(map(fold, own)):
            return False
    elif asked and asked <= set(map(fold, cells)):
        return True
    longest_item = max((len(text) for cell in gathered.values() for text in cell), default=0)
    longest_list = max((sum(map(len, cell)) for cell in gathered.values()), default=0)
    return bool(gathered) and any(
        is_body_name(path) and " " in text and len(text) >= min(longest_item, longest_list / 2)
        for path, text in own.items()
    )


class _Utf8:
    """A text stream as the UTF-8 bytes that ijson reads."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def read(self, size: int) -> bytes:
        return self.stream.read(size).lstrip("\ufeff").encode("utf-8")


def _load(file: File, encoding: str) -> Any:
    try:
        return json.loads(file.path.read_text(encoding=encoding).lstrip("\ufeff"), strict=False)
    except (RecursionError, ValueError) as error:
        raise MunseoError(
            f"{file.name} is not valid JSON ({error}).", "Fix it, or export it again."
        ) from None
