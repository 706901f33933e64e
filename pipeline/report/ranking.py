"""Which classifier to use, and the order of the others, from held-out rows alone."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pipeline.base.messages import message
from pipeline.metrics.classification import mcnemar
from pipeline.report.scores import MIN_ROWS
from pipeline.runtime.record import HeldOutAnswers
from pipeline.text.labels import split_labels

ONLY_CANDIDATE = message("only_candidate", "It is the only candidate.")
BEST_TITLES = message("best_titles", "No entry has a higher ROUGE-L on the validation documents.")
_PREFERRED_KIND = "best"
_NEVER_RECOMMENDED_KIND = "student"
_MAX_P_VALUE = 0.05


class Row(NamedTuple):
    """Champions may be from different nights, so a row is shared only if its label is the same too."""

    key: str
    truth: str


class F1Terms(NamedTuple):
    """A row's share of micro-F1, which is the sum of the numerators over the sum of the denominators."""

    numerator: int
    """Twice the number of right labels."""
    denominator: int
    """The number of true labels plus the number of given ones."""


class Gain(NamedTuple):
    gain: float
    rows: int


@dataclass(frozen=True)
class Candidate:
    """An entry, with how well it did on each of its held-out rows."""

    name: str
    kind: str
    rows: dict[Row, F1Terms]

    @classmethod
    def of(cls, name: str, kind: str, answers: HeldOutAnswers) -> "Candidate":
        rows = {}
        for key, truth, predicted in zip(answers.keys, answers.truth, answers.predicted, strict=True):
            wanted, given = set(split_labels(truth)), set(split_labels(predicted))
            rows[Row(key, truth)] = F1Terms(2 * len(wanted & given), len(wanted) + len(given))
        return cls(name, kind, rows)

    def score(self, rows: Collection[Row]) -> float:
        """Micro-F1 on these rows. With one label for each, that is the accuracy."""
        numerator = sum(self.rows[row].numerator for row in rows)
        denominator = sum(self.rows[row].denominator for row in rows)
        return numerator / max(denominator, 1)

    def row_scores(self, rows: list[Row]) -> np.ndarray:
        """The F1 of each row, [rows]."""
        return np.array([self.rows[row].numerator / self.rows[row].denominator for row in rows])

    def gain_over(self, other: "Candidate") -> "Gain":
        """How much higher it scores than another, on the rows that both have."""
        shared = self.rows.keys() & other.rows.keys()
        return Gain(self.score(shared) - other.score(shared), len(shared))

    def clearly_beats(self, other: "Candidate") -> bool:
        """Apply the sign test to the rows that both have. With one label for each, that is McNemar's test."""
        shared = list(self.rows.keys() & other.rows.keys())
        if self.score(shared) <= other.score(shared):
            return False
        ours, theirs = self.row_scores(shared), other.row_scores(shared)
        return mcnemar(ours > theirs, theirs > ours) < _MAX_P_VALUE


@dataclass(frozen=True)
class Ranking:
    order: list[str]
    """The recommended entry, and then the others by `scores`."""
    scores: dict[str, float]
    """On the rows that all have in common; or, if `rows` is 0, each on its own rows."""
    rows: int
    reason: str | None
    """Why the first is recommended. None if none is."""


def rank(candidates: list[Candidate]) -> Ranking:
    """Order a data set's classifiers, and recommend one.

    Of two with equal scores, the one with more held-out rows comes first, and then the one listed first.
    """
    common = set.intersection(*(set(each.rows) for each in candidates))
    if len(common) < min(MIN_ROWS, *(len(each.rows) for each in candidates)):
        common = set()  # they were trained on different data
    scores = {each.name: each.score(common or each.rows) for each in candidates}
    ordered = sorted(candidates, key=lambda each: (-scores[each.name], -len(each.rows)))
    eligible = [each for each in ordered if each.kind != _NEVER_RECOMMENDED_KIND]
    if not eligible:
        return Ranking([each.name for each in ordered], scores, len(common), None)
    chosen, reason = _choose(eligible, len(common))
    others = [each.name for each in ordered if each is not chosen]
    return Ranking([chosen.name, *others], scores, len(common), reason)


def _choose(ordered: list[Candidate], common_rows: int) -> tuple[Candidate, str]:
    """The candidate to recommend, and the reason."""
    if len(ordered) == 1:
        return ordered[0], ONLY_CANDIDATE
    if not common_rows:
        return ordered[0], message(
            "highest_own_score",
            "Its held-out score is the highest, but the entries share too few rows for a fair comparison.",
        )
    preferred = next((each for each in ordered if each.kind == _PREFERRED_KIND), None)
    if preferred is None:
        return ordered[0], message(
            "highest_score",
            "No entry scores higher on the {rows:,} held-out rows that all have in common.",
            rows=common_rows,
        )
    for each in ordered:
        if each.clearly_beats(preferred):
            return each, message(
                "clearly_better",
                "It is clearly better than {other} on the held-out rows that both have.",
                other=preferred.name,
            )
    return preferred, message("none_clearly_better", "No other entry is clearly better on held-out rows.")
