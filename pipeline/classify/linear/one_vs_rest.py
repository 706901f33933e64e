"""Each class against the rest, for any number of settings and folds."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from pipeline.classify.linear.solver import LANES, solve


@dataclass(frozen=True, eq=False)
class Fit:
    """One model to train."""

    c: float
    naive_bayes: bool
    rows: np.ndarray
    """[rows] bool: those that it trains on."""
    vector_weight: float = 0.0
    """The square of a factor on the dense vectors."""


@dataclass(frozen=True, eq=False)
class OneVsRest:
    matrix: sparse.csr_matrix
    """[rows, features] float32: the n-grams, and then any dense vectors."""
    membership: np.ndarray
    """[rows, columns]: whether a row has the class or, as a soft target, how probable that is."""
    row_weights: np.ndarray
    """[rows]"""
    positive_weights: np.ndarray
    """[columns]: a further weight on the rows that have the class."""
    seed: int
    vector_width: int = 0
    """How many of the features, the last ones, are dense vectors."""

    @property
    def ngram_count(self) -> int:
        return self.matrix.shape[1] - self.vector_width

    def with_vectors(self, vectors: np.ndarray) -> "OneVsRest":
        """The same problem, with dense `vectors` [rows, width] after the n-grams."""
        matrix = sparse.hstack([self.matrix, sparse.csr_matrix(vectors)], format="csr")
        return replace(self, matrix=matrix, vector_width=vectors.shape[1])

    def with_ngrams(self, ngrams: sparse.csr_matrix) -> "OneVsRest":
        """The same problem and vectors, with other n-grams."""
        return replace(self, matrix=sparse.hstack([ngrams, self.matrix[:, self.ngram_count :]], format="csr"))

    def ngram_lengths(self) -> np.ndarray:
        """The length of each n-gram's column."""
        squares = np.bincount(self.matrix.indices, self.matrix.data**2, self.matrix.shape[1])
        return np.sqrt(squares[: self.ngram_count])

    @cached_property
    def _ngram_entries(self) -> int:
        return int(np.count_nonzero(self.matrix.indices < self.ngram_count))

    def work(self, fits: int) -> int:
        """The n-gram entries that one pass over so many fits reads.

        Vectors don't count, so that using them never costs a model its folds.
        """
        return self._ngram_entries * math.ceil(fits * self.membership.shape[1] / LANES)

    def margins(self, fits: Sequence[Fit], rows: np.ndarray) -> np.ndarray:
        """Each fit's margins for some rows, [fits, rows, columns]."""
        scored = self.matrix[rows]
        found = np.hstack([scored @ weights + bias for weights, bias in self.weights(fits)])
        return found.reshape(len(rows), len(fits), -1).transpose(1, 0, 2)

    def weights(self, fits: Sequence[Fit]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Weights [features, lanes] and biases [lanes], a few lanes at a time: each fit's columns in turn."""
        lanes = [(fit, column) for fit in fits for column in range(self.membership.shape[1])]
        for first in range(0, len(lanes), LANES):
            owners, columns = map(list, zip(*lanes[first : first + LANES], strict=True))
            membership = self.membership[:, columns].astype(np.float32)  # [rows, lanes]
            included = np.column_stack([fit.rows for fit in owners])  # [rows, lanes] bool
            cost = np.where(membership > 0.5, self.positive_weights[columns], 1) * included
            cost *= self.row_weights[:, None] * [fit.c for fit in owners]
            bayes = np.array([fit.naive_bayes for fit in owners])  # [lanes] bool
            scale = None
            if bayes.any() or self.vector_width:
                scale = np.ones((self.matrix.shape[1], len(owners)), np.float32)
                scale[self.ngram_count :] = [fit.vector_weight for fit in owners]
                if bayes.any():
                    ratios = self._log_count_ratios(membership[:, bayes], included[:, bayes])
                    scale[: self.ngram_count, bayes] = ratios**2
            targets = 2 * membership - 1  # from -1 to 1
            yield solve(self.matrix, targets, cost, scale, self.seed)

    @cached_property
    def _occurs(self) -> sparse.csc_matrix:
        """[n-grams, rows], 1 where the row has the n-gram."""
        matrix = self.matrix[:, : self.ngram_count] if self.vector_width else self.matrix
        return sparse.csr_matrix((np.ones_like(matrix.data), matrix.indices, matrix.indptr), matrix.shape).T

    def _log_count_ratios(self, membership: np.ndarray, included: np.ndarray) -> np.ndarray:
        """ln(p / |p|) − ln(q / |q|) of Wang and Manning (2012), from the included rows alone. [n-grams, lanes]"""
        inside = self._occurs @ (membership * included) + 1
        outside = self._occurs @ ((1 - membership) * included) + 1
        return np.log(inside / outside * (outside.sum(0) / inside.sum(0)))
