"""Hashed character and word n-grams of many texts at once, in NumPy: no Python runs for each n-gram.

Models store the buckets, so these hashes are part of their format.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from pipeline.text.code_points import code_points
from pipeline.text.documents import Documents, Tokens, offsets

BITS = 22
BUCKETS = 1 << BITS
LETTERS_READ = 20_000  # of one document
# A document's number and a bucket share 32 bits, so that one sort finds each document's distinct n-grams.
_MAX_DOCUMENTS = (1 << (32 - BITS)) - 1
_MAX_LETTERS = 48_000  # at once: fewer cost more calls of NumPy, and more leave the processor's cache
_DISCARDED = np.uint32(0xFFFFFFFF)
_MULTIPLIER = np.uint32(0x9E3779B1)
_LETTER_SEED, _WORD_SEED = np.uint32(0x811C9DC5), np.uint32(0x5BD1E995)
_POWERS = np.cumprod(np.full(64, 0x01000193, np.uint32), dtype=np.uint32)


@dataclass(frozen=True)
class Counts:
    """The distinct n-grams of some documents, as the rows of a sparse matrix."""

    starts: np.ndarray
    """[documents + 1], indices into the other two."""
    buckets: np.ndarray
    counts: np.ndarray


@dataclass(frozen=True)
class Ngrams:
    """Which n-grams a model reads."""

    letters: int
    """The maximum length of a character n-gram; 0 for none."""
    words: int
    """The maximum length of a word n-gram; 0 for none."""
    morphemes: bool = False
    """Whether words are the documents' tokens, and not runs of letters and digits."""
    word_share: float = 0.5
    """The word n-grams' part of a document's squared length, where there are character n-grams too."""

    @property
    def shares(self) -> list[float]:
        """Each kind's part of a document's squared length, in the order of `count`."""
        return [1 - self.word_share, self.word_share] if self.letters and self.words else [1.0]

    def count(self, documents: Documents) -> Iterator[list[Counts]]:
        """Yield the counts for each batch of consecutive documents: character n-grams, then word n-grams."""
        token_hashes = _token_hashes(documents.tokens) if self.words and self.morphemes else None
        first = 0
        for texts in _batches(documents.texts):
            end = first + len(texts)
            codes = code_points(f" {'  '.join(texts)} ")  # each text gets a space at both ends
            starts = offsets(np.fromiter(map(len, texts), np.int64, len(texts)) + 2)
            kinds = [_count(codes, starts, self.letters, _LETTER_SEED)] if self.letters else []
            if token_hashes is not None:
                spans = documents.tokens.token_starts[first : end + 1]
                words = token_hashes[documents.tokens.ids[spans[0] : spans[-1]]]
                kinds.append(_count(words, spans - spans[0], self.words, _WORD_SEED))
            elif self.words:
                words, word_starts = _plain_words(codes, starts)
                kinds.append(_count(words, word_starts, self.words, _WORD_SEED))
            yield kinds
            first = end


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    """Consecutive texts as they are read: cut, and in lower case."""
    batch: list[str] = []
    letters = 0
    for text in texts:
        batch.append(text[:LETTERS_READ].lower())
        letters += len(batch[-1]) + 2
        if letters >= _MAX_LETTERS or len(batch) == _MAX_DOCUMENTS:
            yield batch
            batch, letters = [], 0
    if batch:
        yield batch


def _word_hashes(codes: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """A polynomial hash of each of some consecutive runs of code points."""
    bounds = offsets(lengths)
    places = np.arange(len(codes)) - np.repeat(bounds[:-1], lengths)
    sums = np.zeros(len(codes) + 1, np.uint32)
    np.cumsum(codes * _POWERS[places & (len(_POWERS) - 1)], out=sums[1:])
    hashes = np.diff(sums[bounds])
    return hashes ^ (hashes >> 15)


def _plain_words(codes: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The hash of each run of letters and digits, and where each document's runs start."""
    inside = codes - np.uint32(ord("가")) <= ord("힣") - ord("가")  # asking Unicode about each letter is slow
    others = np.flatnonzero(~inside & (codes != ord(" ")))
    inside[others] = np.strings.isalnum(codes[others].view("<U1"))
    edges = np.flatnonzero(inside[1:] != inside[:-1]) + 1  # the text begins and ends with a space
    begins, ends = edges[::2], edges[1::2]
    return _word_hashes(codes[inside], ends - begins), np.searchsorted(begins, starts)


def _token_hashes(tokens: Tokens) -> np.ndarray:
    lengths = np.array([len(word) for word in tokens.words], np.int64)
    return _word_hashes(code_points("".join(tokens.words)), lengths)


def _count(units: np.ndarray, starts: np.ndarray, longest: int, seed: np.uint32) -> Counts:
    """Count the runs of 1 to `longest` units within each document. A run's hash extends that of its prefix."""
    documents = np.arange(len(starts), dtype=np.uint32) << BITS
    owners = np.repeat(documents[:-1], np.diff(starts))
    # keys[n - 1, start] has the document's number in its high bits, and the n-gram's bucket in its low bits.
    keys = np.full((longest, len(units)), _DISCARDED)
    hashes = np.full(len(units) + 1, seed)
    for extra in range(min(longest, len(units))):
        hashes = (hashes[:-1] ^ units[extra:]) * _MULTIPLIER
        row = keys[extra, : len(hashes)]
        np.bitwise_or(hashes >> (32 - BITS), owners[: len(hashes)], out=row)
        for back in range(1, extra + 1):  # runs that reach into the next document
            keys[extra, starts[starts >= back] - back] = _DISCARDED

    # Sorting brings the repeats of an n-gram within a document together.
    flat = keys.ravel()
    flat.sort()
    flat = flat[: np.searchsorted(flat, _DISCARDED)]
    is_first = np.ones(len(flat) + 1, bool)
    np.not_equal(flat[1:], flat[:-1], out=is_first[1:-1])
    firsts = np.flatnonzero(is_first)
    distinct = flat.take(firsts[:-1])
    return Counts(
        starts=np.searchsorted(distinct, documents),
        buckets=distinct & np.uint32(BUCKETS - 1),
        counts=np.diff(firsts),
    )
