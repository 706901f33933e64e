"""Copies and near-copies, by MinHash (Broder 1997) over 5-letter pieces, with banding to find the pairs."""

import re

import numpy as np
from numpy.typing import NDArray

from pipeline.text.code_points import code_points

PIECE = 5
HASHES = 64
SHORTEST = 30
"""Letters. In a shorter text one word turns the meaning, so only copies count."""

_NOT_LETTERS = re.compile(r"[\W_]+")
_BAND = 4  # four 16-bit hashes, compared as one 64-bit number
_MULTIPLIERS = np.random.RandomState(0).randint(0, 2**31, HASHES).astype(np.uint32) * 2 + 1
_PAIRS_AT_ONCE = 100_000

Numbers = NDArray[np.int64]


def bare(text: str) -> str:
    """Texts that differ only in case, spacing and punctuation are copies."""
    return _NOT_LETTERS.sub("", text).lower() or text


def signatures(texts: list[str]) -> NDArray[np.uint16]:
    """[texts, HASHES]. The share of columns in which two rows agree estimates their Jaccard similarity."""
    if not texts:
        return np.empty((0, HASHES), np.uint16)
    letters = code_points("".join(texts))
    count = len(letters) - PIECE + 1
    mixed = np.zeros(count, np.uint64)
    for offset in range(PIECE):
        mixed += letters[offset : offset + count]
        mixed *= np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    pieces = (mixed >> np.uint64(32)).astype(np.uint32)
    ends = np.cumsum([len(text) for text in texts])
    # A piece that runs into the next text becomes a repeat of the last whole one.
    for back in range(1, PIECE):
        pieces[ends[:-1] - back] = pieces[ends[:-1] - PIECE]
    starts = np.concatenate([[0], ends[:-1]])
    result = np.empty((len(texts), HASHES), np.uint16)
    permuted = np.empty_like(pieces)
    for column, multiplier in enumerate(_MULTIPLIERS):
        np.multiply(pieces, multiplier, out=permuted)
        result[:, column] = np.minimum.reduceat(permuted, starts).astype(np.uint16)
    return result


def first_alike(keys: NDArray[np.generic]) -> Numbers:
    """For each position, the first one with the same key."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first[inverse]


def near_groups(sketches: NDArray[np.uint16], threshold: float) -> Numbers:
    """For each signature, the first one that a chain of near-copies links it to."""
    groups = np.arange(len(sketches))
    for start in range(0, HASHES, _BAND):
        keys = np.ascontiguousarray(sketches[:, start : start + _BAND]).view(np.uint64).ravel()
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
            agree = np.count_nonzero(sketches[left[pairs]] == sketches[right[pairs]], axis=1)
            alike[pairs] = agree >= threshold * HASHES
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
