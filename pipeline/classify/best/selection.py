"""Which candidates to combine, judged by their held-out predictions and by what they cost."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.classify.criteria import Criterion
from pipeline.classify.ensemble import fit_weights
from pipeline.metrics.classification import standard_error

_MIN_LOSS_GAIN = 0.01  # as a share of the loss
_MIN_SPEED_UP = 10  # times faster that a combination must be, for any accuracy to be given up
_MIN_SCORE_GAIN = 0.01
_JACKKNIFE_PARTS = 20
_CRITICAL_T = 1.73  # one-sided 5%, with 19 degrees of freedom


@dataclass(frozen=True, eq=False)
class Combination:
    members: list[int]
    weights: np.ndarray
    """[candidates], 0 for those left out."""
    logits: np.ndarray
    loss: float
    score: float


@dataclass(frozen=True, eq=False)
class Selector:
    log_probs: np.ndarray
    """Held out, [candidates, documents, labels]."""
    targets: np.ndarray
    criterion: Criterion
    monitor: str

    def most_accurate(self, candidates: Sequence[int] | None = None) -> Combination:
        """Combine some of these candidates, or of all.

        Starting from the one that scores best, the one that lowers the loss most is added for as long as one does.
        If the combination then scores lower, by more than half a standard error, the first is kept alone.
        """
        candidates = range(len(self.log_probs)) if candidates is None else candidates
        singles = [self._combine([candidate]) for candidate in candidates]
        kept = alone = max(singles, key=lambda each: (each.score, -each.loss))
        while larger := [self._combine([*kept.members, i]) for i in candidates if i not in kept.members]:
            best = min(larger, key=lambda each: each.loss)
            if best.loss > (1 - _MIN_LOSS_GAIN) * kept.loss:
                break
            kept = best
        clearly_worse = kept.score < alone.score - standard_error(alone.score, len(self.targets)) / 2
        return alone if clearly_worse else kept

    def worth_its_cost(
        self, accurate: Combination, seconds: np.ndarray, shared_seconds: float, groups: np.ndarray
    ) -> Combination:
        """Give up accuracy for a combination ten times as fast, if the loss is small and may be chance.

        `accurate` stays if its gain is significant, or is one point after the selection bias is taken off. That
        bias arises since the held-out rows also chose the members, and is about half the gain's standard error.

        Args:
            accurate: The result of `most_accurate`.
            seconds: [candidates], what each adds to one prediction.
            shared_seconds: What a prediction costs beside its members.
            groups: [documents], as in `Documents.groups`.

        Returns:
            `accurate`, or the faster combination.
        """
        kept = accurate
        while True:
            kept_seconds = shared_seconds + seconds[kept.weights > 0].sum()
            max_member_seconds = kept_seconds / _MIN_SPEED_UP - shared_seconds
            cheap = np.flatnonzero(seconds < max_member_seconds).tolist()
            if not cheap:
                return kept
            fast = self.most_accurate(cheap)
            if self._earns_its_cost(accurate, fast, groups):
                return kept
            kept = fast

    def _earns_its_cost(self, slow: Combination, fast: Combination, groups: np.ndarray) -> bool:
        gain = slow.score - fast.score
        if gain <= 0:
            return False
        error = self._error_of_gain(slow, fast, groups)
        selection_bias = error / 2
        return gain - selection_bias >= _MIN_SCORE_GAIN or gain > _CRITICAL_T * error

    def _error_of_gain(self, first: Combination, second: Combination, groups: np.ndarray) -> float:
        """The standard error of the difference in score, by a jackknife that leaves out whole groups."""
        parts = np.unique(groups, return_inverse=True)[1] % _JACKKNIFE_PARTS
        if not parts.any():
            return 0.0  # one group gives no estimate
        gains = []
        for part in np.unique(parts):
            rest = parts != part
            gains.append(self._score(first.logits, rest) - self._score(second.logits, rest))
        return float(np.sqrt((len(gains) - 1) * np.var(gains)))

    def _score(self, logits: np.ndarray, rows: np.ndarray | slice = slice(None)) -> float:
        return self.criterion.validation_score(logits[rows], self.targets[rows], self.monitor)

    def _combine(self, members: list[int]) -> Combination:
        weights = np.zeros(len(self.log_probs))
        weights[members] = 1
        if len(members) > 1:
            weights[members] = fit_weights(self.log_probs[members], self.targets, self.criterion)
        logits = np.tensordot(weights, self.log_probs, 1)
        loss = self.criterion.loss(logits, self.targets)[0]
        return Combination(members, weights, logits, loss, self._score(logits))
