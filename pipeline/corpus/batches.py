"""A file's rows in column batches."""

from collections.abc import Generator, Iterable, Iterator
from itertools import islice
from typing import Protocol, TypeVar

from pipeline.base.columns import ABSENT, Columns, RowBatch, to_columns
from pipeline.corpus.read import Row, TextTable
from pipeline.corpus.readers.table import SAMPLE_ROWS
from pipeline.corpus.values import as_text

MAX_ROWS = 2048
MAX_CHARACTERS = 1_000_000
_HELD_IN_MEMORY = ("excel", "html", "xml")


class _HasText(Protocol):
    @property
    def text(self) -> str: ...


T = TypeVar("T", bound=_HasText)


def read_batches(opened: TextTable) -> Iterator[RowBatch]:
    """Yield every row of a table, in order: in blocks as far as the file is regular, and else row by row."""
    table, sampled = opened.table, len(opened.sample)
    yield from _batched(islice(opened.rows, sampled), table.name)
    in_blocks, is_done = 0, False
    if sampled == SAMPLE_ROWS and table.regular_blocks:
        in_blocks, is_done = yield from _from_blocks(opened, table.regular_blocks())
    if not is_done:
        yield from _batched(islice(opened.rows, in_blocks, None), table.name)


def expected_rows(opened: TextTable) -> int | None:
    """Estimate a table's number of rows for a progress bar, if that is cheap."""
    table, sample = opened.table, opened.sample
    if len(sample) < SAMPLE_ROWS:
        return len(sample)
    if table.facts["format"] in _HELD_IN_MEMORY:
        rows = list(opened.rows)
        opened.rows = iter(rows)
        return len(rows)
    if table.count_lines is None:
        return None
    line_breaks = 0
    if "separator" in table.facts:  # only there does a line break in a cell start a line of the file
        line_breaks = sum(cell.count("\n") for record in sample for cell in record.cells.values())
    return table.count_lines() * len(sample) // (len(sample) + line_breaks)


def _from_blocks(
    opened: TextTable, blocks: Iterator[Columns | None]
) -> Generator[RowBatch, None, tuple[int, bool]]:
    """Yield the rows after the sample. Returns their number, and whether they reach the end of the table."""
    to_skip = len(opened.sample)
    yielded = 0
    for columns in blocks:
        texts = _texts(columns, opened.roles.text) if columns else None
        if not columns or texts is None or max(map(len, texts)) > opened.limits.cell_characters:
            return yielded, False
        batch = RowBatch(texts, columns, table=opened.table.name)
        if to_skip:
            batch, to_skip = batch[to_skip:], max(to_skip - len(batch), 0)
        if len(batch):
            yielded += len(batch)
            yield batch
    return yielded, True


def _texts(columns: Columns, names: list[str]) -> list[str] | None:
    """Each row's text, as `joined_text` gives it. None if a text column is nested, or spelt otherwise in a row."""
    parts = []
    for name in names:
        types = set(map(type, columns.get(name, [ABSENT])))
        if not types <= {str, int, float, type(None)}:
            return None
        parts.append(list(columns[name] if types == {str} else map(as_text, columns[name])))
    return parts[0] if len(parts) == 1 else ["\n".join(filter(None, row)) for row in zip(*parts, strict=True)]


def in_batches(rows: Iterable[T], max_rows: int = MAX_ROWS) -> Iterator[list[T]]:
    """Gather rows into lists that are bounded in both rows and characters."""
    batch: list[T] = []
    characters = 0
    for row in rows:
        batch.append(row)
        characters += len(row.text)
        if len(batch) == max_rows or characters > MAX_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def _batched(rows: Iterable[Row], table: str) -> Iterator[RowBatch]:
    return (_transposed(batch, table) for batch in in_batches(rows))


def _transposed(rows: list[Row], table: str) -> RowBatch:
    return RowBatch(
        texts=[row.text for row in rows],
        columns=to_columns([row.columns for row in rows]),
        numbers=[row.number for row in rows],
        problems=[row.problem for row in rows],
        table=table,
    )
