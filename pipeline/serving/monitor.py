"""Drift in a worker's latest requests, for /metrics."""

import threading
from collections import deque
from collections.abc import Sequence

from pipeline.runtime.drift import text_drift
from pipeline.runtime.model import TrainedModel
from pipeline.runtime.prediction import Prediction
from pipeline.text.characters import MAX_CHARACTERS

WINDOW = 500
"""The number of latest texts that are measured."""
KINDS = ("topic", "confidence")


class RecentTexts:
    """The latest texts that one version has answered. Any thread may use it."""

    def __init__(self, model: TrainedModel) -> None:
        self._model = model
        self._rows: deque[tuple[str, float]] = deque(maxlen=WINDOW)
        self._lock = threading.Lock()
        self._measuring = threading.Lock()
        self._is_measured = True
        self._drift: dict[str, str] = {}

    def add(self, texts: Sequence[str], predictions: Sequence[Prediction]) -> None:
        """Note cleaned texts and their answers."""
        rows = zip(texts, predictions, strict=True)
        with self._lock:
            self._rows.extend([(text[:MAX_CHARACTERS], answer.get("confidence", 0)) for text, answer in rows])
            self._is_measured = False

    def drift(self) -> dict[str, str]:
        """A warning for each of `KINDS` in which they drift."""
        with self._measuring:
            with self._lock:
                rows = [] if self._is_measured else list(self._rows)
                self._is_measured = True
            if rows:
                self._drift = text_drift(
                    self._model, [text for text, _ in rows], [value for _, value in rows]
                )
            return self._drift
