"""Batches of documents of similar length."""

import numpy as np

_BATCHES_PER_POOL = 50


def default_batch_size(documents: int) -> int:
    """Aim for 100 steps an epoch, with 8 to 64 documents in a batch."""
    return int(np.clip(documents // 100, 8, 64))


def make_batches(
    lengths: np.ndarray,
    size: int,
    tokens: int,
    rng: np.random.Generator | None = None,
    sort_by: np.ndarray | None = None,
) -> list[np.ndarray]:
    """Group documents of similar length into batches.

    Args:
        lengths: [documents], in tokens.
        size: The maximum number of documents in a batch.
        tokens: The maximum number of tokens in a batch, with padding. A longer document is a batch by itself.
        rng: For training. Documents are then sorted only within shuffled pools, so each epoch has other
            batches. Without it all are sorted, and a batch also ends before it would be over half padding.
        sort_by: [documents] values to sort by, in place of the lengths.

    Returns:
        Each batch's indices into `lengths`.
    """
    keys = lengths if sort_by is None else sort_by
    order = np.arange(len(lengths)) if rng is None else rng.permutation(len(lengths))
    pool = max(len(order), 1) if rng is None else size * _BATCHES_PER_POOL
    batches = []
    for first in range(0, len(order), pool):
        rows = order[first : first + pool]
        rows = rows[np.argsort(keys[rows], kind="stable")]
        start = 0
        while start < len(rows):
            ahead = lengths[rows[start : start + size]]
            padded = np.maximum.accumulate(ahead) * np.arange(1, len(ahead) + 1)
            fits = padded <= tokens
            if rng is None:
                fits &= padded <= 2 * np.cumsum(ahead)
            fitting = int(np.logical_and.accumulate(fits).sum())
            batches.append(rows[start : start + max(fitting, 1)])
            start += len(batches[-1])
    return batches if rng is None else [batches[i] for i in rng.permutation(len(batches))]
