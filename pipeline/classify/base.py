"""The interface that every classifier shares."""

from abc import abstractmethod
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, TypeVar

import numpy as np

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.base.files import read_json, write_json
from pipeline.classify.decisions import Decisions, MultiLabel, SingleLabel
from pipeline.classify.decisions import fit_temperature as fit_temperature
from pipeline.classify.occlusion import occlusion
from pipeline.metrics.classification import monitored
from pipeline.text.documents import Documents
from pipeline.text.explanation import Explanation
from pipeline.text.labels import is_multilabel, join_labels, split_labels
from pipeline.training.model import FitContext, Model, ModelSettings


class ClassifierSettings(ModelSettings):
    class_weights: Literal["none", "sqrt", "balanced"] = "none"
    """For skewed data: weigh each class by its inverse frequency (`balanced`), or by the root of that."""
    monitor: Literal["accuracy", "micro_f1", "macro_f1"] = "accuracy"
    """The validation score that picks the epoch and decides promotion. With several labels, `accuracy` is micro-F1."""


S = TypeVar("S", bound=ClassifierSettings)


class Classifier(Model[S]):
    """A new classifier writes `learn`, `logits`, `write` and `read`."""

    target: ClassVar[Literal["label", "title"]] = "label"
    attends: ClassVar[bool] = False
    """Whether `explain` gives attention weights."""
    labels: list[str]
    decisions: Decisions
    """Whether a document has one label or several, and how logits become them."""

    def __init__(self, settings: S) -> None:
        super().__init__(settings)
        self.decisions = SingleLabel()

    @property
    def temperature(self) -> float:
        return self.decisions.temperature

    @temperature.setter
    def temperature(self, value: float) -> None:
        self.decisions.temperature = value

    @abstractmethod
    def learn(self, train: Documents, validation: Documents, context: FitContext) -> None:
        """`labels` and `decisions` are set, and every validation document has one of those labels."""

    @abstractmethod
    def logits(self, documents: Documents) -> np.ndarray:
        """[documents, labels], finite also for an empty document."""

    @abstractmethod
    def write(self, folder: Path) -> None: ...

    @abstractmethod
    def read(self, folder: Path) -> None:
        """Undo `write`. `labels` is set."""

    def fit(self, train: Documents, validation: Documents, context: FitContext) -> None:
        counts = Counter(label for cell in train.labels for label in split_labels(cell))
        self.labels = sorted(counts)
        if len(counts) < 2:
            raise MunseoError(
                f"A classifier needs two classes or more, and the training documents have {self.labels or 'none'}.",
                "Check the data set's `label` setting with `munseo inspect`.",
            )
        for label in (label for label in self.labels if counts[label] == 1):
            log.warning("The class '%s' has one training document, too few to learn it from.", label)
        known = self.with_known_labels(validation)
        if not known:
            raise MunseoError(
                "No validation document has a label that occurs in training.",
                "Add labelled documents, or change the data set's `split`.",
            )
        validation = validation.take(known)
        several = context.multilabel or is_multilabel([*train.labels, *validation.labels])
        self.decisions = MultiLabel() if several else SingleLabel()
        self.learn(train, validation, context)
        self.decisions.fit(self.logits(validation), self.targets(validation), self.settings.monitor)

    def with_known_labels(self, documents: Documents) -> list[int]:
        """The documents that have a label that occurs in training."""
        labels = set(self.labels)
        return [i for i, cell in enumerate(documents.labels) if not labels.isdisjoint(split_labels(cell))]

    def targets(self, documents: Documents) -> np.ndarray:
        """[documents] indices into `labels`; or [documents, labels] bool, with several labels."""
        return self.decisions.targets(documents.labels, self.labels)

    def class_weights(self, targets: np.ndarray) -> np.ndarray:
        """[labels]"""
        power = {"none": 0.0, "sqrt": 0.5, "balanced": 1.0}[self.settings.class_weights]
        return self.decisions.class_weights(targets, len(self.labels), power).astype(np.float32)

    def validation_metrics(self, logits: np.ndarray, targets: np.ndarray) -> dict[str, float]:
        return {
            "validation_score": self.decisions.validation_score(logits, targets, self.settings.monitor),
            "validation_loss": self.decisions.loss(logits, targets)[0],
        }

    def predict(self, documents: Documents) -> np.ndarray:
        """[documents, labels], calibrated probabilities."""
        if not len(documents):
            return np.empty((0, len(self.labels)))
        return self.decisions.scores(self.logits(documents))

    def decide(self, scores: np.ndarray) -> np.ndarray:
        """[documents], the labels that `predict`'s scores come to, in the form of `Documents.labels`."""
        chosen = self.decisions.chosen(scores)
        return np.array([join_labels(self.labels[i] for i in np.flatnonzero(row)) for row in chosen])

    def answer(self, documents: Documents) -> list[dict[str, Any]]:
        scores, answers = self.predict(documents), []
        for row, chosen in zip(scores, self.decisions.chosen(scores), strict=True):
            best = [self.labels[i] for i in sorted(np.flatnonzero(chosen), key=lambda i: -row[i])]
            several = {"labels": best} if self.decisions.multilabel else {}
            answers.append(
                {"label": best[0], **several, "scores": dict(zip(self.labels, row.tolist(), strict=True))}
            )
        return answers

    def score(self, documents: Documents) -> float:
        return monitored(
            self.settings.monitor, np.array(documents.labels), self.decide(self.predict(documents))
        )

    def explain(self, document: Documents) -> Explanation:
        """Why one document got its label. Models with attention show that instead."""
        return occlusion(document, self.labels, self.predict, self.decisions.multilabel)

    def save(self, folder: Path) -> None:
        write_json(folder / "labels.json", {"labels": self.labels, **asdict(self.decisions)})
        self.write(folder)

    @classmethod
    def load(cls, folder: Path, settings: S) -> Self:
        model, stored = cls(settings), read_json(folder / "labels.json")
        model.labels = stored.pop("labels")
        model.decisions = (MultiLabel if "thresholds" in stored else SingleLabel)(**stored)
        model.read(folder)
        return model
