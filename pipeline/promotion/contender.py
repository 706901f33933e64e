"""Select today's documents that can judge a champion or a challenger, and get its predictions for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.metrics.rouge import rouge_l, words
from pipeline.promotion.matching import KEY_STEM, UNMATCHED, match_rows
from pipeline.promotion.scores import Predictions, RowScores
from pipeline.runtime.model import TrainedModel
from pipeline.runtime.record import DataRows
from pipeline.text.documents import Documents
from pipeline.text.identity import text_hashes

_MAX_PREDICTED_ROWS = 5000
_MAX_TITLES = 1000


@dataclass(frozen=True, eq=False)
class Contender:
    """A champion or a challenger. Its arrays have a value for each of today's documents."""

    model: TrainedModel
    documents: Documents
    """Today's documents outside test that have the target."""
    texts: Sequence[str]
    """The same as this model reads them: from its own columns, and cleaned in its own way."""

    @cached_property
    def hashes(self) -> np.ndarray:
        """The `text_hashes` of `texts`."""
        return text_hashes(self.texts)

    @cached_property
    def matches(self) -> np.ndarray:
        """Each document's position in `model.rows`, or `UNMATCHED`."""
        if not self.model.rows:
            return np.full(len(self.texts), UNMATCHED)
        today = DataRows(self.documents.keys, self.hashes, self.documents.labels, [], np.empty(0, bool))
        return match_rows(today, self.model.rows)

    @cached_property
    def text_changed(self) -> np.ndarray:
        """Whether the row was in the model's data with another text."""
        if not self.model.rows:
            return np.zeros(len(self.texts), bool)
        return (self.matches != UNMATCHED) & (self.model.rows.hashes[self.matches] != self.hashes)

    @cached_property
    def trained(self) -> np.ndarray:
        """Whether the model trained on the row, under this text or another, or on a row of its group."""
        trained = self.model.trained_on(self.texts) | self.model.trained_on(self.documents.texts)
        if rows := self.model.rows:
            stems = {key[:KEY_STEM] for key, used in zip(rows.keys, rows.trained, strict=True) if used}
            trained |= np.array([key[:KEY_STEM] in stems for key in self.documents.keys])
        return np.isin(self.documents.groups, self.documents.groups[trained])

    @cached_property
    def stored(self) -> np.ndarray:
        """The position in `model.held_out` of the row's prediction, whatever its text was then, or `UNMATCHED`."""
        rows, held_out = self.model.rows, self.model.held_out
        if not rows or not held_out:
            return np.full(len(self.texts), UNMATCHED)
        position_of = {key: position for position, key in enumerate(held_out.keys)}
        positions = np.array([position_of.get(key, UNMATCHED) for key in rows.keys])
        return np.where(self.matches == UNMATCHED, UNMATCHED, positions[self.matches])

    @cached_property
    def leaked(self) -> np.ndarray:
        """Whether the row's stored prediction came from weights that trained on a row of its present group.

        That is so if the model was stored without groups, or if the user has named the groups since.
        """
        rows, held_out = self.model.rows, self.model.held_out
        if not rows or not held_out:
            return np.zeros(len(self.texts), bool)
        has_prediction = self.stored != UNMATCHED
        taught = (self.matches != UNMATCHED) & rows.trained[self.matches]
        if held_out.method == "out-of-fold":
            taught |= has_prediction
        groups_now = self.documents.groups.tolist()
        groups_then = rows.group_ids()[self.matches].tolist()
        taught_by: dict[int, set[int]] = {}
        for row in np.flatnonzero(taught).tolist():
            taught_by.setdefault(groups_now[row], set()).add(groups_then[row])
        by_others = [
            taught_by.get(now, set()) - {then} for now, then in zip(groups_now, groups_then, strict=True)
        ]
        return has_prediction & np.array([bool(others) for others in by_others], bool)

    def lacked(self) -> np.ndarray:
        """The positions of the documents that the model neither trained on nor chose its settings on."""
        return np.flatnonzero(~self.trained & (self.stored == UNMATCHED))

    def earlier_labels(self, positions: np.ndarray) -> list[str | None]:
        """The labels that these documents had in the model's own data."""
        labels = [*(self.model.rows.labels if self.model.rows else []), None]
        return [labels[match] for match in self.matches[positions]]

    def predictions(self, classes: list[str], merged: Mapping[str, str], wanted: np.ndarray) -> Predictions:
        """The model's predictions for the documents that can judge it.

        These are its stored held-out predictions where the text is as it was, and new ones for the documents
        at the positions `wanted` that it never saw or whose text has changed.

        Args:
            classes: The classes to choose among.
            merged: The present name of each of its labels that was renamed or merged.
            wanted: Positions of documents, the most wanted first, since only so many are predicted.
        """
        usable = (self.stored != UNMATCHED) & ~self.leaked
        unchanged = np.flatnonzero(usable & ~self.text_changed)
        can_predict = np.where(self.stored == UNMATCHED, ~self.trained, usable & self.text_changed)
        fresh = wanted[can_predict[wanted]][:_MAX_PREDICTED_ROWS]

        scores = np.zeros((len(self.texts), len(self.model.model.labels)), np.float32)
        scores[fresh] = self.model.predict_proba([self.texts[row] for row in fresh])
        if held_out := self.model.held_out:
            # It may remember the earlier text. So it gets no credit where it was wrong without that text.
            was_wrong = self.model.model.decide(held_out.scores) != np.array(held_out.truth)
            remembered = fresh[self.trained[fresh] & was_wrong[self.stored[fresh]]]
            for rows in (unchanged, remembered):
                scores[rows] = held_out.scores[self.stored[rows]]
        rows = np.union1d(unchanged, fresh)
        cells = [self.documents.labels[row] for row in rows]
        return Predictions.of(self.model.model, rows, scores[rows], cells, classes, merged)

    def record(self) -> Predictions | None:
        """Its held-out predictions, beside the labels of its own day."""
        held_out, scorer = self.model.held_out, self.model.model
        if not held_out:
            return None
        rows = np.arange(len(held_out.keys))
        return Predictions.of(scorer, rows, held_out.scores, held_out.truth, scorer.labels, {})

    def title_scores(self, rows: np.ndarray, judge: TrainedModel) -> RowScores:
        """ROUGE-L of its titles for the documents at `rows`, over the tokens of `judge`."""
        rows = rows[:_MAX_TITLES]
        answers = self.model.predict([self.texts[row] for row in rows])
        written = judge.text([answer["title"] for answer in answers]).tokens
        true = judge.text([self.documents.titles[row] or "" for row in rows]).tokens
        scores = [rouge_l(words(written.flat(i)), words(true.flat(i))) for i in range(len(rows))]
        return RowScores(rows, np.array(scores).reshape(-1, 1), np.ones((len(rows), 1)))
