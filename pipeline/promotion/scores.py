"""A model's predictions for rows that it never trained on, and the scores that they give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.metrics.classification import standard_error
from pipeline.runtime.decisions import most_probable
from pipeline.runtime.scorer import Scorer
from pipeline.text.labels import indicators

_BOOTSTRAP_SAMPLES = 200


@dataclass(frozen=True, eq=False)
class RowScores:
    """Each row's part in a score.

    The score is the mean over the columns of sum(hits) / sum(sizes), which covers accuracy, F1 and ROUGE.
    """

    rows: np.ndarray
    """[rows] their positions among today's documents, ascending."""
    hits: np.ndarray
    """[rows, columns]: one column, or one for each class if the score is macro-F1."""
    sizes: np.ndarray
    """[rows, columns]"""

    @classmethod
    def empty(cls) -> "RowScores":
        return cls(np.empty(0, int), np.empty((0, 1)), np.empty((0, 1)))

    def on(self, rows: np.ndarray) -> "RowScores":
        """Keep the rows at these positions among today's documents."""
        kept = np.isin(self.rows, rows)
        return RowScores(self.rows[kept], self.hits[kept], self.sizes[kept])

    def score(self) -> float:
        return float(self._weighted_scores(np.ones((1, len(self.rows))))[0])

    def bootstrap(self) -> np.ndarray:
        """The scores of bootstrap samples, [samples]. Two models draw the same samples of the same rows."""
        count = len(self.rows)
        weights = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _BOOTSTRAP_SAMPLES)
        return self._weighted_scores(weights.astype(np.float32))

    def _weighted_scores(self, weights: np.ndarray) -> np.ndarray:
        """[samples], from the weight of each row in each sample, [samples, rows]."""
        hits = weights @ self.hits  # [samples, columns]
        sizes = weights @ self.sizes
        return (hits / np.maximum(sizes, 1)).sum(1) / (sizes > 0).sum(1)


@dataclass(frozen=True, eq=False)
class Predictions:
    """A classifier's predictions beside the truth. Each table is [rows, classes]."""

    rows: np.ndarray
    """[rows] their positions among today's documents, ascending."""
    probabilities: np.ndarray
    chosen: np.ndarray
    """True for the classes that the model answers with."""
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
    ) -> "Predictions":
        """Turn a model's probabilities for its own labels into a choice among `classes`.

        Args:
            scorer: The model.
            rows: The positions of the rows.
            scores: Its probabilities, [rows, the model's labels].
            cells: The rows' true labels. A row that has none of the classes is left out.
            classes: The classes to choose among.
            merged: The present name of each of the model's labels that was renamed or merged.
        """
        column_of = {label: column for column, label in enumerate(classes)}
        probabilities = np.zeros((len(rows), len(classes)), np.float32)
        chosen = np.zeros(probabilities.shape, bool)
        own_choice = scorer.decisions.chosen(scores)
        for own_column, label in enumerate(scorer.labels):
            column = column_of.get(merged.get(label, label))
            if column is not None:
                probabilities[:, column] += scores[:, own_column]
                chosen[:, column] |= own_choice[:, own_column]
        if scorer.decisions.multilabel:
            probabilities = np.minimum(probabilities, 1)
            chosen |= most_probable(probabilities) & ~chosen.any(1, keepdims=True)
        else:
            probabilities /= np.maximum(probabilities.sum(1, keepdims=True), 1e-30)
            chosen = most_probable(probabilities)
        truth = indicators(cells, classes)
        return cls(rows, probabilities, chosen, truth).where(truth.sum(1) > 0)

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, kept: np.ndarray) -> "Predictions":
        """Keep the rows that a [rows] bool mask marks."""
        return Predictions(self.rows[kept], self.probabilities[kept], self.chosen[kept], self.truth[kept])

    def on(self, rows: np.ndarray) -> "Predictions":
        """Keep the rows at these positions among today's documents."""
        return self.where(np.isin(self.rows, rows))

    def row_scores(self, monitor: str) -> RowScores:
        """Each row's part in the score that `monitor` names."""
        hits = 2 * (self.truth & self.chosen).astype(np.float32)
        sizes = self.truth.astype(np.float32) + self.chosen
        if monitor == "macro_f1":
            return RowScores(self.rows, hits, sizes)
        return RowScores(self.rows, hits.sum(1, keepdims=True), sizes.sum(1, keepdims=True))

    def score(self) -> float:
        """Micro-F1, which with one label a row is the accuracy."""
        return self.row_scores("micro_f1").score()

    def expected_score(self) -> float:
        """The `score` that the model's own calibrated probabilities promise."""
        expected_hits = (self.probabilities * self.chosen).sum()
        return float(2 * expected_hits / (self.probabilities.sum() + self.chosen.sum()))

    def chance_score(self) -> float:
        """The `score` of the same answers, given to rows at random."""
        true_shares, chosen_shares = self.truth.mean(0), self.chosen.mean(0)
        return float(2 * (true_shares @ chosen_shares) / (true_shares.sum() + chosen_shares.sum()))

    def majority_score(self) -> float:
        """The `score` of always answering with the commonest class."""
        true_shares = self.truth.mean(0)
        return float(2 * true_shares.max() / (true_shares.sum() + 1))

    def skill(self) -> float:
        """By how many standard errors the answers beat chance."""
        if not len(self):
            return 0.0
        chance = self.chance_score()
        return (self.score() - chance) / cautious_error(chance, len(self))


def cautious_error(share: float, count: int) -> float:
    """The standard error of a share. One near 0 or 1 is given the error of 0.1, so as not to seem certain."""
    return standard_error(min(max(share, 0.1), 0.9), max(count, 1))
