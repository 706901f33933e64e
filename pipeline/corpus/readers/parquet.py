"""Parquet, with the class names that Hugging Face's `datasets` stores in it."""

import json
from collections.abc import Iterator
from itertools import count
from typing import Any

from pipeline.base.errors import MunseoError
from pipeline.base.messages import message
from pipeline.corpus.readers.fields import field_table
from pipeline.corpus.readers.table import File, Record, Table
from pipeline.corpus.settings import ReadSettings


def read_parquet(file: File, settings: ReadSettings) -> Iterator[Table]:
    """The file's table, read in batches."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    metadata: dict[bytes, bytes] = {}

    def batches() -> Iterator[pa.RecordBatch]:
        try:
            with file.path.open("rb") as stream:
                parquet = pq.ParquetFile(stream)
                metadata.update(parquet.schema_arrow.metadata or {})
                yield from parquet.iter_batches(batch_size=2048)
        except (pa.ArrowException, OSError) as error:
            raise MunseoError(f"{file.name} is damaged ({error}).", "Copy or write it again.") from None

    def records() -> Iterator[Record]:
        return map(Record, count(1), (row for batch in batches() for row in batch.to_pylist()))

    table = field_table(file.name, records, settings, {"format": "parquet"})
    table.count_lines = lambda: pq.read_metadata(file.path).num_rows
    table.regular_blocks = lambda: (batch.to_pydict() for batch in batches())
    try:
        features = json.loads(metadata.get(b"huggingface", b"{}")).get("info", {}).get("features")
    except (ValueError, AttributeError):
        table.warnings.append(
            message(
                "damaged_metadata",
                "The Hugging Face metadata of {file} is damaged, so labels stay numbers.",
                file=file.name,
            )
        )
    else:
        table.class_names = dict(_class_names(features, ""))
    yield table


def _class_names(feature: Any, path: str) -> Iterator[tuple[str, list[str]]]:
    """The path and the names of each ClassLabel, also inside lists and objects."""
    if isinstance(feature, list):
        for item in feature:
            yield from _class_names(item, path)
    elif isinstance(feature, dict):
        if feature.get("_type") == "ClassLabel":
            yield path, list(map(str, feature.get("names") or []))
        elif "_type" in feature:
            yield from _class_names(feature.get("feature"), path)
        else:
            for key, inner in feature.items():
                yield from _class_names(inner, f"{path}.{key}" if path else key)
