"""Vectors laid on a plane, for a picture."""

import numpy as np
from sklearn.manifold import TSNE
from sklearn.preprocessing import normalize

_FEWEST_FOR_TSNE = 30


def flatten(vectors: np.ndarray, neighbours: int) -> np.ndarray:
    """[rows, 2], by t-SNE, or along the two main axes if there are few rows. Only directions count."""
    directions = normalize(np.pad(vectors, [(0, 0), (0, 2)]))
    directions -= directions.mean(axis=0)
    main_axes = np.linalg.eigh(directions.T @ directions)[1][:, -2:]
    points = directions @ main_axes
    if len(np.unique(directions, axis=0)) < _FEWEST_FOR_TSNE:
        return points
    start, perplexity = 1e-4 * points / points.std(), min(neighbours, len(vectors) / 4)
    return TSNE(perplexity=perplexity, init=start, max_iter=400, random_state=0).fit_transform(directions)
