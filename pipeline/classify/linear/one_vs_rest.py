"""Each class against the rest, for any number of settings and folds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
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


@dataclass(frozen=True, eq=False)
class OneVsRest:
    matrix: sparse.csr_matrix
    """[rows, features] float32."""
    membership: np.ndarray
    """[rows, columns]: whether a row has the class or, as a soft target, how probable that is."""
    row_weights: np.ndarray
    """[rows]"""
    positive_weights: np.ndarray
    """[columns]: a further weight on the rows that have the class."""
    seed: int

    def work(self, fits: int) -> int:
        """The matrix entries that one pass over so many fits reads."""
        return self.matrix.nnz * -(-fits * self.membership.shape[1] // LANES)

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
            membership = self.membership[:, columns].astype(np.float32)
            included = np.column_stack([fit.rows for fit in owners])
            cost = np.where(membership > 0.5, self.positive_weights[columns], 1) * included
            cost *= self.row_weights[:, None] * [fit.c for fit in owners]
            scale, bayes = None, np.array([fit.naive_bayes for fit in owners])
            if bayes.any():
                scale = np.ones((self.matrix.shape[1], len(owners)), np.float32)
                scale[:, bayes] = self._log_count_ratios(membership[:, bayes], included[:, bayes]) ** 2
            yield solve(self.matrix, 2 * membership - 1, cost, scale, self.seed)

    @cached_property
    def _occurs(self) -> sparse.csc_matrix:
        """[features, rows], 1 where the row has the feature."""
        matrix = self.matrix
        return sparse.csr_matrix((np.ones_like(matrix.data), matrix.indices, matrix.indptr), matrix.shape).T

    def _log_count_ratios(self, membership: np.ndarray, included: np.ndarray) -> np.ndarray:
        """ln(p / |p|) − ln(q / |q|) of Wang and Manning (2012), from the included rows alone. [features, lanes]"""
        inside = self._occurs @ (membership * included) + 1
        outside = self._occurs @ ((1 - membership) * included) + 1
        return np.log(inside / outside * (outside.sum(0) / inside.sum(0)))
