"""Documents as models see them, and their stored form (Parquet)."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.base.files import check_format

Sentences = list[list[str]]

FORMAT = 1
SENTENCES = pa.list_(pa.list_(pa.string()))
SCHEMA = pa.schema(
    [
        *[(name, pa.string()) for name in ("id", "text", "label", "title", "split")],
        ("sentences", SENTENCES),
        ("title_tokens", pa.list_(pa.string())),
    ],
    metadata={"munseo.format": str(FORMAT)},
)


def offsets(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    """Where each of some consecutive runs starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`arange(start, start + length)` for every pair, end to end."""
    ends = offsets(lengths)
    return np.arange(ends[-1]) + np.repeat(starts - ends[:-1], lengths)


@dataclass(frozen=True, eq=False)
class Tokens:
    """Documents of sentences of tokens, at four bytes a token. No sentence is empty; a document may be."""

    words: list[str]
    """Every distinct token here, and no other."""
    ids: np.ndarray
    """[tokens] int32, indices into `words`."""
    sentence_starts: np.ndarray
    """[sentences + 1], indices into `ids`."""
    document_starts: np.ndarray
    """[documents + 1], indices into `sentence_starts`."""

    @classmethod
    def from_lists(cls, documents: Iterable[Sentences]) -> "Tokens":
        return cls.from_arrow([pa.array([[s for s in document if s] for document in documents], SENTENCES)])

    @classmethod
    def from_arrow(cls, columns: Iterable[pa.Array]) -> "Tokens":
        index: dict[str, int] = {}
        empty = np.empty(0, np.int32)
        ids, sentence_lengths, document_lengths = [empty], [empty], [empty]
        for documents in columns:
            sentences = documents.flatten()
            coded = sentences.flatten().dictionary_encode()
            known = [index.setdefault(word, len(index)) for word in coded.dictionary.to_pylist()]
            ids.append(np.array(known, np.int32)[coded.indices.to_numpy()])
            sentence_lengths.append(sentences.value_lengths().to_numpy())
            document_lengths.append(documents.value_lengths().to_numpy())
        return cls(
            list(index),
            np.concatenate(ids),
            offsets(np.concatenate(sentence_lengths)),
            offsets(np.concatenate(document_lengths)),
        )

    def __len__(self) -> int:
        return len(self.document_starts) - 1

    def __iter__(self) -> Iterator[Sentences]:
        return map(self.sentences, range(len(self)))

    @cached_property
    def token_starts(self) -> np.ndarray:
        """[documents + 1], indices into `ids`."""
        return self.sentence_starts[self.document_starts]

    @cached_property
    def lengths(self) -> np.ndarray:
        """[documents], in tokens."""
        return np.diff(self.token_starts)

    def counts(self) -> np.ndarray:
        """[words], how often each occurs."""
        return np.bincount(self.ids, minlength=len(self.words))

    def sentences(self, document: int) -> Sentences:
        bounds = self.sentence_starts[self.document_starts[document] : self.document_starts[document + 1] + 1]
        return [[self.words[i] for i in self.ids[a:b].tolist()] for a, b in pairwise(bounds.tolist())]

    def flat(self, document: int) -> list[str]:
        return list(chain.from_iterable(self.sentences(document)))

    def take(self, documents: np.ndarray) -> "Tokens":
        sentence_counts = np.diff(self.document_starts)[documents]
        sentences = ranges(self.document_starts[documents], sentence_counts)
        lengths = np.diff(self.sentence_starts)[sentences]
        used, ids = np.unique(self.ids[ranges(self.sentence_starts[sentences], lengths)], return_inverse=True)
        words = [self.words[i] for i in used.tolist()]
        return Tokens(words, ids.astype(np.int32), offsets(lengths), offsets(sentence_counts))


@dataclass(frozen=True, eq=False)
class Documents:
    ids: list[str]
    texts: list[str]
    """Cleaned text."""
    tokens: Tokens
    labels: list[str | None]
    titles: list[str | None]
    title_tokens: list[list[str] | None]

    @classmethod
    def of(
        cls,
        texts: Sequence[str],
        sentences: Iterable[Sentences],
        labels: Sequence[str | None] | None = None,
        titles: Sequence[str | None] | None = None,
        title_tokens: Sequence[list[str] | None] | None = None,
    ) -> "Documents":
        blank = [None] * len(texts)
        return cls(
            [str(i) for i in range(len(texts))],
            list(texts),
            Tokens.from_lists(sentences),
            list(labels or blank),
            list(titles or blank),
            list(title_tokens or blank),
        )

    @classmethod
    def joined(cls, first: "Documents", second: "Documents") -> "Documents":
        return cls(
            first.ids + second.ids,
            first.texts + second.texts,
            Tokens.from_lists(chain(first.tokens, second.tokens)),
            first.labels + second.labels,
            first.titles + second.titles,
            first.title_tokens + second.title_tokens,
        )

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, rows: Sequence[int] | np.ndarray) -> "Documents":
        rows = np.asarray(rows, dtype=np.int64)
        return Documents(
            [self.ids[i] for i in rows],
            [self.texts[i] for i in rows],
            self.tokens.take(rows),
            [self.labels[i] for i in rows],
            [self.titles[i] for i in rows],
            [self.title_tokens[i] for i in rows],
        )


def _batches(
    path: Path, splits: Sequence[str], columns: list[str], having: str | None
) -> Iterator[pa.RecordBatch]:
    with pq.ParquetFile(path) as file:
        check_format(int((file.schema_arrow.metadata or {}).get(b"munseo.format", 0)), FORMAT, str(path))
        for batch in file.iter_batches(2048, columns=list({*columns, "split", having or "split"})):
            keep = pc.is_in(batch["split"], pa.array(splits, pa.string()))
            yield batch.filter(pc.and_(keep, batch[having].is_valid()) if having else keep)


def read_tokens(path: Path, splits: Sequence[str], having: str | None = None) -> Tokens:
    """The tokens of some splits of a tokenized data set, without their text."""
    return Tokens.from_arrow(batch["sentences"] for batch in _batches(path, splits, ["sentences"], having))


def read_documents(path: Path, splits: Sequence[str], having: str | None = None) -> Documents:
    """Some splits of a tokenized data set. `having` (`label` or `title`) keeps the rows that have one."""
    columns: dict[str, list] = {name: [] for name in ("id", "text", "label", "title", "title_tokens")}
    for batch in _batches(path, splits, list(columns), having):
        for name, values in columns.items():
            values.extend(batch[name].to_pylist())
    tokens = read_tokens(path, splits, having)
    return Documents(
        columns["id"], columns["text"], tokens, columns["label"], columns["title"], columns["title_tokens"]
    )
