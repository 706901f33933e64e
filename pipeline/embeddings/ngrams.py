"""A word's syllable and jamo n-grams, and the rows of the vector table that they own.

An n-gram is known by a 64-bit hash of its jamo, computed for a whole vocabulary at once. There are no
buckets: two n-grams share a row only when sharing changes nothing (see `index_ngrams`).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from pipeline.text.code_points import code_points
from pipeline.text.documents import offsets
from pipeline.text.jamo import FINALS, INITIALS, VOWELS, decompose

Sizes = Sequence[int] | None
"""The least and greatest n, or None for no n-grams of that kind."""

BEGIN, END = "\ufdd1", "\ufdd2"  # the paper's < and >, which may also occur inside words
_BASE = 0x9E3779B97F4A7C15
_UNTRAINED_ROWS = 2048
_LONE_JAMO = np.array([ord(jamo) for jamo in INITIALS + VOWELS + FINALS])


def _splitmix64(values: np.ndarray) -> np.ndarray:
    """Hash each value. Stored hashes depend on this, so it is spelled out and not taken from a library."""
    mixed = values.astype(np.uint64) + np.uint64(_BASE)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


def _windows(owners: np.ndarray, n: int) -> np.ndarray:
    """Where `n` consecutive symbols belong to one word. An owner of -1 is no word."""
    first, last = owners[: max(len(owners) - n + 1, 0)], owners[n - 1 :]
    return np.flatnonzero((first == last) & (first >= 0))


def incidence(words: Sequence[str], syllables: Sizes, jamo: Sizes) -> tuple[np.ndarray, sparse.csr_array]:
    """The sorted hashes [ngrams] of the words' n-grams, and the 0/1 matrix [words, ngrams] of the sets G.

    Jamo n-grams include the word's boundaries. Syllable n-grams include them only when used alone,
    as in the paper's `ch` baseline, which is fastText.
    """
    text = "".join(f"{BEGIN}{word}{END}" for word in words)
    characters = code_points(text)
    symbols = code_points(decompose(text))
    is_hangul = ((characters >= ord("가")) & (characters <= ord("힣"))) | np.isin(characters, _LONE_JAMO)
    widths = np.where(is_hangul, 3, 1)
    symbol_at = offsets(widths)
    lengths = np.array([len(word) + 2 for word in words], np.int64)
    character_owners = np.repeat(np.arange(len(words), dtype=np.int32), lengths)
    symbol_owners = np.repeat(character_owners, widths)

    # A polynomial hash modulo 2^64: any span's is a difference of prefix sums, scaled back to position 0.
    powers = np.cumprod(np.full(len(symbols), _BASE, np.uint64))
    inverses = np.cumprod(np.full(len(symbols), pow(_BASE, -1, 2**64), np.uint64))
    prefixes = np.concatenate([np.zeros(1, np.uint64), np.cumsum(_splitmix64(symbols) * powers)])
    owners, hashes = [], []

    def add(starts: np.ndarray, ends: np.ndarray) -> None:
        owners.append(symbol_owners[starts])
        hashes.append((prefixes[ends] - prefixes[starts]) * inverses[starts])

    if jamo:
        for n in range(jamo[0], jamo[1] + 1):
            starts = _windows(symbol_owners, n)
            add(starts, starts + n)
        bounds = offsets(lengths)
        character_owners[bounds[:-1]] = character_owners[bounds[1:] - 1] = -1
    if syllables:
        for n in range(syllables[0], syllables[1] + 1):
            starts = _windows(character_owners, n)
            add(symbol_at[starts], symbol_at[starts + n])
    keys, columns = np.unique(np.concatenate(hashes), return_inverse=True)
    members = (np.concatenate(owners), columns.astype(np.int32))
    matrix = sparse.csr_array((np.ones(len(columns), bool), members), shape=(len(words), len(keys)))
    return keys, matrix.astype(np.float32)  # as booleans, repeats have already counted once


@cache
def _untrained_rows(width: int) -> np.ndarray:
    """Fixed vectors that are spread like rows before training, [_UNTRAINED_ROWS, width]."""
    uniform = _splitmix64(np.arange(_UNTRAINED_ROWS * width)) / 2.0**63 - 1
    return (uniform / width).astype(np.float32).reshape(-1, width)


@dataclass(frozen=True, eq=False)
class NgramIndex:
    """Which row of the vector table each n-gram has."""

    scheme: ClassVar[str] = "jamo"

    syllables: Sizes
    jamo: Sizes
    keys: np.ndarray
    """The n-grams' hashes, sorted, [ngrams] uint64."""
    rows: np.ndarray
    """Each n-gram's row in the table, [ngrams] int32."""

    def stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The settings and the arrays that are saved with the vectors."""
        return {"syllables": self.syllables, "jamo": self.jamo}, {"keys": self.keys, "rows": self.rows}

    def compose(self, words: Sequence[str], own_rows: np.ndarray, table: np.ndarray) -> np.ndarray:
        """Each word's vector, [words, width]: the mean of its own row and of its n-grams' rows.

        In an unseen word, an n-gram that has no row counts as an untrained one, picked by its hash.
        So even a word with no known n-gram has a small vector of its own.
        """
        keys, contains = incidence(words, self.syllables, self.jamo)
        places = np.searchsorted(self.keys, keys)
        known = places < len(self.keys)
        known[known] = self.keys[places[known]] == keys[known]
        used, known_rows = np.unique(self.rows[places[known]], return_inverse=True)
        parts = np.concatenate([_untrained_rows(table.shape[1]), table[used]], dtype=np.float32)
        part_of = (_splitmix64(keys) % np.uint64(_UNTRAINED_ROWS)).astype(np.int32)
        part_of[known] = _UNTRAINED_ROWS + known_rows

        seen = own_rows >= 0
        counted = known[contains.indices] | np.repeat(~seen, np.diff(contains.indptr))
        weights = sparse.csr_array(
            (counted.astype(np.float32), part_of[contains.indices], contains.indptr),
            shape=(len(words), len(parts)),
        )
        sums = weights @ parts
        sums[seen] += table[own_rows[seen]]
        return sums / np.maximum(weights.sum(axis=1) + seen, 1)[:, None]


def index_ngrams(
    words: Sequence[str], counts: np.ndarray, syllables: Sizes, jamo: Sizes, max_rows: int
) -> tuple[NgramIndex, sparse.csr_array, int]:
    """Give rows to the vocabulary's n-grams, most frequent first, after the words' own rows.

    N-grams that occur in exactly the same words get the same gradient at every step, so one row stands
    for all of them; those of a single word share that word's own row. Returns the index, the matrix
    [words, rows] of how many of a word's parts each row stands for, and the rows wanted without `max_rows`.
    """
    keys, contains = incidence(words, syllables, jamo)
    word_hashes = _splitmix64(np.arange(len(words)))
    # The hash of a set of words is the sum of theirs: first each word alone, then the words of each n-gram.
    set_hashes = np.concatenate([word_hashes, contains.T.astype(np.uint64) @ word_hashes])
    distinct, groups = np.unique(set_hashes, return_inverse=True)
    own_groups, ngram_groups = groups[: len(words)], groups[len(words) :]

    frequency = np.zeros(len(distinct))
    frequency[ngram_groups] = contains.T @ counts.astype(np.float64)
    frequency[own_groups] = -1
    shared = np.argsort(-frequency, kind="stable")[: len(distinct) - len(words)]
    kept = np.concatenate([own_groups, shared])[:max_rows]
    row_of_group = np.full(len(distinct), -1, np.int32)
    row_of_group[kept] = np.arange(len(kept))

    rows = row_of_group[ngram_groups]
    stored = np.flatnonzero(rows >= 0)
    merge = sparse.csr_array(
        (np.ones(len(stored), np.float32), (stored, rows[stored])), shape=(len(keys), len(kept))
    )
    parts = contains @ merge + sparse.eye_array(len(words), len(kept), dtype=np.float32, format="csr")
    return NgramIndex(syllables, jamo, keys[stored], rows[stored]), parts, len(distinct)
