"""From a classifier's logits to its scores and labels, as fitted on validation documents."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_expit, log_softmax, softmax

from pipeline.metrics import classification, multi_label
from pipeline.text.labels import indicators

_CUTS = np.array(sorted(np.arange(1, 20) / 20, key=lambda cut: abs(cut - 0.5)))  # ties go to the middle
_LEAST_FOR_OWN_THRESHOLD = 10


@dataclass
class Decisions(ABC):
    multilabel: ClassVar[bool]
    temperature: float = 1.0

    @abstractmethod
    def targets(self, cells: Sequence[str | None], labels: list[str]) -> np.ndarray: ...

    @abstractmethod
    def class_weights(self, targets: np.ndarray, classes: int, power: float) -> np.ndarray:
        """[labels]. A power of 0 weighs nothing up, and 1 evens the classes out."""

    @abstractmethod
    def loss(self, logits: np.ndarray, targets: np.ndarray) -> tuple[float, np.ndarray]:
        """The mean cross-entropy of a document, and its gradient in the logits."""

    @abstractmethod
    def validation_score(self, logits: np.ndarray, targets: np.ndarray, monitor: str) -> float:
        """The validation score of logits that are not calibrated yet."""

    @abstractmethod
    def fit(self, logits: np.ndarray, targets: np.ndarray, monitor: str) -> None: ...

    @abstractmethod
    def calibrated(self, logits: np.ndarray) -> np.ndarray:
        """Log-probabilities, or each label's log-odds."""

    @abstractmethod
    def scores(self, logits: np.ndarray) -> np.ndarray: ...

    def chosen(self, scores: np.ndarray) -> np.ndarray:
        """[documents, labels] bool, with at least one label in each row."""
        return _best(scores)


@dataclass
class SingleLabel(Decisions):
    """A softmax. Targets are [documents] indices, with -1 for a label that training lacked."""

    multilabel = False

    def targets(self, cells: Sequence[str | None], labels: list[str]) -> np.ndarray:
        index: dict[str | None, int] = {label: i for i, label in enumerate(labels)}
        return np.array([index.get(cell, -1) for cell in cells], dtype=np.int64)

    def class_weights(self, targets: np.ndarray, classes: int, power: float) -> np.ndarray:
        weights = np.bincount(targets, minlength=classes) ** -power
        return weights / weights[targets].mean()  # the mean weight of a document is 1

    def loss(self, logits: np.ndarray, targets: np.ndarray) -> tuple[float, np.ndarray]:
        logs, rows = log_softmax(logits.astype(np.float64), axis=1), np.arange(len(targets))
        gradient = np.exp(logs)
        gradient[rows, targets] -= 1
        return float(-logs[rows, targets].mean()), gradient / len(targets)

    def validation_score(self, logits: np.ndarray, targets: np.ndarray, monitor: str) -> float:
        return classification.MONITORS[monitor](targets, logits.argmax(1))

    def fit(self, logits: np.ndarray, targets: np.ndarray, monitor: str) -> None:
        self.temperature = fit_temperature(logits, targets)

    def calibrated(self, logits: np.ndarray) -> np.ndarray:
        return log_softmax(logits.astype(np.float64) / self.temperature, axis=1)

    def scores(self, logits: np.ndarray) -> np.ndarray:
        return softmax(logits.astype(np.float64) / self.temperature, axis=1)


@dataclass
class MultiLabel(Decisions):
    """A sigmoid and a threshold for each label. Targets are [documents, labels] bool."""

    multilabel = True
    shift: float = 0.0
    thresholds: list[float] = field(default_factory=list)

    def targets(self, cells: Sequence[str | None], labels: list[str]) -> np.ndarray:
        return indicators(cells, labels)

    def class_weights(self, targets: np.ndarray, classes: int, power: float) -> np.ndarray:
        """The weight of a document that has the label, against 1 for one that doesn't."""
        having = targets.sum(0)
        return (np.maximum(len(targets) - having, 1) / having) ** power

    def loss(self, logits: np.ndarray, targets: np.ndarray) -> tuple[float, np.ndarray]:
        logits = logits.astype(np.float64)
        losses = -log_expit(logits) + (1.0 - targets) * logits
        return float(losses.sum() / len(targets)), (expit(logits) - targets) / len(targets)

    def validation_score(self, logits: np.ndarray, targets: np.ndarray, monitor: str) -> float:
        return self._best_shared_threshold(expit(logits), targets, monitor)[1]

    def fit(self, logits: np.ndarray, targets: np.ndarray, monitor: str) -> None:
        self._calibrate(logits.astype(np.float64), targets)
        scores = self.scores(logits)
        thresholds = np.full(targets.shape[1], self._best_shared_threshold(scores, targets, monitor)[0])
        # A rare label keeps the shared threshold: one of its own would fit a handful of documents.
        best, said = _best(scores), _best(scores) | (scores >= thresholds)
        hits, sizes = (said & targets).sum(0), said.sum(0) + targets.sum(0)
        for label in np.flatnonzero(targets.sum(0) >= _LEAST_FOR_OWN_THRESHOLD):
            cuts = np.append(thresholds[label], _CUTS)
            tried = best[:, label] | (scores[:, label] >= cuts[:, None])
            own_hits, own_sizes = (tried & targets[:, label]).sum(1), tried.sum(1) + targets[:, label].sum()
            hits[label] = sizes[label] = 0
            pooled = monitor != "macro_f1"  # micro-F1 counts the other labels' hits too
            pick = np.argmax((own_hits + pooled * hits.sum()) / (own_sizes + pooled * sizes.sum()))
            thresholds[label], hits[label], sizes[label] = cuts[pick], own_hits[pick], own_sizes[pick]
        self.thresholds = thresholds.tolist()

    def _calibrate(self, logits: np.ndarray, targets: np.ndarray) -> None:
        """Platt scaling, with one slope and one shift for all labels."""
        having, lacking = targets.sum(), (~targets).sum()
        wanted = np.where(targets, (having + 1) / (having + 2), 1 / (lacking + 2))

        def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = self.loss(logits * line[0] + line[1], wanted)
            return value, np.array([(gradient * logits).sum(), gradient.sum()])

        slope, shift = minimize(loss, [1.0, 0.0], jac=True, bounds=[(0.02, 50), (None, None)]).x
        self.temperature, self.shift = float(1 / slope), float(shift)

    def _best_shared_threshold(
        self, scores: np.ndarray, targets: np.ndarray, monitor: str
    ) -> tuple[float, float]:
        best = _best(scores)
        results = [multi_label.MONITORS[monitor](targets, best | (scores >= cut)) for cut in _CUTS]
        return float(_CUTS[np.argmax(results)]), max(results)

    def calibrated(self, logits: np.ndarray) -> np.ndarray:
        return logits.astype(np.float64) / self.temperature + self.shift

    def scores(self, logits: np.ndarray) -> np.ndarray:
        return expit(self.calibrated(logits))

    def chosen(self, scores: np.ndarray) -> np.ndarray:
        return _best(scores) | (scores >= self.thresholds)


def _best(scores: np.ndarray) -> np.ndarray:
    return np.arange(scores.shape[1]) == scores.argmax(1)[:, None]


def fit_temperature(logits: np.ndarray, targets: np.ndarray) -> float:
    """Temperature scaling (Guo et al. 2017), which changes no label.

    The targets are smoothed by one document's worth, as in Platt scaling. Otherwise a small validation
    set with no error would drive every score to 0 or 1.
    """
    count, classes = logits.shape
    wanted = np.full((count, classes), 1 / (count + 2) / (classes - 1))
    wanted[np.arange(count), targets] = (count + 1) / (count + 2)

    def loss(log_temperature: float) -> float:
        return (
            -(wanted * log_softmax(logits.astype(np.float64) / np.exp(log_temperature), axis=1)).sum() / count
        )

    return float(np.exp(minimize_scalar(loss, bounds=(-4, 4), method="bounded").x))
