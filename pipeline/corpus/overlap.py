"""Find texts that share most of their uncommon wording: one message with another greeting, number or typo.

A text is the set of its n-grams of UTF-8 bytes, without digits. Those that many texts have, as a footer's or a
template's, are left out. Two texts overlap if the cosine of what remains is high.
"""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

MAX_TEXTS = 30_000
"""So many labelled texts are compared, and as many others. Time and memory grow with it."""

_NGRAM_BYTES = 9  # three Hangul syllables
_MAX_BYTES = 400  # that are read of one text
_MIN_COSINE = 0.6
_MIN_SHARED_NGRAMS = 12  # seven syllables in a row
_MIN_COPIES, _MAX_COPIES, _COPIES_PER_TEXT = 4, 20, 0.02
_TEXTS_AT_ONCE = 2000
_DIGITS = re.compile(r"\d+")

Numbers = NDArray[np.int64]


def max_copies(texts: int) -> int:
    """How many variants of one message a set of this size may hold. What more texts share is boilerplate."""
    return int(np.clip(_COPIES_PER_TEXT * texts, _MIN_COPIES, _MAX_COPIES))


class OverlapIndex:
    """The starts of the texts that are compared, which come a batch at a time."""

    def __init__(self) -> None:
        self._starts: list[bytes] = []
        self._positions: list[int] = []
        self._counts: Counter[bool] = Counter()

    def add(self, bare_texts: Sequence[str], labelled: Sequence[bool], first_position: int) -> None:
        """Append texts, of which the first has this position among all."""
        for position, (text, has_label) in enumerate(zip(bare_texts, labelled, strict=True), first_position):
            if self._counts[has_label] < MAX_TEXTS:
                self._counts[has_label] += 1
                self._starts.append(_DIGITS.sub("", text[:_MAX_BYTES]).encode()[:_MAX_BYTES])
                self._positions.append(position)

    def pairs(self, copies: Numbers) -> tuple[Numbers, Numbers]:
        """The positions of the two texts of each overlapping pair. `copies` has each text's first copy."""
        from scipy.sparse import csr_array

        _, distinct = np.unique(copies[self._positions], return_index=True)
        positions = np.array(self._positions, np.int64)[distinct]
        ngrams, owners = _ngrams([self._starts[row] for row in distinct.tolist()])
        _, columns, texts_with_ngram = np.unique(ngrams, return_inverse=True, return_counts=True)
        frequency = texts_with_ngram[columns]
        is_uncommon = frequency <= max_copies(len(positions))
        sizes = np.bincount(owners[is_uncommon], minlength=len(positions))
        kept = is_uncommon & (frequency > 1)
        shape = (len(positions), len(texts_with_ngram))
        has_ngram = csr_array((np.ones(kept.sum(), np.int32), (owners[kept], columns[kept])), shape=shape)
        texts_of_ngram = has_ngram.T.tocsr()

        left, right = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        for start in range(0, len(positions), _TEXTS_AT_ONCE):
            shared = (has_ngram[start : start + _TEXTS_AT_ONCE] @ texts_of_ngram).tocoo()
            first, second = shared.row + start, shared.col
            needed = np.maximum(_MIN_COSINE * np.sqrt(sizes[first] * sizes[second]), _MIN_SHARED_NGRAMS)
            overlaps = (first < second) & (shared.data >= needed)
            left.append(positions[first[overlaps]])
            right.append(positions[second[overlaps]])
        return np.concatenate(left), np.concatenate(right)


def _ngrams(texts: list[bytes]) -> tuple[NDArray[np.uint64], Numbers]:
    """The hash of each distinct n-gram of each text, and the position of its text."""
    lengths = np.array([len(text) for text in texts], np.int64)
    data = np.frombuffer(b"".join(texts) + bytes(_NGRAM_BYTES), np.uint8)
    total = int(lengths.sum())
    hashes = np.zeros(total, np.uint64)
    for offset in range(_NGRAM_BYTES):
        hashes += data[offset : offset + total]
        hashes *= np.uint64(0x9E3779B97F4A7C15)
    owners = np.repeat(np.arange(len(texts), dtype=np.uint64), lengths)
    is_whole = np.arange(total) + _NGRAM_BYTES <= np.repeat(np.cumsum(lengths), lengths)

    # The low bits of each hash give way to its text's position, so that one sort drops the repeats within a text.
    owner_bits = np.uint64((2 * MAX_TEXTS).bit_length())
    pairs = np.sort((hashes >> owner_bits << owner_bits | owners)[is_whole])
    pairs = pairs[np.diff(pairs, prepend=~pairs[:1]) != 0]
    ngrams = pairs >> owner_bits
    return ngrams, (pairs - (ngrams << owner_bits)).astype(np.int64)
