"""How well a model did on each of some rows that it never trained on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.metrics.classification import standard_error
from pipeline.runtime.decisions import most_probable
from pipeline.runtime.scorer import Scorer
from pipeline.text.labels import indicators

_RESAMPLES = 200


@dataclass(frozen=True, eq=False)
class Marks:
    """A score is the mean over columns of sum(hits) / sum(sizes), which covers accuracy, F1 and ROUGE."""

    rows: np.ndarray
    """[rows] their positions among today's documents, in order."""
    hits: np.ndarray
    """[rows, columns]: one column, or one for each class if the score is macro-F1."""
    sizes: np.ndarray

    def on(self, rows: np.ndarray) -> "Marks":
        kept = np.isin(self.rows, rows)
        return Marks(self.rows[kept], self.hits[kept], self.sizes[kept])

    def score(self) -> float:
        return float(self._scores(np.ones((1, len(self.rows))))[0])

    def resampled(self) -> np.ndarray:
        """The scores of bootstrap samples, [samples]. Marks of the same rows draw the same samples."""
        count = len(self.rows)
        weights = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
        return self._scores(weights.astype(np.float32))

    def _scores(self, weights: np.ndarray) -> np.ndarray:
        hits, sizes = weights @ self.hits, weights @ self.sizes
        return (hits / np.maximum(sizes, 1)).sum(1) / (sizes > 0).sum(1)


@dataclass(frozen=True, eq=False)
class Answers:
    """A classifier's answers beside the truth. Each table is [rows, classes]."""

    rows: np.ndarray
    probabilities: np.ndarray
    chosen: np.ndarray
    truth: np.ndarray

    @classmethod
    def of(
        cls,
        scorer: Scorer,
        rows: np.ndarray,
        scores: np.ndarray,
        cells: Sequence[str | None],
        classes: list[str],
        merged: Mapping[str, str],
    ) -> "Answers":
        """From a model's probabilities for its own labels, as if it had to choose among `classes`.

        Rows that have none of these classes are left out.
        """
        column = {label: i for i, label in enumerate(classes)}
        probabilities = np.zeros((len(rows), len(classes)), np.float32)
        chosen = np.zeros(probabilities.shape, bool)
        own_choice = scorer.decisions.chosen(scores)
        for own, label in enumerate(scorer.labels):
            if (shared := column.get(merged.get(label, label))) is not None:
                probabilities[:, shared] += scores[:, own]
                chosen[:, shared] |= own_choice[:, own]
        if scorer.decisions.multilabel:
            probabilities = np.minimum(probabilities, 1)
            chosen |= most_probable(probabilities) & ~chosen.any(1, keepdims=True)
        else:
            probabilities /= np.maximum(probabilities.sum(1, keepdims=True), 1e-30)
            chosen = most_probable(probabilities)
        truth = indicators(cells, classes)
        return cls(rows, probabilities, chosen, truth).where(truth.sum(1) > 0)

    def where(self, kept: np.ndarray) -> "Answers":
        return Answers(self.rows[kept], self.probabilities[kept], self.chosen[kept], self.truth[kept])

    def marks(self, monitor: str) -> Marks:
        hits = 2 * (self.truth & self.chosen).astype(np.float32)
        sizes = self.truth.astype(np.float32) + self.chosen
        if monitor == "macro_f1":
            return Marks(self.rows, hits, sizes)
        return Marks(self.rows, hits.sum(1, keepdims=True), sizes.sum(1, keepdims=True))

    def score(self) -> float:
        """Micro-F1, which with one label a row is the accuracy."""
        return self.marks("micro_f1").score()

    def expected(self) -> float:
        """The `score` that the model's own calibrated probabilities promise."""
        promised = (self.probabilities * self.chosen).sum()
        return float(2 * promised / (self.probabilities.sum() + self.chosen.sum()))

    def by_chance(self) -> float:
        """The `score` of the same answers, given to rows at random."""
        truth, chosen = self.truth.mean(0), self.chosen.mean(0)
        return float(2 * (truth @ chosen) / (truth.sum() + chosen.sum()))

    def commonest(self) -> float:
        """The `score` of always giving the commonest class."""
        truth = self.truth.mean(0)
        return float(2 * truth.max() / (truth.sum() + 1))


def cautious_error(share: float, count: int) -> float:
    """The standard error of a share, where one near 0 or 1 gets no credit for seeming certain."""
    return standard_error(min(max(share, 0.1), 0.9), max(count, 1))
