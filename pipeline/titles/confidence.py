"""A title's confidence: the ROUGE-L that it is expected to have, lowered if it has a fault.

    confidence = (bias + weights · signals) × soundness

The weights are a ridge regression's, fitted to the validation documents. Soundness is not fitted: ROUGE doesn't
mind a title that is cut short, or an invented name, and few validation titles have either.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.titles.ranking import CandidateRanker, TitleCandidate

_RIDGE = 20.0  # in documents. With few of them, every title gets about their mean
_FAULT_FACTOR = 0.5
_MIN_BODY_RATIO = 1.5  # of a body's letters to its title's. With fewer there was nothing to sum up
_FOLDS = 5
_COVERAGES = [tenth / 10 for tenth in range(1, 11)]
_BODY_LETTERS = 3000


@dataclass(frozen=True)
class Signals:
    """What is known of a title without the true one."""

    values: dict[str, float]
    soundness: float
    """From 0 to 1."""

    @classmethod
    def of(cls, title: TitleCandidate, ranker: CandidateRanker, bonus: float, body: str) -> "Signals":
        """`ranker` holds the title and its rivals, and `bonus` is the length bonus that they are ranked under."""
        position = ranker.candidates.index(title)
        words = max(int(ranker.lengths[position]), 1)
        values = {
            "agreement": float(ranker.expected_agreement(bonus)[position]),
            "log_probability": title.log_probability,
            "log_probability_per_word": title.log_probability / words,
            "log_words": math.log(words),
            "spans": float(count_spans(title.text, body)),
        }
        has_little_body = len(_letters(body[:_BODY_LETTERS])) <= _MIN_BODY_RATIO * len(_letters(title.text))
        has_fault = title.unsupported or title.flawed or has_little_body
        return cls(values, title.completeness * (_FAULT_FACTOR if has_fault else 1))


def count_spans(title: str, body: str) -> int:
    """The fewest passages of the body that the title's words can be joined from. A word that it lacks is one."""
    letters = _letters(body[:_BODY_LETTERS])
    spans, passage = 0, ""
    for word in filter(None, map(_letters, title.split())):
        if passage and passage + word in letters:
            passage += word
        else:
            spans, passage = spans + 1, word
    return spans


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


@dataclass(frozen=True)
class CoveragePoint:
    """The titles whose confidence is at least `min_confidence`."""

    min_confidence: float
    coverage: float
    """Their share of all titles."""
    rougeL: float


def coverage_curve(
    confidence: np.ndarray, scores: np.ndarray, thresholds: Sequence[float] | None = None
) -> list[CoveragePoint]:
    """The mean ROUGE-L at each threshold, highest first. By default each takes a tenth more of the titles."""
    if thresholds is None:
        quantiles = np.quantile(confidence, 1 - np.array(_COVERAGES), method="higher")
        thresholds = list(dict.fromkeys(quantiles.tolist()))
    reached = {threshold: confidence >= threshold for threshold in thresholds}
    return [
        CoveragePoint(threshold, float(rows.mean()), float(scores[rows].mean()))
        for threshold, rows in reached.items()
        if rows.any()
    ]


@dataclass(frozen=True)
class Confidence:
    weights: dict[str, float]
    """Of each signal."""
    bias: float
    curve: list[CoveragePoint]
    """On the validation documents, each with the confidence from a regression that was fitted without it."""

    @classmethod
    def fit(cls, rows: Sequence[Signals], scores: np.ndarray) -> "Confidence":
        """Learn from the signals of some titles, and their ROUGE-L."""
        from sklearn.linear_model import Ridge
        from sklearn.model_selection import cross_val_predict

        names = list(rows[0].values)
        table = np.array([[row.values[name] for name in names] for row in rows])  # [titles, signals]
        spread = table.std(axis=0).clip(min=0.01)
        regression = Ridge(_RIDGE).fit(table / spread, scores)
        weights = dict(zip(names, (regression.coef_ / spread).tolist(), strict=True))
        curve = []
        if len(rows) >= _FOLDS:
            held_out = cross_val_predict(regression, table / spread, scores, cv=_FOLDS)
            confidence = held_out.clip(0, 1) * [row.soundness for row in rows]
            curve = coverage_curve(confidence.round(3), scores)
        return cls(weights, float(regression.intercept_), curve)

    def __call__(self, signals: Signals) -> float:
        """From 0 to 1."""
        expected = self.bias + sum(weight * signals.values[name] for name, weight in self.weights.items())
        return round(min(max(expected, 0.0), 1.0) * signals.soundness, 3)

    @classmethod
    def from_json(cls, stored: dict) -> "Confidence":
        """The inverse of `dataclasses.asdict`."""
        return cls(stored["weights"], stored["bias"], [CoveragePoint(**point) for point in stored["curve"]])
