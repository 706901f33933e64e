"""scikit-learn's `sample_weight`, for every classifier alike: a row of weight 3 counts as three copies of it."""

from typing import Any

import numpy as np

from pipeline.base.errors import MunseoError

MAX_MEAN_COPIES = 10
"""Training takes time in proportion."""


def checked_weights(sample_weight: Any, rows: int) -> np.ndarray:
    """Return a weight for each row, [rows] float. None gives ones."""
    weights = np.ones(rows) if sample_weight is None else np.asarray(sample_weight, float)
    if weights.shape != (rows,):
        raise MunseoError(
            f"There are {rows} texts, and `sample_weight` has the shape {weights.shape}.",
            "Give one weight for each text.",
        )
    if rows and not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise MunseoError(
            "`sample_weight` is negative, not a number, or 0 throughout.", "Correct the weights."
        )
    return weights


def repeated_rows(weights: np.ndarray) -> np.ndarray:
    """Return row numbers, each as often as its weight says. Only the weights' ratios count.

    The lightest row comes once, unless that would make too many copies. Each fraction is carried over to the
    next row of that weight, so of ten rows with weight 1.5, five come twice.
    """
    if not len(weights):
        return np.empty(0, np.int64)
    positive = weights[weights > 0]
    unit = max(positive.min(), positive.mean() / MAX_MEAN_COPIES)
    order = np.argsort(weights, kind="stable")
    copies = np.empty(len(weights), np.int64)
    copies[order] = np.diff(np.floor(np.cumsum(weights[order] / unit) + 0.5), prepend=0)
    return np.repeat(np.arange(len(weights)), copies)
