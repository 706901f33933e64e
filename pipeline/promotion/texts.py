"""The guard on the text itself: whether today's export has changed, garbled or replaced the champion's texts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from pipeline.base.messages import message
from pipeline.promotion.contender import Contender
from pipeline.promotion.matching import UNMATCHED
from pipeline.promotion.scores import Predictions, cautious_error
from pipeline.text.garbled import looks_unreadable

_MIN_ROWS = 20
_MAX_CHANGED_SHARE = 0.2  # of the rows, whatever the new texts are like
_MAX_DAMAGED_SHARE = 0.1  # of the rows, if the new texts are much shorter or the champion fails on them
_MAX_GARBLED_SHARE = 0.03
_MIN_EDITED_SHARE = 0.03
_GARBLED_VOCABULARY_SHARE = 0.3
_MUCH_SHORTER, _SHORTER = 0.7, 0.85  # ratios of lengths
_MAX_SCORE_JUMP = 0.05
_NEAR_PERFECT = 0.97  # a score that suggests a text which gives its label away
_MAX_MEASURED_TEXTS = 1000


@dataclass(frozen=True, eq=False)
class TextScores:
    """Two classifiers' predictions for today's documents, and each one's held-out score on its own data."""

    champion: Predictions
    challenger: Predictions
    champion_record: float
    challenger_record: float

    def champion_fails(self, rows: np.ndarray) -> bool:
        """Whether on these documents the champion has lost half of its lead over chance, beyond doubt."""
        return self._is_far_below_record(self.champion.on(rows))

    def only_champion_fails(self, rows: np.ndarray) -> bool:
        """Whether the challenger has learned the documents that the champion fails on."""
        return self.champion_fails(rows) and not self._is_far_below_record(self.challenger.on(rows))

    def _is_far_below_record(self, predictions: Predictions) -> bool:
        record = self.champion_record
        if len(predictions) < _MIN_ROWS:
            return False
        halfway = (record + predictions.chance_score()) / 2
        return predictions.score() < min(halfway, record - 4 * cautious_error(record, len(predictions)))

    def is_too_easy(self, rows: np.ndarray) -> bool:
        """Whether the challenger does far better on these documents than the champion did on its own."""
        predictions, record = self.challenger.on(rows), self.champion_record
        if len(predictions) < _MIN_ROWS:
            return False
        return predictions.score() > record + _MAX_SCORE_JUMP + 2 * cautious_error(record, len(predictions))


@dataclass(frozen=True, eq=False)
class TextChange:
    """How today's texts differ from the champion's, as the champion reads them."""

    rows: int
    """Today's documents outside test that have the target."""
    new_texts: np.ndarray
    """The positions of those whose text the champion's data lacked."""
    changed: int
    """Rows that were there with another text. Only an id can tell."""
    replaced: int
    """Rows that have come while as many others went. Without ids, a changed text looks like this."""
    garbled: int
    """New texts that look garbled."""
    was_garbled: bool
    """Whether the champion learned from garbled text."""
    length_ratio: float
    """The typical length of the new texts, over that of the champion's."""
    is_back: bool
    """Whether many texts have changed, and most are as an earlier champion had them."""

    @classmethod
    def of(cls, champion: Contender, earlier_texts: Callable[[], np.ndarray]) -> "TextChange":
        """Measure the change, for a champion that was stored with its rows.

        `earlier_texts` loads the text hashes of the champions before it. It is called only if many texts changed.
        """
        earlier = champion.model.rows
        assert earlier
        learned_from = np.flatnonzero(earlier.trained | (np.array(earlier.parts) == "validation"))
        removed = np.setdiff1d(learned_from, champion.matches)
        added = champion.matches == UNMATCHED
        new_texts = np.flatnonzero(added | champion.text_changed)
        vocabulary = champion.model.profile().words
        changed = int(champion.text_changed.sum())
        replaced = min(int(added.sum()), len(removed))
        is_back = False
        if changed + replaced >= max(_MAX_DAMAGED_SHARE * len(champion.texts), _MIN_ROWS):
            is_back = 2 * np.isin(champion.hashes[new_texts], earlier_texts()).sum() > changed + replaced
        return cls(
            rows=len(champion.texts),
            new_texts=new_texts,
            changed=changed,
            replaced=replaced,
            garbled=sum(looks_unreadable(champion.texts[row]) for row in new_texts.tolist()),
            was_garbled=sum(map(looks_unreadable, vocabulary)) > _GARBLED_VOCABULARY_SHARE * len(vocabulary),
            length_ratio=_length_ratio(champion, new_texts),
            is_back=bool(is_back),
        )

    def _is_many(self, count: int, share: float) -> bool:
        return count >= max(share * self.rows, _MIN_ROWS)

    def is_repair(self, scores: TextScores | None = None) -> bool:
        """Whether it is the champion that learned from broken text, and today's export that is sound.

        That is so if the champion's text was garbled, if today's is an earlier champion's again, or if the
        champion's gave its label away. When in doubt it is no repair, since a person can end a hold.
        """
        if not self._is_many(self.changed + self.replaced, _MAX_DAMAGED_SHARE):
            return False
        if self._is_many(self.garbled, _MAX_GARBLED_SHARE):
            return False
        if self.was_garbled or scores is None:
            return self.was_garbled
        gave_label_away = scores.champion_record >= _NEAR_PERFECT > scores.challenger_record
        if not self.is_back:
            is_sound = self.length_ratio > _SHORTER and scores.only_champion_fails(self.new_texts)
            return gave_label_away and is_sound
        # The earlier champion's text may have been the broken one. It would then be shorter, or too easy.
        is_longer = self.length_ratio > 1 / _SHORTER and scores.challenger_record < _NEAR_PERFECT
        is_alike = self.length_ratio > _SHORTER and not scores.is_too_easy(self.new_texts)
        return gave_label_away or is_longer or is_alike

    def is_remembered(self, champion: Predictions, record: float) -> bool:
        """Whether the champion does so well on the replacing rows that they must be its own rows, edited."""
        on_new_texts = champion.on(self.new_texts)
        if not self._is_many(self.replaced, _MIN_EDITED_SHARE) or not len(on_new_texts):
            return False
        return on_new_texts.score() > record + 2 * cautious_error(record, len(on_new_texts))

    def guards(self, scores: TextScores | None = None) -> Iterator[str]:
        """Yield what is wrong with today's texts. Title models have no `scores`."""
        if not self.was_garbled and self._is_many(self.garbled, _MAX_GARBLED_SHARE):
            yield message(
                "texts_garbled",
                "{count:,} new or changed texts look garbled, as if read in the wrong encoding.",
                count=self.garbled,
            )
        count = self.changed + self.replaced
        is_suspect = self._is_many(count, _MAX_DAMAGED_SHARE)
        if is_suspect and self.length_ratio < _MUCH_SHORTER:
            yield message(
                "texts_shortened",
                "{count:,} of {rows:,} texts were changed or replaced by ones {ratio:.0%} as long.",
                count=count,
                rows=self.rows,
                ratio=self.length_ratio,
            )
        elif is_suspect and scores and scores.is_too_easy(self.new_texts):
            yield message(
                "texts_too_easy",
                "{count:,} of {rows:,} texts were changed or replaced by ones that may give their label away.",
                count=count,
                rows=self.rows,
            )
        elif is_suspect and scores and scores.champion_fails(self.new_texts):
            yield message(
                "texts_replaced",
                "{count:,} of {rows:,} texts were changed or replaced by ones that the champion fails on.",
                count=count,
                rows=self.rows,
            )
        elif self._is_many(self.changed, _MAX_CHANGED_SHARE):
            yield message(
                "many_texts_changed",
                "{count:,} of {rows:,} rows have another text than the champion learned from.",
                count=self.changed,
                rows=self.rows,
            )


def _length_ratio(champion: Contender, rows: np.ndarray) -> float:
    """The geometric mean of these documents' lengths in tokens, over that of the champion's own documents."""
    sample = rows[:: len(rows) // _MAX_MEASURED_TEXTS + 1]
    if len(sample) < _MIN_ROWS:
        return 1.0
    lengths = champion.model.text([champion.texts[row] for row in sample]).tokens.lengths
    _, usual_log_length = champion.model.profile().mean
    return float(np.exp(np.log(lengths.clip(min=1)).mean() - usual_log_length))
