"""The part of a confusion matrix that is shown."""

import numpy as np

_MOST_CLASSES = 20  # more can't be read, and take seconds to draw


def most_confused(counts: np.ndarray) -> tuple[list[int], np.ndarray]:
    """Of `counts` [true, predicted]: the classes of the worst pairs, and each of their cells' share of its row."""
    errors = counts + counts.T - 2 * np.diag(counts.diagonal())
    worst_pairs = np.argsort(-errors.ravel(), kind="stable")[: 2 * _MOST_CLASSES**2]
    ranked = dict.fromkeys(np.column_stack(np.divmod(worst_pairs, len(counts))).ravel().tolist())
    shown = sorted(list(ranked)[:_MOST_CLASSES])
    return shown, (counts / np.maximum(counts.sum(1, keepdims=True), 1))[np.ix_(shown, shown)]
