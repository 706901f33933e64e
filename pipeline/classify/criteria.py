"""What a classifier is trained and calibrated by: softmax or sigmoid cross-entropy."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from pipeline.metrics import classification, multi_label
from pipeline.runtime.decisions import Decisions, MultiLabel, SingleLabel, most_probable
from pipeline.text.labels import indicators

_CUTS = np.array(sorted(np.arange(1, 20) / 20, key=lambda cut: abs(cut - 0.5)))  # ties go to the middle
_MIN_ROWS_FOR_OWN_THRESHOLD = 10
_MAX_SMOOTHING = 0.5
_TEMPERATURE_PRIOR = 5.0  # keeps a handful of rows from moving the temperature far


class Criterion(ABC):
    """A loss, with the calibration that goes with it. Logits are [documents, labels] throughout."""

    multilabel: ClassVar[bool]

    @abstractmethod
    def targets(self, cells: Sequence[str | None], labels: list[str]) -> np.ndarray:
        """Encode the documents' labels in the form that the other methods take."""

    @abstractmethod
    def membership(self, targets: np.ndarray, classes: int) -> np.ndarray:
        """Whether each document has each class, [documents, labels] bool."""

    @abstractmethod
    def class_weights(self, targets: np.ndarray, classes: int, power: float) -> np.ndarray:
        """The weight of each class in the loss, [labels]. A power of 0 gives ones, and 1 evens classes out."""

    @abstractmethod
    def loss(self, logits: np.ndarray, targets: np.ndarray) -> tuple[float, np.ndarray]:
        """The mean cross-entropy of a document, and its gradient in the logits."""

    @abstractmethod
    def validation_score(self, logits: np.ndarray, targets: np.ndarray, monitor: str) -> float:
        """The monitored score of logits that are not calibrated yet."""

    @abstractmethod
    def calibrate(self, logits: np.ndarray, targets: np.ndarray, monitor: str) -> Decisions:
        """Fit the probabilities, and any thresholds, to held-out logits."""

    @abstractmethod
    def calibrated_loss(self, logits: np.ndarray, targets: np.ndarray) -> float:
        """The loss that these logits have once they are calibrated."""


class Softmax(Criterion):
    """Single-label. Targets are [documents] indices, with -1 for a label that training lacked."""

    multilabel = False

    def targets(self, cells: Sequence[str | None], labels: list[str]) -> np.ndarray:
        index: dict[str | None, int] = {label: i for i, label in enumerate(labels)}
        return np.array([index.get(cell, -1) for cell in cells], dtype=np.int64)

    def membership(self, targets: np.ndarray, classes: int) -> np.ndarray:
        return targets[:, None] == np.arange(classes)

    def class_weights(self, targets: np.ndarray, classes: int, power: float) -> np.ndarray:
        weights = np.bincount(targets, minlength=classes).clip(1) ** -power
        return weights / weights[targets].mean()  # the mean weight of a document is 1

    def loss(self, logits: np.ndarray, targets: np.ndarray) -> tuple[float, np.ndarray]:
        """A document of a class that training lacked adds nothing: no logits could make it right."""
        log_probs = SingleLabel().calibrated(logits)
        is_target = self.membership(targets, logits.shape[1])  # [documents, labels]
        gradient = np.exp(log_probs) * is_target.any(1, keepdims=True) - is_target
        return float(-log_probs[is_target].sum() / len(targets)), gradient / len(targets)

    def validation_score(self, logits: np.ndarray, targets: np.ndarray, monitor: str) -> float:
        return classification.MONITORS[monitor](targets, logits.argmax(1))

    def calibrate(self, logits: np.ndarray, targets: np.ndarray, monitor: str) -> Decisions:
        return fit_confidence(logits, targets)

    def calibrated_loss(self, logits: np.ndarray, targets: np.ndarray) -> float:
        temperature = fit_temperature(logits, targets)
        loss, _ = self.loss(logits / temperature, targets)
        return loss


class Sigmoid(Criterion):
    """Multi-label. Targets are [documents, labels] bool."""

    multilabel = True

    def targets(self, cells: Sequence[str | None], labels: list[str]) -> np.ndarray:
        return indicators(cells, labels)

    def membership(self, targets: np.ndarray, classes: int) -> np.ndarray:
        return targets

    def class_weights(self, targets: np.ndarray, classes: int, power: float) -> np.ndarray:
        """The weight of a document that has the label, against 1 for one that doesn't."""
        positives = targets.sum(0).clip(1)  # [labels]
        negatives = np.maximum(len(targets) - positives, 1)
        return (negatives / positives) ** power

    def loss(self, logits: np.ndarray, targets: np.ndarray) -> tuple[float, np.ndarray]:
        logits = logits.astype(np.float64)
        loss_if_present = np.logaddexp(0, -logits)  # -ln sigmoid(logits)
        losses = loss_if_present + (1.0 - targets) * logits
        gradient = np.exp(-loss_if_present) - targets
        return float(losses.sum() / len(targets)), gradient / len(targets)

    def validation_score(self, logits: np.ndarray, targets: np.ndarray, monitor: str) -> float:
        _, score = _best_shared_threshold(MultiLabel().scores(logits), targets, monitor)
        return score

    def calibrate(self, logits: np.ndarray, targets: np.ndarray, monitor: str) -> Decisions:
        decisions = self._platt_scaling(logits.astype(np.float64), targets)
        decisions.thresholds = _thresholds(decisions.scores(logits), targets, monitor)
        return decisions

    def calibrated_loss(self, logits: np.ndarray, targets: np.ndarray) -> float:
        decisions = self._platt_scaling(logits.astype(np.float64), targets)
        loss, _ = self.loss(decisions.calibrated(logits), targets)
        return loss

    def _platt_scaling(self, logits: np.ndarray, targets: np.ndarray) -> MultiLabel:
        """One slope and one shift for all labels."""
        from scipy.optimize import minimize

        positives, negatives = targets.sum(), (~targets).sum()
        smoothed = np.where(targets, (positives + 1) / (positives + 2), 1 / (negatives + 2))

        def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = self.loss(logits * line[0] + line[1], smoothed)
            return value, np.array([(gradient * logits).sum(), gradient.sum()])

        slope, shift = minimize(loss, [1.0, 0.0], jac=True, bounds=[(0.02, 50), (None, None)]).x
        return MultiLabel(float(1 / slope), float(shift))


def criterion_for(multilabel: bool) -> Criterion:
    """Choose the loss for multi-label or single-label data."""
    return Sigmoid() if multilabel else Softmax()


def _best_shared_threshold(scores: np.ndarray, targets: np.ndarray, monitor: str) -> tuple[float, float]:
    """The one threshold for all labels that scores best, and that score."""
    best = most_probable(scores)
    results = [multi_label.MONITORS[monitor](targets, best | (scores >= cut)) for cut in _CUTS]
    return float(_CUTS[np.argmax(results)]), max(results)


def _thresholds(scores: np.ndarray, targets: np.ndarray, monitor: str) -> list[float]:
    """A threshold for each label. A rare label keeps the shared one: its own would fit a handful of documents."""
    shared, _ = _best_shared_threshold(scores, targets, monitor)
    thresholds = np.full(targets.shape[1], shared)
    best = most_probable(scores)
    predicted = best | (scores >= thresholds)  # [documents, labels]
    # F1 = 2 · hits / sizes, where a size is the number predicted plus the number true.
    hits = (predicted & targets).sum(0)  # [labels]
    sizes = predicted.sum(0) + targets.sum(0)  # [labels]
    pooled = monitor != "macro_f1"  # micro-F1 counts the other labels' hits too
    for label in np.flatnonzero(targets.sum(0) >= _MIN_ROWS_FOR_OWN_THRESHOLD):
        cuts = np.append(thresholds[label], _CUTS)
        tried = best[:, label] | (scores[:, label] >= cuts[:, None])  # [cuts, documents]
        own_hits = (tried & targets[:, label]).sum(1)  # [cuts]
        own_sizes = tried.sum(1) + targets[:, label].sum()  # [cuts]
        hits[label] = sizes[label] = 0  # so that the sums below are of the other labels
        half_f1 = (own_hits + pooled * hits.sum()) / (own_sizes + pooled * sizes.sum())
        pick = np.argmax(half_f1)
        thresholds[label] = cuts[pick]
        hits[label] = own_hits[pick]
        sizes[label] = own_sizes[pick]
    return thresholds.tolist()


def fit_confidence(logits: np.ndarray, targets: np.ndarray) -> SingleLabel:
    """Fit a temperature and a smoothing, so that the highest probability says how often the answer is right.

    A temperature alone makes any large logit certain, while with overlapping or rare classes some of the surest
    answers are wrong. Both minimize the binary cross-entropy of being right, starting from `fit_temperature`.
    A document of a class that training lacked counts as wrong.
    """
    from scipy.optimize import minimize

    start = fit_temperature(logits, targets)
    count = len(targets)
    is_right = logits.argmax(1) == targets
    wanted = (count * is_right + 1) / (count + 2)  # Platt's targets, which are never quite 0 or 1

    def decisions(parameters: np.ndarray) -> SingleLabel:
        log_factor, smoothing = parameters.tolist()
        return SingleLabel(start * math.exp(log_factor), smoothing)

    def loss(parameters: np.ndarray) -> float:
        confidence = decisions(parameters).scores(logits).max(1).clip(max=1 - 1e-12)
        cross_entropy = -(wanted @ np.log(confidence) + (1 - wanted) @ np.log1p(-confidence))
        return (cross_entropy + _TEMPERATURE_PRIOR * parameters[0] ** 2) / count

    best = minimize(loss, [0.0, 0.01], bounds=[(-2, 2), (1 / (count + 2) ** 2, _MAX_SMOOTHING)])
    return decisions(best.x)


def fit_temperature(logits: np.ndarray, targets: np.ndarray) -> float:
    """Temperature scaling (Guo et al. 2017), which changes no label.

    The targets are smoothed by one document's worth, as in Platt scaling. Otherwise a small validation
    set with no error would drive every score to 0 or 1. The loss is convex in 1 / temperature, so the
    root of its slope is found by bisection.
    """
    is_known = targets >= 0
    logits = logits[is_known].astype(np.float64)
    targets = targets[is_known]
    count, classes = logits.shape
    right = logits[np.arange(count), targets].sum()
    wrong = logits.sum() - right
    # At the optimum, the logits have the same sum under the probabilities as under the smoothed targets.
    target_sum = (right * (count + 1) + wrong / (classes - 1)) / (count + 2)
    low, high = -4.0, 4.0  # ln temperature
    while high - low > 1e-5:
        middle = (low + high) / 2
        probabilities = SingleLabel(np.exp(middle)).scores(logits)
        too_sure = (probabilities * logits).sum() > target_sum
        low, high = (middle, high) if too_sure else (low, middle)
    return float(np.exp((low + high) / 2))
