"""Documents as models see them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count, islice, pairwise

import numpy as np

from pipeline.text.identity import text_hashes
from pipeline.text.mapped import join_texts, mapped_array, take_texts

Sentences = list[list[str]]
Tokenize = Callable[[Sequence[str]], list[Sentences]]
_NEW_KEYS = count()
_TOKENS_AT_ONCE = 1_000_000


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
    """[tokens] int32, indices into `words`. A data set's are memory-mapped."""
    sentence_starts: np.ndarray
    """[sentences + 1], indices into `ids`."""
    document_starts: np.ndarray
    """[documents + 1], indices into `sentence_starts`."""

    @classmethod
    def from_lists(cls, documents: Iterable[Sentences]) -> "Tokens":
        kept = [[sentence for sentence in document if sentence] for document in documents]
        sentences = list(chain.from_iterable(kept))
        index: dict[str, int] = {}
        ids = [index.setdefault(token, len(index)) for sentence in sentences for token in sentence]
        return cls(
            list(index),
            np.array(ids, np.int32),
            offsets([len(sentence) for sentence in sentences]),
            offsets([len(document) for document in kept]),
        )

    @classmethod
    def joined(cls, first: "Tokens", second: "Tokens") -> "Tokens":
        """The documents of both, in that order."""
        index = {word: number for number, word in enumerate(first.words)}
        renumbered = np.array([index.setdefault(word, len(index)) for word in second.words], np.int32)
        blocks = chain(first.id_blocks(), (renumbered[block] for block in second.id_blocks()))
        sentences = len(first.sentence_starts) - 1
        return cls(
            list(index),
            mapped_array(blocks, np.int32),
            np.concatenate([first.sentence_starts[:-1], second.sentence_starts + len(first.ids)]),
            np.concatenate([first.document_starts[:-1], second.document_starts + sentences]),
        )

    def id_blocks(self) -> Iterator[np.ndarray]:
        """`ids` a part at a time, for work that would otherwise copy them whole."""
        for start in range(0, len(self.ids), _TOKENS_AT_ONCE):
            yield self.ids[start : start + _TOKENS_AT_ONCE]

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
        counts = np.zeros(len(self.words), np.int64)
        for block in self.id_blocks():
            counts += np.bincount(block, minlength=len(self.words))
        return counts

    def sentences(self, document: int) -> Sentences:
        """The tokens of the document at this position, by sentence."""
        first, end = self.document_starts[document], self.document_starts[document + 1]
        bounds = self.sentence_starts[first : end + 1]
        return [[self.words[i] for i in self.ids[a:b].tolist()] for a, b in pairwise(bounds.tolist())]

    def flat(self, document: int) -> list[str]:
        """The tokens of the document at this position, in one list."""
        return list(chain.from_iterable(self.sentences(document)))

    def take(self, documents: np.ndarray) -> "Tokens":
        """The documents at these positions, with `words` cut to those that they use."""
        sentence_counts = np.diff(self.document_starts)[documents]
        sentences = ranges(self.document_starts[documents], sentence_counts)
        lengths = np.diff(self.sentence_starts)[sentences]
        positions = ranges(self.sentence_starts[sentences], lengths)  # [tokens], indices into `ids`
        used, ids = np.unique(self.ids[positions], return_inverse=True)
        words = [self.words[i] for i in used.tolist()]
        return Tokens(words, ids.astype(np.int32), offsets(lengths), offsets(sentence_counts))


@dataclass(frozen=True, eq=False)
class Documents:
    """Some documents, by column: each has one item for each document.

    Those that are read from a data set keep their ids, texts and keys in `MappedTexts`, and not in lists.
    """

    ids: Sequence[str]
    texts: Sequence[str]
    """Cleaned text."""
    token_source: Tokens | Tokenize
    """The tokens, or a tokenizer, which runs only if a model asks for them."""
    labels: list[str | None]
    """Each document's labels as one string, a label on each line (see `text.labels`). None if it has none."""
    titles: list[str | None]
    title_tokens: list[list[str] | None]
    keys: Sequence[str]
    """Each row's stable key, which outlasts changes to the source and to the data set's settings."""
    stored_groups: np.ndarray | None = None
    """`groups`, if they were worked out when the documents were prepared."""

    @classmethod
    def of(
        cls,
        texts: Sequence[str],
        sentences: Iterable[Sentences] | Tokenize,
        labels: Sequence[str | None] | None = None,
        titles: Sequence[str | None] | None = None,
        title_tokens: Sequence[list[str] | None] | None = None,
    ) -> "Documents":
        """Make documents that belong to no data set. Their ids are their positions, and their keys are new.

        Args:
            texts: The cleaned texts.
            sentences: Each text's tokens by sentence, or a function that tokenizes texts when that is needed.
            labels: Each text's labels, as in the field `labels`.
            titles: Each text's title.
            title_tokens: Each title's tokens.
        """
        blank = [None] * len(texts)
        return cls(
            list(map(str, range(len(texts)))),
            list(texts),
            sentences if callable(sentences) else Tokens.from_lists(sentences),
            list(labels or blank),
            list(titles or blank),
            list(title_tokens or blank),
            list(map(str, islice(_NEW_KEYS, len(texts)))),
        )

    @classmethod
    def joined(cls, first: "Documents", second: "Documents") -> "Documents":
        """The documents of both, in that order."""
        source = first.token_source
        if not callable(source) or source != second.token_source:
            source = Tokens.joined(first.tokens, second.tokens)
        return cls(
            join_texts(first.ids, second.ids),
            join_texts(first.texts, second.texts),
            source,
            first.labels + second.labels,
            first.titles + second.titles,
            first.title_tokens + second.title_tokens,
            join_texts(first.keys, second.keys),
            np.concatenate([first.groups, second.groups]),
        )

    @cached_property
    def tokens(self) -> Tokens:
        source = self.token_source
        return Tokens.from_lists(source(self.texts)) if callable(source) else source

    @cached_property
    def groups(self) -> np.ndarray:
        """[documents] uint64, the same for copies, near-copies and the rows of one of the user's groups.

        Documents that were never prepared are grouped with their copies only.
        """
        return text_hashes(self.texts) if self.stored_groups is None else self.stored_groups

    def __len__(self) -> int:
        return len(self.texts)

    def without(self, groups: np.ndarray) -> "Documents":
        """The documents that are in none of these groups."""
        return self.take(np.flatnonzero(~np.isin(self.groups, groups)))

    def take(self, rows: Sequence[int] | np.ndarray) -> "Documents":
        """The documents at these positions."""
        rows = np.asarray(rows, dtype=np.int64)
        places, source = rows.tolist(), self.token_source
        return Documents(
            take_texts(self.ids, rows),
            take_texts(self.texts, rows),
            source if callable(source) else source.take(rows),
            [self.labels[i] for i in places],
            [self.titles[i] for i in places],
            [self.title_tokens[i] for i in places],
            take_texts(self.keys, rows),
            None if self.stored_groups is None else self.stored_groups[rows],
        )
