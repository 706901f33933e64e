"""Find copies and near-copies of texts.

Two texts are near-copies if one is the other with a few words added before or after it, such as a greeting,
or if they share most of their character 5-grams. That share is estimated by MinHash (Broder 1997), with
banding to find the pairs.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from pipeline.text.code_points import code_points

NGRAM_LENGTH = 5
HASHES = 64
DEFAULT_SIMILARITY = 0.8
MIN_MINHASH_LETTERS = 30
"""In a shorter text, one changed word changes the meaning."""
MAX_ADDED_WORDS = 4
"""At each end of a text."""
MIN_CORE_BYTES = 15
"""What is left without the added words must have 5 Hangul syllables, or 15 Latin letters."""

_NOT_LETTERS = re.compile(r"[\W_]+")
_BAND = 4  # four 16-bit hashes, compared as one 64-bit number
_MULTIPLIERS = np.random.RandomState(0).randint(0, 2**31, HASHES).astype(np.uint32) * 2 + 1
_PAIRS_AT_ONCE = 100_000

Numbers = NDArray[np.int64]
Hashes = NDArray[np.uint64]


def bare(text: str) -> str:
    """The text's letters in lower case. Texts that differ only in case, spacing and punctuation are copies."""
    return _NOT_LETTERS.sub("", text).lower() or text


class CopyIndex:
    """The hashes by which copies and near-copies are found, for texts that come a batch at a time.

    Its methods give groups as [texts] arrays, in which a group is known by the position of its first text.
    """

    def __init__(self, find_near_copies: bool = True) -> None:
        self.find_near_copies = find_near_copies
        self._hashes = bytearray()
        self._lengths = bytearray()
        self._signatures = bytearray()
        self._core_hashes = bytearray()
        self._core_counts = bytearray()

    def add(self, texts: Sequence[str]) -> None:
        """Append texts."""
        letters = [bare(text) for text in texts]
        self._hashes += np.array([xxh3_64_intdigest(each.encode()) for each in letters], np.uint64).tobytes()
        self._lengths += np.array([len(each) for each in letters], np.int32).tobytes()
        if not self.find_near_copies:
            return
        self._signatures += signatures(
            [each for each in letters if len(each) >= MIN_MINHASH_LETTERS]
        ).tobytes()
        cores = [[xxh3_64_intdigest(core) for core in _cores(text)] for text in texts]
        self._core_hashes += np.array([core for of_text in cores for core in of_text], np.uint64).tobytes()
        self._core_counts += bytes(len(of_text) for of_text in cores)

    @property
    def hashes(self) -> Hashes:
        """[texts] the hash of each text's `bare` form."""
        return np.frombuffer(self._hashes, np.uint64)

    @property
    def lengths(self) -> NDArray[np.int32]:
        """[texts] the length of each text's `bare` form."""
        return np.frombuffer(self._lengths, np.int32)

    def copies(self) -> Numbers:
        """Group the texts that have the same letters."""
        return first_alike(self.hashes)

    def near_copies(self, min_similarity: float = DEFAULT_SIMILARITY) -> Numbers:
        """Group the texts that a chain of near-copies links. `min_similarity` is a Jaccard similarity."""
        groups = self.copies()
        if not self.find_near_copies:
            return groups
        long_texts = np.flatnonzero(self.lengths >= MIN_MINHASH_LETTERS)
        stored = np.frombuffer(self._signatures, np.uint16).reshape(-1, HASHES)
        groups = join(groups, long_texts, long_texts[_similar_signatures(stored, min_similarity)])
        return join(groups, *self._extended_texts())

    def _extended_texts(self) -> tuple[Numbers, Numbers]:
        """Pairs of positions: a text, and the shorter text that is one of its cores."""
        core_hashes = np.frombuffer(self._core_hashes, np.uint64)
        owners = np.repeat(np.arange(len(self.hashes)), np.frombuffer(self._core_counts, np.uint8))
        known, first_text = np.unique(self.hashes, return_index=True)
        places = np.searchsorted(known, core_hashes).clip(max=len(known) - 1)
        found = known[places] == core_hashes
        return owners[found], first_text[places[found]]


def _cores(text: str) -> Iterator[bytes]:
    """The bare forms of a text without its first and last few words, if they keep half of it or more."""
    words = _NOT_LETTERS.sub(" ", text).lower().encode().split()
    whole = b"".join(words)
    min_length = max(MIN_CORE_BYTES, len(whole) / 2)
    starts, ends = [0], [len(whole)]
    for word in words[:MAX_ADDED_WORDS]:
        starts.append(starts[-1] + len(word))
    for word in reversed(words[-MAX_ADDED_WORDS:]):
        ends.append(ends[-1] - len(word))
    for start in starts:
        for end in ends:
            if min_length <= end - start < len(whole):
                yield whole[start:end]


def signatures(texts: list[str]) -> NDArray[np.uint16]:
    """[texts, HASHES]. The share of columns in which two rows agree estimates their Jaccard similarity."""
    if not texts:
        return np.empty((0, HASHES), np.uint16)
    letters = code_points("".join(texts))
    count = len(letters) - NGRAM_LENGTH + 1
    mixed = np.zeros(count, np.uint64)
    for offset in range(NGRAM_LENGTH):
        mixed += letters[offset : offset + count]
        mixed *= np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    ngrams = (mixed >> np.uint64(32)).astype(np.uint32)
    ends = np.cumsum([len(text) for text in texts])
    # An n-gram that runs into the next text becomes a repeat of the last whole one.
    for back in range(1, NGRAM_LENGTH):
        ngrams[ends[:-1] - back] = ngrams[ends[:-1] - NGRAM_LENGTH]
    starts = np.concatenate([[0], ends[:-1]])
    result = np.empty((len(texts), HASHES), np.uint16)
    permuted = np.empty_like(ngrams)
    for column, multiplier in enumerate(_MULTIPLIERS):
        np.multiply(ngrams, multiplier, out=permuted)
        result[:, column] = np.minimum.reduceat(permuted, starts).astype(np.uint16)
    return result


def first_alike(keys: NDArray[np.generic]) -> Numbers:
    """For each position, the first one with the same key."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first[inverse]


def _similar_signatures(stored: NDArray[np.uint16], min_similarity: float) -> Numbers:
    """For each signature, the first one that a chain of similar signatures links it to."""
    groups = np.arange(len(stored))
    for start in range(0, HASHES, _BAND):
        keys = np.ascontiguousarray(stored[:, start : start + _BAND]).view(np.uint64).ravel()
        order = np.argsort(keys, kind="stable")
        same = np.flatnonzero(keys[order[1:]] == keys[order[:-1]]) + 1
        heads = np.arange(len(order))
        heads[same] = 0
        # Each member of a bucket meets its head and its neighbour, which keeps a huge bucket linear.
        left = np.tile(order[same], 2)
        right = np.concatenate([order[np.maximum.accumulate(heads)[same]], order[same - 1]])
        alike = groups[left] != groups[right]
        for at in range(0, len(left), _PAIRS_AT_ONCE):
            pairs = at + np.flatnonzero(alike[at : at + _PAIRS_AT_ONCE])
            agree = np.count_nonzero(stored[left[pairs]] == stored[right[pairs]], axis=1)
            alike[pairs] = agree >= min_similarity * HASHES
        groups = join(groups, left[alike], right[alike])
    return groups


def join(groups: Numbers, left: Numbers, right: Numbers) -> Numbers:
    """Merge the groups of each pair. A group is known by its first member."""
    apart = groups[left] != groups[right]
    if not apart.any():
        return groups
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = (groups[left[apart]], groups[right[apart]])
    graph = coo_array((np.ones(len(ends[0]), bool), ends), shape=(len(groups), len(groups)))
    return first_alike(connected_components(graph, directed=False)[1][groups])
