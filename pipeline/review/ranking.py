"""Which labels are probably wrong, and which unlabelled rows would teach the most."""

import heapq
from collections.abc import Iterator

import numpy as np

_ODDS = 3
"""A label is doubted if the model finds another answer this many times as probable."""
_ODDS_MULTI_LABEL = 19
"""Higher, since each row has many chances to be doubted."""
_AT_ONCE = 2000


def doubt_labels(scores: np.ndarray, given: np.ndarray, multilabel: bool) -> tuple[np.ndarray, np.ndarray]:
    """The probability of each row's labels, [rows], and the labels suggested instead, [rows, labels] bool.

    `scores` are out-of-fold probabilities, and `given` marks each row's labels, both [rows, labels]. Where the
    labels are not in doubt, the suggestion is `given`. Ranking by this probability is the self-confidence of
    confident learning (Northcutt et al. 2021). If multi-label, it is that of the row's least probable yes or no.
    """
    likeliest = np.arange(scores.shape[1]) == scores.argmax(1)[:, None]
    if not multilabel:
        own = (scores * given).sum(1)
        return own, np.where((_ODDS * own < scores.max(1))[:, None], likeliest, given)
    own = np.where(given, scores, 1 - scores)
    suggested = given ^ (_ODDS_MULTI_LABEL * own < 1 - own)
    return own.min(1), np.where(suggested.any(1, keepdims=True), suggested, likeliest)


def uncertainty(scores: np.ndarray, multilabel: bool) -> np.ndarray:
    """[rows], from 0 to 1: one minus the margin between the two likeliest classes, or between yes and no."""
    if multilabel:
        return 1 - np.abs(2 * scores - 1).mean(1)
    second, first = np.partition(scores, -2, axis=1)[:, -2:].T
    return 1 - (first - second)


def nearest_cosine(vectors: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Each unit vector's highest cosine with one of `others`, [vectors]; -1 if there are none."""
    nearest = np.full(len(vectors), -1, np.float32)
    for start in range(0, len(others), _AT_ONCE):
        nearest = np.maximum(nearest, (vectors @ others[start : start + _AT_ONCE].T).max(1))
    return nearest


def herding_order(vectors: np.ndarray, weights: np.ndarray, labelled: np.ndarray) -> Iterator[int]:
    """The rows of `vectors`, each the one that most raises the coverage, given all before it.

    This is uncertainty herding (Bae et al. 2025). With S the `labelled` vectors and the rows so far,

        coverage = Σᵢ weightsᵢ · max over s in S of k(i, s),    k(i, s) = exp((cos(i, s) − 1) / σ)

    so a row counts for the uncertain rows around it that nothing else stands for. σ is the median cosine
    distance to the nearest labelled vector, which suits the kernel to any encoder.
    """
    nearest = nearest_cosine(vectors, labelled)
    width = np.float32(max(np.median(1 - nearest), 1e-3))
    kernel = np.exp((vectors @ vectors.T - 1) / width)
    covered = np.exp((nearest - 1) / width)
    weights = weights.astype(np.float32)

    def gain(row: int) -> float:
        return float(np.maximum(kernel[row] - covered, 0) @ weights)

    # Gains only fall, so a row whose fresh gain still beats every stale one is the best.
    waiting = [(-gain(row), row) for row in range(len(vectors))]
    heapq.heapify(waiting)
    while waiting:
        _, row = heapq.heappop(waiting)
        fresh = (-gain(row), row)
        if waiting and waiting[0] < fresh:
            heapq.heappush(waiting, fresh)
        else:
            covered = np.maximum(covered, kernel[row])
            yield row
