"""A champion or a challenger before today's documents: which of them can judge it, and what it says to those."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.metrics.rouge import rouge_l, words
from pipeline.promotion.diff import KEY_STEM, UNMATCHED, match_rows
from pipeline.promotion.marks import Answers, Marks
from pipeline.runtime.model import TrainedModel
from pipeline.runtime.record import DataRows
from pipeline.text.documents import Documents
from pipeline.text.identity import text_hashes

_MOST_PREDICTED = 5000
_MOST_TITLES = 1000


@dataclass(frozen=True, eq=False)
class Contender:
    model: TrainedModel
    documents: Documents
    """Today's documents outside test that have the target."""
    texts: list[str]
    """The same as this model reads them: from its own columns, and cleaned in its own way."""

    @cached_property
    def matches(self) -> np.ndarray:
        """Each document's position in `model.rows`, or `UNMATCHED`."""
        if not self.model.rows:
            return np.full(len(self.texts), UNMATCHED)
        today = DataRows(self.documents.keys, text_hashes(self.texts), [], [], np.empty(0, bool))
        return match_rows(today, self.model.rows)

    @cached_property
    def trained(self) -> np.ndarray:
        """[documents] bool: whether it trained on the row, under this text or another, or on a copy of it."""
        trained = self.model.trained_on(self.texts) | self.model.trained_on(self.documents.texts)
        if rows := self.model.rows:
            stems = {key[:KEY_STEM] for key, used in zip(rows.keys, rows.trained, strict=True) if used}
            trained |= np.array([key[:KEY_STEM] in stems for key in self.documents.keys])
        return trained

    @cached_property
    def held_out(self) -> np.ndarray:
        """Each document's position in `model.held_out`, or `UNMATCHED`. It chose its settings on these."""
        rows, held_out = self.model.rows, self.model.held_out
        if not rows or not held_out:
            return np.full(len(self.texts), UNMATCHED)
        position = {key: i for i, key in enumerate(held_out.keys)}
        return np.array([*(position.get(key, UNMATCHED) for key in rows.keys), UNMATCHED])[self.matches]

    def earlier_labels(self, positions: np.ndarray) -> list[str | None]:
        """The labels that these documents had in its own data."""
        labels = [*(self.model.rows.labels if self.model.rows else []), None]
        return [labels[match] for match in self.matches[positions]]

    def answers(self, classes: list[str], merged: Mapping[str, str], unseen: np.ndarray) -> Answers:
        """Its held-out predictions, and new ones for the documents at `unseen` that it did not train on."""
        scorer, stored = self.model.model, np.flatnonzero(self.held_out != UNMATCHED)
        live = unseen[~self.trained[unseen] & (self.held_out[unseen] == UNMATCHED)][:_MOST_PREDICTED]
        scores = [self.model.predict_proba([self.texts[i] for i in live])]
        if self.model.held_out:
            scores.append(self.model.held_out.scores[self.held_out[stored]])
        rows, order = np.unique(np.concatenate([live, stored]), return_index=True)
        cells = [self.documents.labels[i] for i in rows]
        return Answers.of(scorer, rows, np.concatenate(scores)[order], cells, classes, merged)

    def record(self) -> Answers | None:
        """Its held-out predictions, beside the labels of its own day."""
        held_out, scorer = self.model.held_out, self.model.model
        if not held_out:
            return None
        return Answers.of(
            scorer, np.arange(len(held_out.keys)), held_out.scores, held_out.truth, scorer.labels, {}
        )

    def title_marks(self, rows: np.ndarray, judge: TrainedModel) -> Marks:
        """ROUGE-L, over the tokens of `judge`."""
        rows = rows[:_MOST_TITLES]
        said = judge.text([answer["title"] for answer in self.model.predict([self.texts[i] for i in rows])])
        truth = judge.text([self.documents.titles[i] or "" for i in rows])
        scores = [rouge_l(words(said.tokens.flat(i)), words(truth.tokens.flat(i))) for i in range(len(rows))]
        return Marks(rows, np.array(scores).reshape(-1, 1), np.ones((len(rows), 1)))
