"""The interface that every classifier shares."""

from abc import abstractmethod
from collections import Counter
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, TypeVar

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.base.files import read_json, write_json
from pipeline.classify.occlusion import occlusion
from pipeline.metrics.classification import MONITORS
from pipeline.text.documents import Documents
from pipeline.text.explanation import Explanation
from pipeline.training.model import FitContext, Model, ModelSettings


class ClassifierSettings(ModelSettings):
    class_weights: Literal["none", "sqrt", "balanced"] = "none"
    """For skewed data: weigh each class by its inverse frequency (`balanced`), or by the root of that."""
    monitor: Literal["accuracy", "macro_f1"] = "accuracy"
    """The validation score that picks the epoch and decides promotion."""


S = TypeVar("S", bound=ClassifierSettings)


class Classifier(Model[S]):
    """A new classifier writes `learn`, `logits`, `write` and `read`."""

    target: ClassVar[Literal["label", "title"]] = "label"
    attends: ClassVar[bool] = False
    """Whether `explain` gives attention weights."""
    labels: list[str]
    temperature: float = 1.0

    @abstractmethod
    def learn(self, train: Documents, validation: Documents, context: FitContext) -> None:
        """`labels` is set, and every validation label is one of them."""

    @abstractmethod
    def logits(self, documents: Documents) -> np.ndarray:
        """[documents, labels], finite also for an empty document."""

    @abstractmethod
    def write(self, folder: Path) -> None: ...

    @abstractmethod
    def read(self, folder: Path) -> None:
        """Undo `write`. `labels` is set."""

    def fit(self, train: Documents, validation: Documents, context: FitContext) -> None:
        counts = Counter(label for label in train.labels if label is not None)
        self.labels = sorted(counts)
        if len(counts) < 2:
            raise MunseoError(
                f"A classifier needs two classes or more, and the training documents have {self.labels or 'none'}.",
                "Check the data set's `label` setting with `munseo inspect`.",
            )
        for label in (label for label in self.labels if counts[label] == 1):
            log.warning("The class '%s' has one training document, too few to learn it from.", label)
        known = [i for i, label in enumerate(validation.labels) if label in counts]
        if not known:
            raise MunseoError(
                "No validation document has a label that occurs in training.",
                "Add labelled documents, or change the data set's `split`.",
            )
        validation = validation.take(known)
        self.learn(train, validation, context)
        self.temperature = fit_temperature(self.logits(validation), self.targets(validation))

    def targets(self, documents: Documents) -> np.ndarray:
        """[documents], indices into `labels`; -1 for a label that training lacked."""
        index: dict[str | None, int] = {label: i for i, label in enumerate(self.labels)}
        return np.array([index.get(label, -1) for label in documents.labels], dtype=np.int64)

    def class_weights(self, targets: np.ndarray) -> np.ndarray:
        """[labels], scaled so that the mean weight of a document is 1."""
        counts = np.bincount(targets, minlength=len(self.labels))
        weights = counts ** -{"none": 0.0, "sqrt": 0.5, "balanced": 1.0}[self.settings.class_weights]
        return (weights / weights[targets].mean()).astype(np.float32)

    def validation_metrics(self, logits: np.ndarray, targets: np.ndarray) -> dict[str, float]:
        loss = -log_softmax(logits.astype(np.float64), axis=1)[np.arange(len(targets)), targets].mean()
        return {
            "validation_score": self._monitored(targets, logits.argmax(1)),
            "validation_loss": float(loss),
        }

    def _monitored(self, targets: np.ndarray, predicted: np.ndarray) -> float:
        return MONITORS[self.settings.monitor](targets, predicted)

    def predict(self, documents: Documents) -> np.ndarray:
        """[documents, labels], calibrated probabilities."""
        if not len(documents):
            return np.empty((0, len(self.labels)))
        return softmax(self.logits(documents).astype(np.float64) / self.temperature, axis=1)

    def answer(self, documents: Documents) -> list[dict[str, Any]]:
        return [
            {"label": self.labels[row.argmax()], "scores": dict(zip(self.labels, row.tolist(), strict=True))}
            for row in self.predict(documents)
        ]

    def score(self, documents: Documents) -> float:
        predicted = np.array(self.labels)[self.predict(documents).argmax(1)]
        return self._monitored(np.array(documents.labels), predicted)

    def explain(self, document: Documents) -> Explanation:
        """Why one document got its label. Models with attention show that instead."""
        return occlusion(document, self.labels, self.predict)

    def save(self, folder: Path) -> None:
        write_json(folder / "labels.json", {"labels": self.labels, "temperature": self.temperature})
        self.write(folder)

    @classmethod
    def load(cls, folder: Path, settings: S) -> Self:
        model, stored = cls(settings), read_json(folder / "labels.json")
        model.labels, model.temperature = stored["labels"], stored["temperature"]
        model.read(folder)
        return model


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
