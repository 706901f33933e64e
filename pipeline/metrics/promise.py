"""Whether a promised precision held, on automated answers whose truth is known."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import betaincinv

from pipeline.metrics.classification import design_effect

Verdict = Literal["held", "within_chance", "broken", "unknown"]
_ALPHA = 0.05


def exact_interval(right: float, count: float, alpha: float = _ALPHA) -> tuple[float, float]:
    """Clopper and Pearson's interval of `right / count`. Unlike Wilson's, it holds for a handful of rows too."""
    wrong = count - right
    low = betaincinv(right, wrong + 1, alpha / 2) if right else 0.0
    high = betaincinv(right + 1, wrong, 1 - alpha / 2) if wrong else 1.0
    return float(low), float(high)


@dataclass(frozen=True)
class PrecisionCheck:
    target: float | None
    answers: int
    precision: float | None
    """None without any answers, like the interval."""
    interval: tuple[float, float] | None
    """95%."""
    verdict: Verdict
    """`broken` if the precision is below the target beyond chance, and `unknown` if either is missing."""

    @classmethod
    def of(
        cls, correct: np.ndarray, target: float | None, groups: np.ndarray | None = None, checks: int = 1
    ) -> "PrecisionCheck":
        """Check the answers that were automated.

        Args:
            correct: Whether each was right, [answers] bool.
            target: The promise.
            groups: The same for answers that stand or fall together, such as those to copies of a text.
            checks: How many checks are made side by side. They share one allowance for a false alarm.
        """
        if not len(correct):
            return cls(target, 0, None, None, "unknown")
        effect = design_effect(correct, groups)
        right, count = correct.sum() / effect, len(correct) / effect
        precision = float(correct.mean())
        verdict: Verdict
        if target is None:
            verdict = "unknown"
        elif precision >= target:
            verdict = "held"
        elif exact_interval(right, count, _ALPHA / checks)[1] >= target:
            verdict = "within_chance"
        else:
            verdict = "broken"
        return cls(target, len(correct), precision, exact_interval(right, count), verdict)
