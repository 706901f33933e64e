"""Batches of documents of similar length."""

import numpy as np

_BATCHES_PER_POOL = 50


def default_batch_size(documents: int) -> int:
    return int(np.clip(documents // 100, 8, 64))


def make_batches(
    lengths: np.ndarray,
    size: int,
    tokens: int,
    rng: np.random.Generator | None = None,
    sort_by: np.ndarray | None = None,
) -> list[np.ndarray]:
    """Cut the indices of `lengths` into batches of at most `size` documents and `tokens` tokens with padding.

    A document longer than `tokens` is a batch by itself. Without `rng` all are sorted, by `sort_by` or else
    by length, and no batch is more than half padding. With it they are sorted only within shuffled pools,
    so each epoch has other batches. Those are not cut short to save padding, since each is a training step.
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
