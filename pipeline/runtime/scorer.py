"""The predicting half of every classifier."""

from abc import abstractmethod
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from pipeline.metrics.classification import monitored
from pipeline.runtime.decisions import Decisions, StoredLabels
from pipeline.runtime.occlusion import WORK, occlusion
from pipeline.runtime.prediction import Prediction, Target
from pipeline.runtime.predictor import Predictor
from pipeline.text.documents import Documents
from pipeline.text.explanation import Explanation
from pipeline.text.labels import label_cells


class Scorer(Predictor):
    """The half of a classifier that predicts. A subclass implements `logits` and `read`.

    Calibration, the choice of labels and explanations all follow from `logits`.
    """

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
        """Run the model.

        Args:
            documents: At least one cleaned document. Its text may be empty.

        Returns:
            Uncalibrated, finite scores, [documents, labels], with the columns in the order of `labels`.
        """

    @abstractmethod
    def read(self, folder: Path) -> None:
        """Load the files that the classifier's `write` saved.

        Args:
            folder: The model's folder. `labels` and `decisions` have been read from it already.
        """

    @classmethod
    def open(cls, folder: Path, settings: dict[str, Any]) -> Self:
        scorer = cls()
        scorer.restore(folder)
        return scorer

    def restore(self, folder: Path) -> None:
        """Load the labels, the decisions and then the model's own files."""
        stored = StoredLabels.load(folder)
        self.labels = stored.labels
        self.decisions = stored.decisions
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
        """Embed documents with the model's pretrained encoder, so that off-topic text can be detected.

        Args:
            documents: The documents that `logits` has just been called with, so its work can be reused.

        Returns:
            Unit vectors, [documents, width], or None if the model has no encoder.
        """
        return None

    def decide(self, scores: np.ndarray) -> np.ndarray:
        """Choose each document's labels.

        Args:
            scores: Probabilities from `predict`, [documents, labels].

        Returns:
            [documents] strings, in the form of `Documents.labels`.
        """
        return label_cells(self.decisions.chosen(scores), self.labels)

    def answer(self, documents: Documents) -> list[Prediction]:
        scores = self.predict(documents)
        return self.predictions(scores, self.decisions.probability(scores))

    def predictions(
        self, scores: np.ndarray, confidence: np.ndarray, with_scores: bool = True
    ) -> list[Prediction]:
        """Build the answers that users see.

        Args:
            scores: Probabilities from `predict`, [documents, labels].
            confidence: The confidence in each answer, [documents].
            with_scores: Whether each answer lists every class's probability.

        Returns:
            One prediction for each document.
        """
        labels = self.labels
        predictions: list[Prediction] = []
        if self.decisions.multilabel:
            masks = self.decisions.chosen(scores)  # [documents, labels] bool
            for row, mask, sure in zip(scores, masks, confidence.tolist(), strict=True):
                best_first = sorted(np.flatnonzero(mask), key=row.__getitem__, reverse=True)
                given = [labels[column] for column in best_first]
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
        """Weigh each word by occlusion. Models with attention return their attention weights instead.

        Args:
            document: Exactly one document.

        Returns:
            Its label, with a weight for each word and each sentence.
        """
        return occlusion(document, self.labels, self.predict, self.decisions.multilabel, self.occlusion_work)
