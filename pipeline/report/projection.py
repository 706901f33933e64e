"""Vectors laid on a plane, for a picture."""

import numpy as np

_MIN_TSNE_ROWS = 30
_STEPS = 250
_EXAGGERATED_STEPS = 75
_EXAGGERATION = 6.0


def flatten(vectors: np.ndarray, neighbours: int) -> np.ndarray:
    """Project vectors onto a plane by t-SNE, or by PCA if there are few. Their lengths are ignored.

    Args:
        vectors: [rows, width].
        neighbours: t-SNE's perplexity.

    Returns:
        The points, [rows, 2].
    """
    # Two columns of zeros give it two axes at any width.
    directions = np.pad(vectors.astype(np.float32), [(0, 0), (0, 2)])
    directions /= np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), 1e-12)
    directions -= directions.mean(axis=0)
    main_axes = np.linalg.eigh(directions.T @ directions)[1][:, -2:]
    points = directions @ main_axes
    if len(np.unique(directions, axis=0)) < _MIN_TSNE_ROWS:
        return points
    affinities = _affinities(directions, perplexity=min(neighbours, len(vectors) / 4))
    return _tsne(affinities, 1e-4 * points / points.std())


def _squared_distances(points: np.ndarray, plus: float = 0.0) -> np.ndarray:
    """|a - b|² + `plus` for every pair, as one matrix product."""
    squares = (points**2).sum(1)
    ones = np.ones_like(squares)
    left = np.column_stack([-2 * points, squares + plus, ones])  # [rows, width + 2]
    right = np.column_stack([points, ones, squares])
    return left @ right.T


def _affinities(points: np.ndarray, perplexity: float) -> np.ndarray:
    """The joint probabilities P, [rows, rows]. Each row's Gaussian gets its width by bisection."""
    distances = _squared_distances(points)
    np.fill_diagonal(distances, np.inf)
    nearest = np.argsort(distances, axis=1)[:, : int(3 * perplexity)]
    gaps = np.take_along_axis(distances, nearest, 1).astype(np.float64)
    gaps -= gaps[:, :1]
    log_precision = np.zeros((len(points), 1))
    for step in 16 * 0.5 ** np.arange(20):
        shares = np.exp(-gaps * np.exp(log_precision))
        shares /= shares.sum(1, keepdims=True)
        entropy = -(shares * np.log(shares + 1e-300)).sum(1, keepdims=True)
        log_precision += step * np.sign(entropy - np.log(perplexity))
    conditional = np.zeros_like(distances)
    np.put_along_axis(conditional, nearest, shares, 1)
    return (conditional + conditional.T) / (2 * len(points))


def _tsne(affinities: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Exact t-SNE from these starting points. For a picture's few rows it is faster than a tree's estimate."""
    velocity = np.zeros_like(points)
    for step in range(_STEPS):
        exaggeration = _EXAGGERATION if step < _EXAGGERATED_STEPS else 1.0
        kernel = np.reciprocal(_squared_distances(points, plus=1))  # Student's t, [rows, rows]
        # (P - Q / exaggeration) * kernel, in place
        forces = kernel * np.float32(-1 / (exaggeration * (kernel.sum() - len(points))))
        forces += affinities
        forces *= kernel
        sums = forces @ np.column_stack([points, np.ones_like(points[:, 0])])
        gradient = sums[:, 2:] * points - sums[:, :2]
        velocity = 0.8 * velocity - len(points) * gradient
        points = points + velocity
    return points
