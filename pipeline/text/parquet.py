"""A tokenized data set as it is stored."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.base.files import check_format
from pipeline.text.documents import Documents, Tokens, offsets
from pipeline.text.mapped import MappedTexts, mapped_array
from pipeline.text.words import split_words

FORMAT = 2  # 1 had no groups or folds
PARTS = ("train", "validation", "test")
SENTENCES = pa.list_(pa.list_(pa.string()))
PREPARED_COLUMNS = {
    **dict.fromkeys(("id", "text", "label", "title", "split", "key", "body"), pa.string()),
    "group": pa.uint64(),
    "fold": pa.int8(),
}
"""As prepare wrote them. `body` is the text without its title, where the title is part of the text."""
SCHEMA = pa.schema(
    [
        *PREPARED_COLUMNS.items(),
        ("sentences", SENTENCES),
        ("title_tokens", pa.list_(pa.string())),
        ("body_sentences", SENTENCES),
    ],
    metadata={"munseo.format": str(FORMAT)},
)
_FEW_VALUES = ("label", "split")
_BODY_COLUMNS = {"text": "body", "sentences": "body_sentences"}


def tokens_from_arrow(columns: Iterable[pa.Array]) -> Tokens:
    """Join arrays of the type `SENTENCES`."""
    index: dict[str, int] = {}
    sentence_lengths, document_lengths = [np.empty(0, np.int32)], [np.empty(0, np.int32)]

    def id_blocks() -> Iterator[np.ndarray]:
        for documents in columns:
            sentences = documents.flatten()
            sentence_lengths.append(sentences.value_lengths().to_numpy())
            document_lengths.append(documents.value_lengths().to_numpy())
            coded = sentences.flatten().dictionary_encode()
            known = [index.setdefault(word, len(index)) for word in coded.dictionary.to_pylist()]
            yield np.array(known, np.int32)[coded.indices.to_numpy()]

    ids = mapped_array(id_blocks(), np.int32)
    return Tokens(
        list(index), ids, offsets(np.concatenate(sentence_lengths)), offsets(np.concatenate(document_lengths))
    )


def _batches(
    path: Path, splits: Sequence[str], names: Sequence[str], having: str | None
) -> Iterator[dict[str, pa.Array]]:
    with pq.ParquetFile(path) as file:
        schema = file.schema_arrow
        check_format(int((schema.metadata or {}).get(b"munseo.format", 0)), FORMAT, str(path))
        stored = {name: "id" if name == "key" and name not in schema.names else name for name in names}
        # A title model must never find the title in its input.
        reads_body = having == "title" and "body" in schema.names
        bodies = {name: body for name, body in _BODY_COLUMNS.items() if reads_body and name in names}
        wanted = {*stored.values(), *bodies.values(), "split", having or "split"}
        for batch in file.iter_batches(2048, columns=list(wanted)):
            keep = pc.match_substring_regex(batch["split"], f"^({'|'.join(splits)})$")
            kept = batch.filter(pc.and_(keep, batch[having].is_valid()) if having else keep)
            columns = {name: kept[column] for name, column in stored.items()}
            yield columns | {name: pc.coalesce(kept[body], columns[name]) for name, body in bodies.items()}


def read_columns(
    path: Path, splits: Sequence[str], names: Sequence[str], having: str | None = None
) -> dict[str, list]:
    """Read some columns of a data set's Parquet file.

    Args:
        path: The file.
        splits: The parts to read, of `train`, `validation` and `test`.
        names: The columns to read.
        having: `label` or `title`, to keep only the rows that have one.

    Returns:
        Each column's values, by its name.
    """
    columns: dict[str, list] = {name: [] for name in names}
    for batch in _batches(path, splits, names, having):
        for name, values in columns.items():
            values.extend(_shared(batch[name]) if name in _FEW_VALUES else batch[name].to_pylist())
    return columns


def _shared(column: pa.Array) -> list[str | None]:
    """A column's values, in which equal strings are one object."""
    return [value and sys.intern(value) for value in column.to_pylist()]


def read_texts(path: Path, splits: Sequence[str], name: str, having: str | None = None) -> MappedTexts:
    """Like `read_columns`, for one column of strings that has no nulls. It is kept out of memory."""
    batches = _batches(path, splits, [name], having)
    return MappedTexts.of_encoded(_encoded(batch[name]) for batch in batches if len(batch[name]))


def _encoded(column: pa.StringArray) -> tuple[np.ndarray, np.ndarray]:
    """The UTF-8 of a column's strings end to end, and their lengths in bytes, straight from Arrow's buffers."""
    _, bounds_buffer, utf8_buffer = column.buffers()
    bounds = np.frombuffer(bounds_buffer, np.int32)[column.offset :][: len(column) + 1]
    return np.frombuffer(utf8_buffer, np.uint8)[bounds[0] : bounds[-1]], np.diff(bounds)


def read_tokens(path: Path, splits: Sequence[str], having: str | None = None) -> Tokens:
    """The tokens of some splits of a tokenized data set, without their text."""
    return tokens_from_arrow(batch["sentences"] for batch in _batches(path, splits, ["sentences"], having))


def read_documents(
    path: Path, splits: Sequence[str], having: str | None = None, tokenized: bool = True
) -> Documents:
    """Some splits of a tokenized data set. `having` (`label` or `title`) keeps the rows that have one.

    Without `tokenized`, the stored tokens are not read, and plain words stand in for them.
    """
    columns = read_columns(path, splits, ("label", "title", "title_tokens"), having)
    return Documents(
        read_texts(path, splits, "id", having),
        read_texts(path, splits, "text", having),
        read_tokens(path, splits, having) if tokenized else split_words,
        columns["label"],
        columns["title"],
        columns["title_tokens"],
        read_texts(path, splits, "key", having),
        read_groups(path, splits, having),
    )


def read_groups(path: Path, splits: Sequence[str], having: str | None = None) -> np.ndarray | None:
    """The groups of some splits' rows, as in `Documents.groups`. None if they were prepared in format 1."""
    if "group" not in pq.read_schema(path).names:
        return None
    groups = pa.chunked_array(
        [batch["group"] for batch in _batches(path, splits, ["group"], having)], pa.uint64()
    )
    return None if groups.null_count else groups.to_numpy()
