"""Formats whose rows name their own fields: JSON, JSON Lines and Parquet."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count, islice
from typing import Any, TextIO

from pipeline.base.errors import MunseoError
from pipeline.corpus.names import rank
from pipeline.corpus.readers.table import SAMPLE_ROWS, File, Record, Table, over_limit
from pipeline.corpus.readers.text_file import read_lines
from pipeline.corpus.settings import NONE, ReadSettings, as_list
from pipeline.corpus.values import fold, part_named


def read_jsonl(file: File, settings: ReadSettings, encoding: str) -> Iterator[Table]:
    def records() -> Iterator[Record]:
        for number, line in enumerate(read_lines(file, encoding, settings.limits), 1):
            if line.strip():
                try:
                    yield _record(number, json.loads(line.rstrip().removesuffix(","), strict=False))
                except (ValueError, RecursionError):
                    yield Record(number, {"text": line.rstrip("\r\n")}, "not valid JSON")

    yield _table(file, records, settings, {"format": "jsonl", "encoding": encoding})


def read_json(file: File, settings: ReadSettings, encoding: str) -> Iterator[Table]:
    """A list of objects, which is streamed; or an object that holds the rows, which is read whole."""
    import ijson

    def streamed() -> Iterator[Any]:
        with file.path.open(encoding=encoding) as stream:
            prefix = "item" if stream.read(4096).lstrip("\ufeff \t\r\n").startswith("[") else ""
            stream.seek(0)
            for value in ijson.items(_Utf8(stream), prefix, use_float=True, multiple_values=True):
                yield from [value] if prefix else _rows_in(value, file)

    def values() -> Iterator[Any]:
        done = 0
        try:
            for value in streamed():
                yield value
                done += 1
        except (ijson.JSONError, UnicodeError, RecursionError):
            # The standard parser takes the NaN that Python writes, and says where a real fault is.
            whole = _load(file, encoding)
            yield from (whole if isinstance(whole, list) else _rows_in(whole, file))[done:]

    yield _table(
        file, lambda: map(_record, count(1), values()), settings, {"format": "json", "encoding": encoding}
    )


def read_parquet(file: File, settings: ReadSettings) -> Iterator[Table]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def values() -> Iterator[Any]:
        try:
            with file.path.open("rb") as stream:
                for batch in pq.ParquetFile(stream).iter_batches(batch_size=2048):
                    yield from batch.to_pylist()
        except (pa.ArrowException, OSError) as error:
            raise MunseoError(f"{file.name} is damaged ({error}).", "Copy or write it again.") from None

    yield _table(file, lambda: map(Record, count(1), values()), settings, {"format": "parquet"})


def field(cells: dict[str, Any], column: str) -> Any:
    """A field that is nested (`meta.label`), or that this row spells in another way."""
    name = fold(column)
    return next((value for key, value in _flat(cells) if fold(key) == name), None)


def _flat(cells: dict[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in cells.items():
        if isinstance(value, dict) and above.count(".") < 4:
            yield from _flat(value, f"{above}{key}.")
        else:
            yield above + key, value


def _record(number: int, value: Any) -> Record:
    if isinstance(value, list):
        return Record(number, {str(place): cell for place, cell in enumerate(value, 1)})
    if isinstance(value, dict):
        return Record(number, value)
    return Record(number, {"text": value}, "" if isinstance(value, str) else "not a JSON object")


def _table(
    file: File, read: Callable[[], Iterator[Record]], settings: ReadSettings, facts: dict[str, Any]
) -> Table:
    def columns_of(records: Iterable[Record]) -> dict[str, str]:
        found: dict[str, str] = {}
        for record in records:
            for key, _ in _flat({} if record.problem else record.cells):
                found.setdefault(fold(key), key)
            if len(found) > settings.limits.columns:
                raise over_limit(f"The number of columns in {file.name}", "columns", settings.limits)
        return found

    records = read()
    top = list(islice(records, SAMPLE_ROWS))
    columns = columns_of(top)
    if len(top) == SAMPLE_ROWS and facts["format"] != "parquet" and _lacks_a_column(columns, settings):
        columns = columns_of(read())  # JSON leaves out absent fields, and the labelled rows may come last
    named = not columns or not all(map(str.isdigit, columns))
    return Table(file.name, list(columns.values()) or ["text"], chain(top, records), facts, named=named)


def _lacks_a_column(columns: dict[str, str], settings: ReadSettings) -> bool:
    asked = {fold(name) for name in (*as_list(settings.text), settings.label, settings.title) if name} - {
        NONE
    }
    unlabelled = not settings.label and all(rank(column, "label") is None for column in columns)
    return unlabelled or not asked <= columns.keys()


def _rows_in(value: Any, file: File) -> list[Any]:
    """The rows of `{"data": [...]}`, `{"train": [...], "test": [...]}`, or a layout that pandas writes."""
    if not isinstance(value, dict) or not value:
        return [value]
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return [dict(zip(map(str, value["columns"]), row, strict=False)) for row in value["data"]]
    lists = {k: v for k, v in value.items() if isinstance(v, list) and v and isinstance(v[0], dict)}
    if lists and all(map(part_named, lists)):
        return [{**row, "split": k} if isinstance(row, dict) else row for k, v in lists.items() for row in v]
    if len(lists) > 1:
        raise MunseoError(
            f"{file.name} holds several lists: {', '.join(lists)}.", "Save the one with the rows."
        )
    if lists:
        return next(iter(lists.values()))
    members = list(value.values())
    if all(isinstance(member, list) and len(member) == len(members[0]) for member in members):
        return [dict(zip(value, row, strict=True)) for row in zip(*members, strict=True)]
    if all(isinstance(member, dict) for member in members) and len(members) > 1:
        if all(map(str.isdigit, members[0])):
            return [{name: column.get(key) for name, column in value.items()} for key in members[0]]
        if members[0].keys() & members[1].keys():
            return [{"id": key, **row} for key, row in value.items()]
    inner = [
        rows for member in members if isinstance(member, dict) and len(rows := _rows_in(member, file)) > 1
    ]
    return inner[0] if len(inner) == 1 else [value]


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
            f"{file.name} is not valid JSON ({error}).", "Mend it, or export it again."
        ) from None
