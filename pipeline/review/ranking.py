"""Which labels are probably wrong, and which unlabelled rows would teach the most."""

import heapq
from collections.abc import Iterator

import numpy as np

from pipeline.base.arrays import unit
from pipeline.runtime.decisions import most_probable

MIN_ODDS = 3
"""A label is doubted only if the model finds another answer this many times as probable."""
MIN_ODDS_MULTI_LABEL = 19
"""Higher, since each row has many chances to be doubted."""
MAX_RELATIVE_CONFIDENCE = 1.5
"""Divided by the number of classes, over which the probability of a wrong label is spread."""
BLOCK_ROWS = 2000


def doubt_labels(scores: np.ndarray, given: np.ndarray, multilabel: bool) -> tuple[np.ndarray, np.ndarray]:
    """Find the labels that are probably wrong.

    A model finds every row of a rare class improbable, so a low probability alone says little. A label's
    probability is therefore divided by the mean over its class's rows, which is the class threshold of confident
    learning (Northcutt et al. 2021). With K classes,

        relative confidence = p(given label) / class mean
        plausibility = ln relative confidence + (K − 2) / 6 · `class_likeness`

    The second term tells a hard row from a wrong label, and says little with few classes. If multi-label,
    plausibility is the log of the least confidence in any of the row's yeses and noes.

    Args:
        scores: Out-of-fold probabilities, [rows, labels].
        given: A mask of each row's labels, [rows, labels] bool.
        multilabel: Whether a row may have several.

    Returns:
        The plausibility of each row's labels, [rows], and the labels suggested instead, [rows, labels] bool.
        Where the labels are not in doubt, the suggestion is `given`.
    """
    likeliest = most_probable(scores)
    class_means = (scores * given).sum(0) / given.sum(0).clip(1)  # [labels]
    relative = np.divide(scores, class_means, out=np.ones(scores.shape), where=class_means > 0)
    if multilabel:
        confidence = np.where(given, relative, 1 - scores)
        is_flipped = MIN_ODDS_MULTI_LABEL * confidence < 1 - confidence  # [rows, labels]
        suggested = given ^ is_flipped
        has_label = suggested.any(1, keepdims=True)
        return _log(confidence.min(1)), np.where(has_label, suggested, likeliest)
    class_count = scores.shape[1]
    confidence = (relative * given).sum(1)
    plausibility = _log(confidence) + (class_count - 2) / 6 * class_likeness(scores, given)
    prefers_another = MIN_ODDS * (scores * given).sum(1) < scores.max(1)
    is_doubted = prefers_another & (confidence < MAX_RELATIVE_CONFIDENCE / class_count)
    return plausibility, np.where(is_doubted[:, None], likeliest, given)


def class_likeness(scores: np.ndarray, given: np.ndarray) -> np.ndarray:
    """The correlation of each row's log-probabilities with the mean of its class's other rows', [rows].

    A hard row is mistaken for the same classes as the others are. A row with a wrong label is not.
    """
    # A class that is ruled out everywhere would make all rows alike.
    profiles = _log(scores[:, scores.any(0)])
    profiles = unit(profiles - profiles.mean(1, keepdims=True))
    class_sums = given.T @ profiles  # [labels, columns]
    others = class_sums[given.argmax(1)] - profiles  # [rows, columns], without the row itself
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
    for start in range(0, len(others), BLOCK_ROWS):
        nearest = np.maximum(nearest, (vectors @ others[start : start + BLOCK_ROWS].T).max(1))
    return nearest


def herding_order(vectors: np.ndarray, weights: np.ndarray, labelled: np.ndarray) -> Iterator[int]:
    """Order the candidates greedily, each time taking the one that raises the coverage most.

    This is uncertainty herding (Bae et al. 2025). With S the `labelled` vectors and the rows so far,

        coverage = Σᵢ weightsᵢ · max over s in S of k(i, s),    k(i, s) = exp((cos(i, s) − 1) / σ)

    so a row counts for the uncertain rows around it that nothing else covers. σ is the median cosine
    distance to the nearest labelled vector, which suits the kernel to any encoder.

    Args:
        vectors: The candidates' unit vectors, [candidates, width].
        weights: Their uncertainty, [candidates].
        labelled: The labelled rows' unit vectors, [labelled, width].

    Yields:
        Indices into `vectors`.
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
