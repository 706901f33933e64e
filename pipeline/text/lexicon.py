"""Finding a dictionary's words in text by longest match, for many texts at once, in NumPy.

It stands in for a morphological analyser where speed matters: `배송이늦어요` is `배송 이 늦어 요`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pipeline.text.code_points import code_points
from pipeline.text.documents import offsets

_CODE_POINTS = 0x110000


@dataclass(frozen=True)
class Matches:
    """The words found in some texts, in the order of reading."""

    rows: np.ndarray
    """[matches], each word's position in the dictionary."""
    starts: np.ndarray
    """[texts + 1], indices into `rows`."""


@dataclass(frozen=True, eq=False)
class Lexicon:
    """A trie in two arrays. Node 0 is the root, and edge i leads to node i + 1."""

    edges: np.ndarray
    """[edges] uint64, ascending: the parent node × the number of code points + the character's code point."""
    rows: np.ndarray
    """[edges] int32: the word that ends with this edge, or -1."""

    @classmethod
    def of(cls, words: Sequence[str]) -> Self:
        """The trie of some distinct words, none of which is empty or holds a line break."""
        lengths = np.array([len(word) for word in words])
        codes, starts = code_points("".join(words)), offsets(lengths)
        nodes = np.zeros(len(words), np.uint64)
        edges = np.empty(0, np.uint64)
        for depth in range(lengths.max()):
            longer = np.flatnonzero(lengths > depth)
            steps = nodes[longer] * _CODE_POINTS + codes[starts[longer] + depth]
            new_edges, edge_of_word = np.unique(steps, return_inverse=True)
            nodes[longer] = len(edges) + edge_of_word + 1
            edges = np.concatenate([edges, new_edges])
        rows = np.full(len(edges), -1, np.int32)
        rows[nodes - 1] = np.arange(len(words))
        return cls(edges, rows)

    def find(self, texts: Sequence[str]) -> Matches:
        """Read each text from the left, always taking the longest word. Characters that start none are skipped."""
        codes = code_points("\n".join(texts) + "\n")
        rows, lengths = self._longest_at_each_position(codes)
        begins = np.flatnonzero(lengths)
        begins = begins[_left_to_right(begins, begins + lengths[begins])]
        bounds = offsets(np.fromiter(map(len, texts), np.int64, len(texts)) + 1)
        return Matches(rows[begins], np.searchsorted(begins, bounds))

    @cached_property
    def _first_edges(self) -> np.ndarray:
        """The root's edge for each code point, or -1. The last entry stands for all higher code points."""
        firsts = self.edges[self.edges < _CODE_POINTS]
        table = np.full(int(firsts[-1]) + 2, -1)
        table[firsts] = np.arange(len(firsts))
        return table

    def _longest_at_each_position(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The row and the length of the longest word that begins at each position. The length is 0 if none does."""
        rows, lengths = np.zeros(len(codes), np.intp), np.zeros(len(codes), np.intp)
        edges = self._first_edges.take(codes, mode="clip")
        begins = np.flatnonzero(edges >= 0)
        edges = edges[begins]
        depth = 1
        while len(begins):  # the final line break ends every walk
            words = self.rows[edges]
            complete = np.flatnonzero(words >= 0)
            rows[begins[complete]] = words[complete]
            lengths[begins[complete]] = depth

            steps = (edges + 1).astype(np.uint64) * _CODE_POINTS + codes[begins + depth]
            edges = np.searchsorted(self.edges, steps)
            going_on = np.flatnonzero(self.edges.take(edges, mode="clip") == steps)
            begins, edges = begins[going_on], edges[going_on]
            depth += 1
        return rows, lengths


def _left_to_right(begins: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Of spans with ascending `begins`, those that are taken when each is followed by the first after it. Bool."""
    # A span that no earlier one reaches into is certainly taken, so all chains are followed at once from those.
    taken = np.ones(len(begins) + 1, bool)
    taken[1:-1] = begins[1:] >= np.maximum.accumulate(ends)[:-1]
    following = np.searchsorted(begins, ends)
    current = np.flatnonzero(taken[:-1])
    while len(current):
        current = following[current]
        current = current[~taken[current]]
        taken[current] = True
    return taken[:-1]
