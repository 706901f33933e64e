"""Whether the texts that a model is given drift from its training data, and in what way."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from pipeline.metrics.drift import LOW_CONFIDENCE_SHARE, DriftWatch, confidence_drift, topic_drift
from pipeline.metrics.repeats import without_near_copies
from pipeline.runtime.precision import PrecisionCurve

if TYPE_CHECKING:
    from pipeline.runtime.model import TrainedModel

MAX_TEXTS = 1000
"""Drift is measured on a sample of this size."""
_MAX_TOKENIZED_CHARACTERS = 200_000


def low_confidence(curve: PrecisionCurve) -> float:
    """The confidence that a tenth of the held-out answers fall below, or fewer."""
    for threshold, accepted in zip(curve.thresholds, curve.accepted, strict=True):
        if accepted >= (1 - LOW_CONFIDENCE_SHARE) * curve.rows:
            return threshold
    return 0.0


def text_drift(model: "TrainedModel", texts: Sequence[str], confidence: Sequence[float]) -> dict[str, str]:
    """Check for drift in `topic` and `confidence`, and return a warning for each kind that is found.

    `texts` are cleaned, and `confidence` is that of the answer to each. A title model's is ignored.
    """
    warnings = {"topic": topic_drift(model.topics, texts)}
    if model.curve:
        is_low = np.array(confidence) < low_confidence(model.curve)
        warnings["confidence"] = confidence_drift(texts, is_low, model.curve.rows)
    return {kind: warning for kind, warning in warnings.items() if warning}


class DriftSample:
    """A uniform sample of a stream of raw texts, in constant memory: those with the lowest random draws."""

    def __init__(self) -> None:
        self._random = np.random.default_rng(0)
        self._kept: list[tuple[float, str, float]] = []
        self._max_draw = 1.0

    def add(self, texts: Sequence[str], confidence: Sequence[float]) -> None:
        """Offer raw texts, each with the confidence of its answer."""
        draws = self._random.random(len(texts))
        for row in np.flatnonzero(draws < self._max_draw).tolist():
            self._kept.append((draws[row], texts[row], confidence[row]))
        if len(self._kept) > 2 * MAX_TEXTS:
            self._kept = sorted(self._kept)[:MAX_TEXTS]
            self._max_draw = self._kept[-1][0]

    def warnings(self, model: "TrainedModel") -> list[str]:
        """Say how the sample drifts in topic, confidence, familiar words and length."""
        if not self._kept:
            return []
        _, texts, confidence = zip(*sorted(self._kept)[:MAX_TEXTS], strict=True)
        documents = model.text(texts)
        distinct = without_near_copies(documents.texts)
        characters_so_far = np.cumsum([len(documents.texts[row]) for row in distinct])
        tokenized = max(int((characters_so_far <= _MAX_TOKENIZED_CHARACTERS).sum()), 50)
        watch = DriftWatch(model.profile())
        watch.add(documents.take(distinct[:tokenized]))
        return [*text_drift(model, documents.texts, confidence).values(), *watch.warnings()]
