"""Tokenize a prepared data set, a batch at a time."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.base.console import progress
from pipeline.base.files import atomic_file
from pipeline.text.documents import Sentences, Tokenize
from pipeline.text.parquet import PREPARED_COLUMNS, SCHEMA

_BATCH = 1024


def tokenize_file(
    source: Path, target: Path, tokenize: Tokenize | None, workers: int = 1, unlabelled: bool = True
) -> None:
    """Write the prepared documents of `source` to `target`, with their tokens.

    Args:
        source: A prepared data set's Parquet file.
        target: The file to write.
        tokenize: With None the columns of tokens stay null: no entry of the data set reads them.
        workers: How many processes share a batch.
        unlabelled: Whether to keep the rows that have no label. Without them, the file is the same byte for byte
            for as long as the labelled rows are.
    """
    with (
        pq.ParquetFile(source) as file,
        atomic_file(target) as draft,
        pq.ParquetWriter(draft, SCHEMA, compression="zstd") as writer,
        progress("Tokenizing", file.metadata.num_rows) as advance,
    ):

        def kept_rows() -> Iterator[pa.RecordBatch]:
            for batch in file.iter_batches(_BATCH, columns=list(PREPARED_COLUMNS)):
                yield batch if unlabelled else batch.filter(batch["label"].is_valid())
                advance(len(batch))

        for batch in _evenly(kept_rows(), _BATCH * workers):
            columns = {field.name: pa.nulls(len(batch), field.type) for field in SCHEMA}
            columns |= {name: batch[name] for name in batch.schema.names}
            if tokenize:
                titles = _tokenized(columns["title"], tokenize)
                columns["title_tokens"] = [None if title is None else list(chain(*title)) for title in titles]
                columns["sentences"] = _tokenized(columns["text"], tokenize)
                columns["body_sentences"] = _tokenized(columns["body"], tokenize)
            writer.write_table(pa.table(columns, SCHEMA))


def _evenly(batches: Iterable[pa.RecordBatch], size: int) -> Iterator[pa.RecordBatch]:
    """The same rows in batches of `size`, and then the rest."""
    waiting = None
    for batch in batches:
        waiting = batch if waiting is None else pa.concat_batches([waiting, batch])
        while len(waiting) >= size:
            yield waiting[:size]
            waiting = waiting[size:]
    if waiting is not None and len(waiting):
        yield waiting


def letters_in(source: Path) -> int:
    """About how many letters its texts have, judging by the first rows."""
    with pq.ParquetFile(source) as file:
        for batch in file.iter_batches(_BATCH, columns=["text"]):
            return sum(map(len, batch["text"].to_pylist())) * file.metadata.num_rows // len(batch)
    return 0


def _tokenized(column: pa.Array, tokenize: Tokenize) -> list[Sentences | None]:
    texts = column.to_pylist()
    found = iter(tokenize([text for text in texts if text is not None]))
    return [None if text is None else next(found) for text in texts]
