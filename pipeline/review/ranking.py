"""Which labels are probably wrong, and which unlabelled rows would teach the most."""

import heapq
from collections.abc import Iterator

import numpy as np

from pipeline.base.arrays import unit
from pipeline.runtime.decisions import most_probable

_ODDS = 3
"""A label is doubted if the model finds another answer this many times as probable."""
_ODDS_MULTI_LABEL = 19
"""Higher, since each row has many chances to be doubted."""
_AT_ONCE = 2000


def doubt_labels(scores: np.ndarray, given: np.ndarray, multilabel: bool) -> tuple[np.ndarray, np.ndarray]:
    """How plausible each row's labels are, [rows], and the labels suggested instead, [rows, labels] bool.

    `scores` are out-of-fold probabilities, and `given` marks each row's labels, both [rows, labels]. Where the
    labels are not in doubt, the suggestion is `given`. With K classes,

        plausibility = ln p(given label) + (K − 2) / 6 · `class_likeness`

    The first term is the self-confidence of confident learning (Northcutt et al. 2021). The second tells a hard
    row from a wrong label, and says little with few classes. If multi-label, plausibility is the log-probability
    of the row's least probable yes or no.
    """
    likeliest = most_probable(scores)
    if multilabel:
        own = np.where(given, scores, 1 - scores)
        suggested = given ^ (_ODDS_MULTI_LABEL * own < 1 - own)
        return _log(own.min(1)), np.where(suggested.any(1, keepdims=True), suggested, likeliest)
    own = (scores * given).sum(1)
    plausibility = _log(own) + (scores.shape[1] - 2) / 6 * class_likeness(scores, given)
    return plausibility, np.where((_ODDS * own < scores.max(1))[:, None], likeliest, given)


def class_likeness(scores: np.ndarray, given: np.ndarray) -> np.ndarray:
    """The correlation of each row's log-probabilities with the mean of its class's other rows', [rows].

    A hard row is mistaken for the same classes as the others are. A row with a wrong label is not.
    """
    profiles = _log(
        scores[:, scores.any(0)]
    )  # a class that is ruled out everywhere would make all rows alike
    profiles = unit(profiles - profiles.mean(1, keepdims=True))
    others = (given.T @ profiles)[given.argmax(1)] - profiles
    return (profiles * unit(others)).sum(1)


def _log(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities.clip(1e-30))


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
