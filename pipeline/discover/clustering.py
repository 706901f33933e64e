"""Divide texts into groups, by k-means on vectors that are smoothed over the neighbour graph."""

import warnings
from dataclasses import dataclass

import numpy as np

from pipeline.base.arrays import unit
from pipeline.discover.neighbours import MAX_GRAPH_ROWS, NeighbourGraph, Projection

GROUP_COUNTS = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96)
"""The numbers of groups that are tried when none is given."""
_MIN_MEAN_GROUP_SIZE = 15
_SMOOTHING_STEPS = 6
_MAX_CHOOSING_ROWS = 3000
_MAX_RESTARTS, _RESTARTED_GROUPS = 5, 400  # with many groups, the errors of one start even out


@dataclass(frozen=True, eq=False)
class TextMap:
    """Where each text lies among the others."""

    directions: np.ndarray
    """[rows, width] unit vectors."""
    smoothed: np.ndarray
    """[sampled rows, width] unit vectors, each drawn towards the dense region that its neighbours lead to."""
    anchors: np.ndarray
    """[rows]: the position in `smoothed` of each row, or of the nearest row to it that was sampled."""

    @classmethod
    def of(cls, vectors: np.ndarray) -> "TextMap":
        """From a vector for each text, in a random order: the first `MAX_GRAPH_ROWS` make the graph."""
        from sklearn.metrics import pairwise_distances_argmin

        directions = Projection.fit(vectors[:MAX_GRAPH_ROWS])(vectors)
        sampled, others = directions[:MAX_GRAPH_ROWS], directions[MAX_GRAPH_ROWS:]
        graph = NeighbourGraph.of(sampled)
        smoothed = sampled
        for _ in range(_SMOOTHING_STEPS):
            smoothed = 0.1 * smoothed + 0.9 * graph.average(smoothed)
        anchors = np.arange(len(sampled))
        if len(others):
            anchors = np.concatenate([anchors, pairwise_distances_argmin(others, sampled)])
        return cls(directions, unit(smoothed), anchors)

    def groups(self, count: int, seed: int = 0) -> list[np.ndarray]:
        """The rows of each of at most `count` groups: the largest group first, and in each the most typical row."""
        group_of = _k_means(self.smoothed, count, seed)[self.anchors]
        groups = [np.flatnonzero(group_of == number) for number in np.unique(group_of)]
        return [self._typical_first(rows) for rows in sorted(groups, key=len, reverse=True)]

    def natural_count(self, seed: int = 0) -> int:
        """The number of groups, of `GROUP_COUNTS`, that has the highest mean silhouette on a sample."""
        from sklearn.metrics import pairwise_distances, silhouette_score

        sample = self.smoothed[:_MAX_CHOOSING_ROWS]
        distances = pairwise_distances(sample)
        silhouettes = {}
        for count in GROUP_COUNTS:
            if count * _MIN_MEAN_GROUP_SIZE > len(sample):
                break
            group_of = _k_means(sample, count, seed, max_restarts=2)
            if group_of.max() > group_of.min():
                silhouettes[count] = silhouette_score(distances, group_of, metric="precomputed")
        return max(silhouettes, key=silhouettes.__getitem__, default=GROUP_COUNTS[0])

    def _typical_first(self, rows: np.ndarray) -> np.ndarray:
        """A typical row is close to its group's centre, both by itself and by its neighbours."""
        smoothed = self.smoothed[self.anchors[rows]]
        closeness = (self.directions[rows] + smoothed) @ smoothed.mean(axis=0)
        return rows[np.argsort(-closeness, kind="stable")]


def _k_means(vectors: np.ndarray, count: int, seed: int, max_restarts: int = _MAX_RESTARTS) -> np.ndarray:
    """Each vector's group, [rows]. Equal vectors may leave some groups empty."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    if count >= len(vectors):
        return np.arange(len(vectors))
    restarts = min(max(_RESTARTED_GROUPS // count, 1), max_restarts)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return KMeans(count, n_init=restarts, max_iter=50, random_state=seed).fit_predict(vectors)
