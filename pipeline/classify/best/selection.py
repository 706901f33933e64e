"""Which candidates to combine, judged by their held-out predictions."""

import numpy as np

from pipeline.classify.criteria import Criterion
from pipeline.classify.ensemble import fit_weights

_LEAST_GAIN = 0.01  # of the loss. A member makes every prediction slower, so it must earn its place


def select(log_probs: np.ndarray, targets: np.ndarray, criterion: Criterion, monitor: str) -> np.ndarray:
    """Weights [candidates], 0 for those left out, from log-probabilities [candidates, documents, labels].

    Starting from the candidate that scores best, the one that lowers the loss most is added for as long
    as one does. If the combination then scores lower, by more than half a standard error, the first is kept alone.
    """

    def weights_of(chosen: list[int]) -> np.ndarray:
        weights = np.zeros(len(log_probs))
        weights[chosen] = fit_weights(log_probs[chosen], targets, criterion) if len(chosen) > 1 else 1
        return weights

    def loss(chosen: list[int]) -> float:
        return criterion.loss(np.tensordot(weights_of(chosen), log_probs, 1), targets)[0]

    def score(chosen: list[int]) -> float:
        return criterion.validation_score(np.tensordot(weights_of(chosen), log_probs, 1), targets, monitor)

    kept = [max(range(len(log_probs)), key=lambda i: (score([i]), -loss([i])))]
    while others := [i for i in range(len(log_probs)) if i not in kept]:
        losses = {i: loss([*kept, i]) for i in others}
        best = min(losses, key=losses.__getitem__)
        if losses[best] > (1 - _LEAST_GAIN) * loss(kept):
            break
        kept.append(best)
    clearly_worse = score(kept) < score(kept[:1]) - _standard_error(score(kept[:1]), len(targets)) / 2
    return weights_of(kept[:1] if clearly_worse else kept)


def _standard_error(score: float, documents: int) -> float:
    return (score * (1 - score) / documents) ** 0.5
