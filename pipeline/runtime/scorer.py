"""The predicting half of every classifier."""

from abc import abstractmethod
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from pipeline.base.files import read_json
from pipeline.metrics.classification import monitored
from pipeline.runtime.decisions import Decisions, MultiLabel, SingleLabel
from pipeline.runtime.occlusion import WORK, occlusion
from pipeline.runtime.prediction import Prediction, Target
from pipeline.runtime.predictor import Predictor
from pipeline.text.documents import Documents
from pipeline.text.explanation import Explanation
from pipeline.text.labels import label_cells


class Scorer(Predictor):
    """A trained classifier. A new one writes `logits` and `read`."""

    target: ClassVar[Target] = "label"
    attends: ClassVar[bool] = False
    """Whether `explain` gives attention weights."""
    occlusion_work: int = WORK
    """The bytes of text that it may read for one explanation."""
    labels: list[str]
    decisions: Decisions
    """Whether it is single-label or multi-label, and how logits become labels."""

    @abstractmethod
    def logits(self, documents: Documents) -> np.ndarray:
        """Uncalibrated scores, [documents, labels], finite also for an empty document."""

    @abstractmethod
    def read(self, folder: Path) -> None:
        """Load what the classifier's `write` saved. `labels` is set."""

    @classmethod
    def open(cls, folder: Path, settings: dict[str, Any]) -> Self:
        scorer = cls()
        scorer.restore(folder)
        return scorer

    def restore(self, folder: Path) -> None:
        """Load the labels, the decisions and then the model's own files."""
        stored = read_json(folder / "labels.json")
        self.labels = stored.pop("labels")
        self.decisions = (MultiLabel if "thresholds" in stored else SingleLabel)(**stored)
        self.read(folder)

    @property
    def temperature(self) -> float:
        return self.decisions.temperature

    @temperature.setter
    def temperature(self, value: float) -> None:
        self.decisions.temperature = value

    def predict(self, documents: Documents) -> np.ndarray:
        """Calibrated probabilities, [documents, labels]."""
        if not len(documents):
            return np.empty((0, len(self.labels)))
        return self.decisions.scores(self.logits(documents))

    def sentence_vectors(self, documents: Documents) -> np.ndarray | None:
        """A pretrained encoder's unit vectors, [documents, width], by which off-topic text is known.

        It is called right after `logits`, with the same documents. None for a model without an encoder.
        """
        return None

    def decide(self, scores: np.ndarray) -> np.ndarray:
        """The labels that `predict`'s scores come to, [documents], in the form of `Documents.labels`."""
        return label_cells(self.decisions.chosen(scores), self.labels)

    def answer(self, documents: Documents) -> list[Prediction]:
        scores = self.predict(documents)
        return self.predictions(scores, self.decisions.probability(scores))

    def predictions(
        self, scores: np.ndarray, confidence: np.ndarray, with_scores: bool = True
    ) -> list[Prediction]:
        """The answers that `predict`'s scores come to, each with its confidence."""
        labels = self.labels
        predictions: list[Prediction] = []
        if self.decisions.multilabel:
            for row, chosen, sure in zip(
                scores, self.decisions.chosen(scores), confidence.tolist(), strict=True
            ):
                given = [labels[i] for i in sorted(np.flatnonzero(chosen), key=row.__getitem__, reverse=True)]
                predictions.append({"label": given[0], "labels": given, "confidence": sure})
        else:
            answers = zip(scores.argmax(1).tolist(), confidence.tolist(), strict=True)
            predictions = [{"label": labels[best], "confidence": sure} for best, sure in answers]
        if with_scores:
            for prediction, row in zip(predictions, scores.tolist(), strict=True):
                prediction["scores"] = dict(zip(labels, row, strict=True))
        return predictions

    def score(self, documents: Documents) -> float:
        predicted = self.decide(self.predict(documents))
        return monitored(self.settings.monitor, np.array(documents.labels), predicted)

    def explain(self, document: Documents) -> Explanation:
        """Why one document got its label. Models with attention show that instead."""
        return occlusion(document, self.labels, self.predict, self.decisions.multilabel, self.occlusion_work)
