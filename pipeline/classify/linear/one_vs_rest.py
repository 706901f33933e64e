"""Each class against the rest, for any number of settings and folds."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from pipeline.classify.linear.solver import LANES, STEP, count_rows, in_steps, solve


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
    """[rows, features], `in_steps`: the n-grams, and then any dense vectors."""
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
        matrix = sparse.hstack([self.matrix, in_steps(sparse.csr_matrix(vectors))], format="csr")
        return replace(self, matrix=matrix, vector_width=vectors.shape[1])

    def with_ngrams(self, ngrams: sparse.csr_matrix) -> "OneVsRest":
        """The same problem and vectors, with other n-grams."""
        return replace(self, matrix=sparse.hstack([ngrams, self.matrix[:, self.ngram_count :]], format="csr"))

    def of_rows(self, rows: np.ndarray) -> "OneVsRest":
        """The problem of these rows alone, without the n-grams that none of them has."""
        matrix = self.matrix[rows]
        is_used = np.arange(matrix.shape[1]) >= self.ngram_count
        is_used[matrix.indices] = True
        return replace(
            self,
            matrix=matrix[:, is_used],
            membership=self.membership[rows],
            row_weights=self.row_weights[rows],
        )

    def ngram_lengths(self) -> np.ndarray:
        """The length of each n-gram's column."""
        squares = np.bincount(self.matrix.indices, (STEP * self.matrix.data) ** 2, self.matrix.shape[1])
        return np.sqrt(squares[: self.ngram_count])

    @cached_property
    def _ngram_entries(self) -> int:
        if not self.vector_width:
            return self.matrix.nnz
        return int(np.count_nonzero(self.matrix.indices < self.ngram_count))

    def work(self, fits: int) -> int:
        """The n-gram entries that one pass over so many fits reads.

        Vectors don't count, so that using them never costs a model its folds.
        """
        return self._ngram_entries * math.ceil(fits * self.membership.shape[1] / LANES)

    def margins(self, fits: Sequence[Fit], rows: np.ndarray) -> np.ndarray:
        """Each fit's margins for some rows, [fits, rows, columns]."""
        scored = self.matrix[rows] * STEP
        found = np.hstack([scored @ weights + bias for weights, bias in self.weights(fits)])
        return found.reshape(len(rows), len(fits), -1).transpose(1, 0, 2)

    def weights(self, fits: Sequence[Fit]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Weights [features, lanes] and biases [lanes], a few lanes at a time: each fit's columns in turn."""
        lanes = [(fit, column) for fit in fits for column in range(self.membership.shape[1])]
        for first in range(0, len(lanes), LANES):
            owners, columns = map(list, zip(*lanes[first : first + LANES], strict=True))
            yield solve(
                self.matrix,
                2 * self.membership[:, columns].astype(np.float32) - 1,  # from -1 to 1
                self._cost(owners, columns),
                self._scale(owners, columns),
                self.seed,
            )

    def _cost(self, owners: list[Fit], columns: list[int]) -> np.ndarray:
        """The weight of each row's loss, [rows, lanes]. Each lane has a fit and a column."""
        cost = np.empty((len(self.membership), len(owners)), np.float32)
        for lane, (fit, column) in enumerate(zip(owners, columns, strict=True)):
            class_weights = np.where(self.membership[:, column] > 0.5, self.positive_weights[column], 1)
            cost[:, lane] = fit.c * fit.rows * self.row_weights * class_weights
        return cost

    def _scale(self, owners: list[Fit], columns: list[int]) -> np.ndarray | None:
        """The square of the factor on each feature, [features, lanes]. None if all are 1."""
        bayes = [lane for lane, fit in enumerate(owners) if fit.naive_bayes]
        if not bayes and not self.vector_width:
            return None
        scale = np.ones((self.matrix.shape[1], len(owners)), np.float32)
        scale[self.ngram_count :] = [fit.vector_weight for fit in owners]
        if bayes:
            membership = self.membership[:, np.array(columns)[bayes]].astype(np.float32)  # [rows, lanes]
            included = np.column_stack([owners[lane].rows for lane in bayes])  # [rows, lanes] bool
            # The log-count ratio of Wang and Manning (2012), from the included rows alone.
            ratios = self._log_shares(membership * included)
            ratios -= self._log_shares((1 - membership) * included)
            scale[: self.ngram_count, bayes] = np.square(ratios, out=ratios)
        return scale

    def _log_shares(self, row_weights: np.ndarray) -> np.ndarray:
        """ln(p / |p|), [n-grams, lanes], where p is 1 plus the weights of the rows that have the n-gram."""
        counts = np.ones((self.ngram_count, row_weights.shape[1]), np.float32)
        count_rows(self.matrix.indptr, self.matrix.indices, np.ascontiguousarray(row_weights), counts)
        counts /= counts.sum(0, dtype=np.float64).astype(np.float32)
        return np.log(counts, out=counts)
