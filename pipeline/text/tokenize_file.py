"""Tokenize a prepared data set, a batch at a time."""

from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.base.console import progress
from pipeline.base.files import atomic_file
from pipeline.text.documents import Sentences, Tokenize
from pipeline.text.parquet import PREPARED_COLUMNS, SCHEMA

_BATCH = 1024


def tokenize_file(source: Path, target: Path, tokenize: Tokenize | None, workers: int = 1) -> None:
    """With no `tokenize`, the columns of tokens stay null: no entry of the data set reads them."""
    with (
        pq.ParquetFile(source) as file,
        atomic_file(target) as draft,
        pq.ParquetWriter(draft, SCHEMA, compression="zstd") as writer,
        progress("Tokenizing", file.metadata.num_rows) as advance,
    ):
        for batch in file.iter_batches(_BATCH * workers, columns=list(PREPARED_COLUMNS)):
            columns = {field.name: pa.nulls(len(batch), field.type) for field in SCHEMA}
            columns |= {name: batch[name] for name in batch.schema.names}
            if tokenize:
                titles = _tokenized(columns["title"], tokenize)
                columns["title_tokens"] = [None if title is None else list(chain(*title)) for title in titles]
                columns["sentences"] = _tokenized(columns["text"], tokenize)
                columns["body_sentences"] = _tokenized(columns["body"], tokenize)
            writer.write_table(pa.table(columns, SCHEMA))
            advance(len(batch))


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
