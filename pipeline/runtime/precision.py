"""The precision–coverage curve, which turns a target precision into a threshold on confidence."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from pipeline.base.errors import MunseoError
from pipeline.base.files import read_json, write_json
from pipeline.metrics.classification import design_effect, wilson_interval

_MAX_POINTS = 200
_ALWAYS_FLAGGED = 0.02  # the lowest share of confidences, even of a model that never errs
_MARGIN = 1.645  # standard errors by which the held-out precision must exceed the target: one-sided 95%
_HELD_OUT_WEIGHT = 10  # beside the audits, the held-out precision counts as this many of them


def check_precision(precision: float) -> None:
    """Refuse a target that is not a share strictly between 0 and 1."""
    if not (isinstance(precision, float | np.floating) and 0 < precision < 1):
        raise MunseoError(
            f"A precision must be above 0 and below 1, not {precision!r}.", "For 95%, give 0.95."
        )


@dataclass(frozen=True)
class PrecisionCurve:
    """For each of some thresholds, highest first: the held-out answers that reach it, and how many are right."""

    rows: int
    thresholds: list[float]
    accepted: list[int]
    right: list[int]
    design_effects: list[float] | None = None
    """How many accepted answers are worth one independent answer. None where all rows are independent."""
    audited: list[int] | None = None
    """The audited requests that reach each threshold. None unless they did worse than the held-out rows."""
    audited_right: list[int] | None = None

    @classmethod
    def of(
        cls, confidence: np.ndarray, correct: np.ndarray, groups: np.ndarray | None = None
    ) -> "PrecisionCurve":
        """Measure the curve on held-out answers.

        The lowest 2% of confidences are always flagged, and so is a confidence of 0.

        Args:
            confidence: The confidence in each answer, [rows].
            correct: Whether each answer was right, [rows] bool.
            groups: Each row's group, [rows]. By default the rows count as independent.
        """
        order = np.argsort(-confidence, kind="stable")
        ranked = confidence[order]  # [rows], descending
        lowest = ranked[int((len(ranked) - 1) * (1 - _ALWAYS_FLAGGED))] if len(ranked) else 0
        is_last_of_ties = ranked > np.append(ranked[1:], 0)
        points = np.flatnonzero(is_last_of_ties & (ranked >= lowest))
        if len(points) > _MAX_POINTS:
            evenly = np.linspace(0, points[-1], _MAX_POINTS + 1)[1:]
            points = np.unique(points[np.searchsorted(points, evenly)])
        return cls._counted(ranked[points].tolist(), confidence, correct, groups)

    @classmethod
    def _counted(
        cls, thresholds: list[float], confidence: np.ndarray, correct: np.ndarray, groups: np.ndarray | None
    ) -> "PrecisionCurve":
        reached = [confidence >= threshold for threshold in thresholds]
        accepted = [int(rows.sum()) for rows in reached]
        right = [int(correct[rows].sum()) for rows in reached]
        effects = None
        if groups is not None and len(np.unique(groups)) < len(groups):
            effects = [design_effect(correct[rows], groups[rows]) for rows in reached]
        return cls(len(confidence), thresholds, accepted, right, effects)

    def with_audits(self, confidence: np.ndarray, correct: np.ndarray) -> "PrecisionCurve":
        """Take a random sample of automated requests into account, if it did worse than chance explains."""
        audits = self._counted(self.thresholds, confidence, correct, None)
        accepted, right = np.array(audits.accepted), np.array(audits.right)
        at_best = wilson_interval(right, np.maximum(accepted, 1), _MARGIN)[1]
        is_worse = (accepted > 0) & (at_best < np.array(self.right) / np.array(self.accepted))
        return replace(self, audited=audits.accepted, audited_right=audits.right) if is_worse.any() else self

    def promised(self) -> np.ndarray:
        """The precision that each threshold can promise: the lower end of a Wilson interval.

        With audits, it is at most their precision less one standard error. Where few of them reach a threshold,
        the held-out precision p fills in:

            1 - (errors + √errors + w (1 - p)) / (audits + w)
        """
        right, accepted = np.array(self.right), np.array(self.accepted)
        effects = np.array(self.design_effects or 1.0)
        promised = wilson_interval(right / effects, accepted / effects, _MARGIN)[0]
        if self.audited is None:
            return promised
        audits = np.array(self.audited)
        errors = audits - np.array(self.audited_right)
        assumed_errors = errors + np.sqrt(errors) + _HELD_OUT_WEIGHT * (1 - right / accepted)
        return np.minimum(promised, 1 - assumed_errors / (audits + _HELD_OUT_WEIGHT))

    def point(self, precision: float) -> int | None:
        """The lowest threshold that promises this precision, as an index. None if there is none."""
        meeting = np.flatnonzero(self.promised() >= precision)
        return int(meeting[-1]) if len(meeting) else None

    def threshold(self, precision: float) -> float:
        """The minimum confidence that needs no review at this precision. Infinite if the target can't be met."""
        point = self.point(precision)
        return np.inf if point is None else self.thresholds[point]

    def coverage(self, precision: float) -> float:
        """The share of answers that need no review at this precision."""
        point = self.point(precision)
        return 0.0 if point is None else self.accepted[point] / self.rows

    def highest(self) -> float:
        """The highest precision that it can promise, rounded down."""
        return float(np.floor(self.promised().max(initial=0) * 1000) / 1000)

    def checked_on(
        self, confidence: np.ndarray, correct: np.ndarray, groups: np.ndarray | None = None
    ) -> "PrecisionCurve":
        """Count other answers at the same thresholds. The arguments are those of `of`."""
        return self._counted(self.thresholds, confidence, correct, groups)

    def shortfall(self, precision: float) -> str:
        """Word the warning that a target precision can't be met, with the highest that can."""
        if not self.rows:
            return (
                f"{precision * 100:g}% precision can't be promised: no random rows have measured this model. "
                "Every answer needs review. Label the `audit` rows of `munseo review`, and train again."
            )
        audits = f" and {self.audited[-1]:,} audited requests" if self.audited else ""
        return (
            f"{precision * 100:g}% precision can't be promised: the {self.rows:,} held-out rows{audits} support "
            f"at most {self.highest():.1%}. Every answer needs review. Ask for less, or label more rows."
        )

    def save(self, path: Path) -> None:
        write_json(path, asdict(self), indent=None)

    @classmethod
    def load(cls, path: Path) -> "PrecisionCurve":
        return cls(**read_json(path))
