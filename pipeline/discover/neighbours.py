"""A graph that joins each text to its nearest neighbours, and averaging along it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pipeline.base.arrays import unit

NEIGHBOURS = 10
MAX_WIDTH = 128
MAX_GRAPH_ROWS = 15_000
"""Finding neighbours takes time in the square of the rows, so of more rows a sample makes the graph."""


def sample_by_key(keys: Sequence[str], count: int = MAX_GRAPH_ROWS) -> list[int]:
    """The positions of the lowest keys. Keys are hashes, so the sample is random, and changes little with new rows."""
    return sorted(range(len(keys)), key=keys.__getitem__)[:count]


@dataclass(frozen=True, eq=False)
class Projection:
    """Centres vectors, and keeps their main components. Without that, all texts of one field look alike."""

    centre: np.ndarray
    """[width]"""
    axes: np.ndarray
    """[width, at most MAX_WIDTH]"""

    @classmethod
    def fit(cls, vectors: np.ndarray) -> "Projection":
        centre = vectors.mean(axis=0)
        centred = unit(vectors - centre)
        _, axes = np.linalg.eigh(centred.T @ centred)
        return cls(centre, axes[:, -MAX_WIDTH:])

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        """Unit vectors, [rows, at most MAX_WIDTH]."""
        return unit(vectors @ self.axes - self.centre @ self.axes)


@dataclass(frozen=True, eq=False)
class NeighbourGraph:
    links: sparse.csr_matrix
    """[rows, rows]: 1 where one row is among the other's nearest, and 2 where both are."""

    @classmethod
    def of(cls, directions: np.ndarray) -> "NeighbourGraph":
        """From unit vectors. With few rows, each gets fewer neighbours."""
        from sklearn.neighbors import kneighbors_graph

        if len(directions) < 2:
            return cls(sparse.csr_matrix((len(directions), len(directions)), dtype=np.float32))
        neighbours = min(NEIGHBOURS, max(len(directions) // 20, 1))
        nearest = kneighbors_graph(directions, neighbours).astype(np.float32)
        return cls((nearest + nearest.T).tocsr())

    def among(self, rows: np.ndarray) -> "NeighbourGraph":
        """The graph without the other rows."""
        return NeighbourGraph(self.links[rows][:, rows])

    def average(self, values: np.ndarray) -> np.ndarray:
        """The mean of each row's neighbours' values, [rows, columns]. A row with no neighbour gets zeros."""
        degrees = np.asarray(self.links.sum(axis=1))
        return self.links @ values / np.maximum(degrees, 1)

    def diffuse(self, values: np.ndarray, reach: float, steps: int) -> np.ndarray:
        """Let values flow along the links (Zhou et al. 2004), [rows, columns].

        F ← reach · average(F) + (1 − reach) · values
        """
        diffused = values
        for _ in range(steps):
            diffused = reach * self.average(diffused) + (1 - reach) * values
        return diffused
