"""From a classifier's logits to its probabilities and labels."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import ClassVar

import numpy as np

from pipeline.base.files import read_json, write_json

_MIN_PROBABILITY = 1e-30  # keeps logarithms finite


@dataclass
class Decisions(ABC):
    """Calibrates a classifier's logits, and chooses labels from the probabilities."""

    multilabel: ClassVar[bool]
    temperature: float = 1.0

    @abstractmethod
    def calibrated(self, logits: np.ndarray) -> np.ndarray:
        """Log-probabilities, or each label's log-odds, [documents, labels]."""

    @abstractmethod
    def scores(self, logits: np.ndarray) -> np.ndarray:
        """Probabilities, [documents, labels]."""

    @abstractmethod
    def logits_of(self, scores: np.ndarray) -> np.ndarray:
        """Recover the `calibrated` logits from the probabilities that `scores` gave."""

    def chosen(self, scores: np.ndarray) -> np.ndarray:
        """The labels that are given, [documents, labels] bool, with at least one in each row."""
        return most_probable(scores)

    def probability(self, scores: np.ndarray) -> np.ndarray:
        """The probability that each document's answer is right, [documents]."""
        return scores.max(1)


@dataclass
class SingleLabel(Decisions):
    """A softmax, with temperature scaling and smoothing."""

    multilabel = False
    smoothing: float = 0.0
    """The share of the probability that is spread evenly over the labels.

    It stands for the errors that no logit foresees: overlapping classes, wrong labels, and unseen classes.
    """

    def calibrated(self, logits: np.ndarray) -> np.ndarray:
        if self.smoothing:
            return np.log(self.scores(logits))
        scaled = self._scaled(logits)
        return scaled - np.log(np.exp(scaled).sum(1, keepdims=True))

    def scores(self, logits: np.ndarray) -> np.ndarray:
        weights = np.exp(self._scaled(logits))
        softmax = weights / weights.sum(1, keepdims=True)
        return (1 - self.smoothing) * softmax + self.smoothing / logits.shape[1]

    def _scaled(self, logits: np.ndarray) -> np.ndarray:
        """The logits over the temperature, shifted so that the highest of each row is 0."""
        scaled = logits.astype(np.float64) / self.temperature
        return scaled - scaled.max(1, keepdims=True)

    def logits_of(self, scores: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(scores.astype(np.float64), _MIN_PROBABILITY))


@dataclass
class MultiLabel(Decisions):
    """A sigmoid, with Platt scaling, and a threshold for each label."""

    multilabel = True
    shift: float = 0.0
    thresholds: list[float] = field(default_factory=list)

    def calibrated(self, logits: np.ndarray) -> np.ndarray:
        return logits.astype(np.float64) / self.temperature + self.shift

    def scores(self, logits: np.ndarray) -> np.ndarray:
        log_odds = self.calibrated(logits)
        return np.exp(-np.logaddexp(0, -log_odds))  # the sigmoid, without overflow

    def logits_of(self, scores: np.ndarray) -> np.ndarray:
        clipped = np.clip(scores.astype(np.float64), _MIN_PROBABILITY, 1 - 1e-7)
        return np.log(clipped) - np.log1p(-clipped)

    def chosen(self, scores: np.ndarray) -> np.ndarray:
        return most_probable(scores) | (scores >= self.thresholds)

    def probability(self, scores: np.ndarray) -> np.ndarray:
        """An answer is right if every label is rightly given or withheld. Labels count as independent."""
        return np.where(self.chosen(scores), scores, 1 - scores).prod(1)


@dataclass(frozen=True)
class StoredLabels:
    """A classifier's labels.json: its classes, in the order of its logits, and its `Decisions`."""

    labels: list[str]
    decisions: Decisions

    def save(self, folder: Path) -> None:
        write_json(folder / "labels.json", {"labels": self.labels, **asdict(self.decisions)})

    @classmethod
    def load(cls, folder: Path) -> "StoredLabels":
        """Read it from a model's folder, without loading the model."""
        stored = read_json(folder / "labels.json")
        labels = stored.pop("labels")
        decisions_class = MultiLabel if "thresholds" in stored else SingleLabel
        return cls(labels, decisions_class(**stored))


def most_probable(scores: np.ndarray) -> np.ndarray:
    """A mask of each row's highest score, [documents, labels] bool."""
    return np.arange(scores.shape[1]) == scores.argmax(1)[:, None]
