"""Tokenize a prepared data set, a batch at a time."""

from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.base.console import progress
from pipeline.base.files import atomic_file
from pipeline.text.documents import SCHEMA, Sentences

_BATCH = 1024


def tokenize_file(
    source: Path, target: Path, tokenize: Callable[[Sequence[str]], list[Sentences]], workers: int = 1
) -> None:
    with (
        pq.ParquetFile(source) as file,
        atomic_file(target) as draft,
        pq.ParquetWriter(draft, SCHEMA, compression="zstd") as writer,
        progress("Tokenizing", file.metadata.num_rows) as advance,
    ):
        for batch in file.iter_batches(_BATCH * workers, columns=SCHEMA.names[:5]):
            titles = batch["title"].to_pylist()
            title_tokens = iter(tokenize([title for title in titles if title is not None]))
            columns = {
                **{name: batch[name] for name in batch.schema.names},
                "sentences": tokenize(batch["text"].to_pylist()),
                "title_tokens": [
                    None if title is None else list(chain(*next(title_tokens))) for title in titles
                ],
            }
            writer.write_table(pa.table(columns, SCHEMA))
            advance(len(batch))
