"""Which candidates to combine, judged by their held-out predictions."""

from typing import NamedTuple

import numpy as np

from pipeline.classify.criteria import Criterion
from pipeline.classify.ensemble import fit_weights
from pipeline.metrics.classification import standard_error

_LEAST_GAIN = 0.01  # of the loss. A member makes every prediction slower, so it must earn its place


class _Combination(NamedTuple):
    members: list[int]
    weights: np.ndarray
    loss: float
    score: float


def select(log_probs: np.ndarray, targets: np.ndarray, criterion: Criterion, monitor: str) -> np.ndarray:
    """Weights [candidates], 0 for those left out, from log-probabilities [candidates, documents, labels].

    Starting from the candidate that scores best, the one that lowers the loss most is added for as long
    as one does. If the combination then scores lower, by more than half a standard error, the first is kept alone.
    """

    def combine(members: list[int]) -> _Combination:
        weights = np.zeros(len(log_probs))
        weights[members] = fit_weights(log_probs[members], targets, criterion) if len(members) > 1 else 1
        logits = np.tensordot(weights, log_probs, 1)
        score = criterion.validation_score(logits, targets, monitor)
        return _Combination(members, weights, criterion.loss(logits, targets)[0], score)

    candidates = range(len(log_probs))
    kept = alone = max((combine([i]) for i in candidates), key=lambda each: (each.score, -each.loss))
    while larger := [combine([*kept.members, i]) for i in candidates if i not in kept.members]:
        best = min(larger, key=lambda each: each.loss)
        if best.loss > (1 - _LEAST_GAIN) * kept.loss:
            break
        kept = best
    clearly_worse = kept.score < alone.score - standard_error(alone.score, len(targets)) / 2
    return alone.weights if clearly_worse else kept.weights
