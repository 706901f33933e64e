"""Find copies and near-copies of texts.

Two texts are near-copies if one is the other with a few words added before or after it, such as a greeting,
or if they share most of their character 5-grams. That share is estimated by MinHash (Broder 1997), with
banding to find the pairs. `overlap` finds a third kind, among the first texts of a data set.
"""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from pipeline.corpus.letters import Words
from pipeline.corpus.overlap import OverlapIndex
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
        self._labelled = bytearray()
        self._signatures = bytearray()
        self._whole_hashes = bytearray()
        self._core_hashes = bytearray()
        self._core_counts = bytearray()
        self.overlaps = OverlapIndex()

    def add(self, texts: Sequence[str], labelled: Sequence[bool] | None = None) -> None:
        """Append texts. `labelled` says which have a label; by default all do."""
        labelled = labelled or [True] * len(texts)
        first_position = len(self._labelled)
        self._labelled += bytes(labelled)
        words = Words.of(texts)
        letters = [letters or text for letters, text in zip(words.bare_texts, texts, strict=True)]
        self._hashes += np.array([xxh3_64_intdigest(each.encode()) for each in letters], np.uint64).tobytes()
        self._lengths += np.array([len(each) for each in letters], np.int32).tobytes()
        if not self.find_near_copies:
            return
        self.overlaps.add(letters, labelled, first_position)
        long_texts = [each for each in letters if len(each) >= MIN_MINHASH_LETTERS]
        self._signatures += signatures(long_texts).tobytes()
        self._whole_hashes += words.hashes(words.text_starts[:-1], words.text_starts[1:]).tobytes()
        core_hashes, core_counts = _cores(words)
        self._core_hashes += core_hashes.tobytes()
        self._core_counts += core_counts.astype(np.uint8).tobytes()

    @property
    def hashes(self) -> Hashes:
        """[texts] the hash of each text's `bare` form."""
        return np.frombuffer(self._hashes, np.uint64)

    @property
    def lengths(self) -> NDArray[np.int32]:
        """[texts] the length of each text's `bare` form."""
        return np.frombuffer(self._lengths, np.int32)

    @property
    def labelled(self) -> NDArray[np.bool_]:
        """[texts] whether each has a label."""
        return np.frombuffer(self._labelled, bool)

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
        core_ends = np.cumsum(np.frombuffer(self._core_counts, np.uint8), dtype=np.int64)
        known, first_text = np.unique(np.frombuffer(self._whole_hashes, np.uint64), return_index=True)
        # Few cores are whole texts, so a table of the hashes' top bits rules most out before the slower search.
        shift = np.uint64(64 - len(known).bit_length() - 4)
        has_top_bits = np.zeros(1 << (64 - int(shift)), bool)
        has_top_bits[known >> shift] = True
        likely = np.flatnonzero(has_top_bits[core_hashes >> shift])
        places = np.searchsorted(known, core_hashes[likely]).clip(max=len(known) - 1)
        found = known[places] == core_hashes[likely]
        return np.searchsorted(core_ends, likely[found], side="right"), first_text[places[found]]


def _cores(words: Words) -> tuple[Hashes, Numbers]:
    """Hash each text without its first and last few words, in every way that keeps half of it or more.

    Returns the hashes, text after text, and how many each text has.
    """
    starts, ends = words.text_starts[:-1, None, None], words.text_starts[1:, None, None]  # [texts, 1, 1]
    dropped = np.arange(MAX_ADDED_WORDS + 1)
    first = np.minimum(starts + dropped[:, None], ends)  # [texts, dropped in front, 1]
    end = np.maximum(ends - dropped, starts)  # [texts, 1, dropped behind]
    whole = words.bytes_before[ends] - words.bytes_before[starts]
    kept = words.bytes_before[end] - words.bytes_before[first]  # [texts, in front, behind]
    is_core = (kept >= np.maximum(MIN_CORE_BYTES, whole / 2)) & (kept < whole)
    return words.hashes(first, end)[is_core], is_core.sum((1, 2))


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
