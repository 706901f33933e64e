"""What the review asks of a trained classifier: probabilities, vectors and the words to highlight."""

from threading import Lock

import numpy as np

from pipeline.base.errors import MunseoError
from pipeline.runtime.ensemble import EnsembleScorer
from pipeline.runtime.model import TrainedModel
from pipeline.runtime.occlusion import occlusion
from pipeline.runtime.scorer import Scorer
from pipeline.runtime.sentence import SentenceScorer
from pipeline.text.align import align
from pipeline.text.documents import Documents

_MAX_EXPLAINED_CHARACTERS = 400  # each word costs one prediction
_MAX_MARKED_WORDS = 5
_MIN_MARKED_WEIGHT = 0.3  # as a share of the strongest word's weight


def _sentence_scorer(scorer: Scorer) -> SentenceScorer | None:
    if isinstance(scorer, EnsembleScorer):
        return next(filter(None, (_sentence_scorer(member.model) for member in scorer.members)), None)
    return scorer if isinstance(scorer, SentenceScorer) else None


class Advisor:
    """A trained classifier, as the queues and the page use it."""

    def __init__(self, model: TrainedModel) -> None:
        if model.model.target != "label":
            raise MunseoError(f"A {model.kind} model has no labels to review.", "Name a classifier.")
        self.model = model
        self.labels: list[str] = model.model.labels
        self.multilabel: bool = model.model.decisions.multilabel
        self._encoder = _sentence_scorer(model.model)
        self._explaining = Lock()

    def scores(self, texts: list[str]) -> np.ndarray:
        """Calibrated probabilities, [texts, labels]."""
        # All at once, so that an encoder shows one progress bar.
        return self.model.model.predict(self.model.text(texts))

    def sentence_vectors(self, texts: list[str]) -> np.ndarray | None:
        """Unit vectors, [texts, width]; None if the model has no sentence encoder."""
        return self._encoder.embed(self.model.text(texts)) if self._encoder else None

    def telling_words(self, text: str, label: str, trained_as: str | None = None) -> list[tuple[str, float]]:
        """Find the words that support a label most, for the page to highlight.

        Args:
            text: A cleaned text.
            label: The class to explain.
            trained_as: The label that the model trained on for this text, if any. The model has memorized it,
                so every word would seem to count against any other class. It is therefore left out of the
                comparison, if other classes remain.

        Returns:
            The whole text in consecutive pieces, each with its support for `label`, from 0 to 1.
        """
        if label not in self.labels:
            return [(text, 0.0)]
        column = [self.labels.index(label)]
        is_compared = [name == label or name != trained_as or len(self.labels) == 2 for name in self.labels]

        def probability(documents: Documents) -> np.ndarray:
            scores = self.model.model.predict(documents)
            if self.multilabel:
                return scores[:, column]
            total = scores[:, is_compared].sum(1, keepdims=True)  # [documents, 1]
            return scores[:, column] / total.clip(1e-300)

        start = text[:_MAX_EXPLAINED_CHARACTERS]
        with self._explaining:
            explanation = occlusion(self.model.text([start]), [label], probability, multilabel=True)
        words = [word for sentence in explanation.sentences for word in sentence]
        weights = [weight for sentence in explanation.word_weights for weight in sentence]
        spans = [
            (span, weight)
            for span, weight in zip(align(start, words), weights, strict=True)
            if weight > 0 and any(map(str.isalnum, start[slice(*span)]))
        ]
        strongest = sorted((weight for _, weight in spans), reverse=True)[:_MAX_MARKED_WORDS]
        pieces = []
        position = 0
        for (first, end), weight in spans:
            if weight >= max(strongest[-1], _MIN_MARKED_WEIGHT * strongest[0]):
                pieces += [(text[position:first], 0.0), (text[first:end], weight / strongest[0])]
                position = end
        return [piece for piece in [*pieces, (text[position:], 0.0)] if piece[0]]
