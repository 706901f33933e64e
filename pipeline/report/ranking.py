"""Which classifier to use, and the order of the others, from held-out rows alone."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from pipeline.base.messages import message
from pipeline.metrics.classification import mcnemar
from pipeline.runtime.record import HeldOutAnswers
from pipeline.text.labels import split_labels

ONLY_CANDIDATE = message("only_candidate", "It is the only candidate.")
BEST_TITLES = message("best_titles", "No entry has a higher ROUGE-L on the validation documents.")
_PREFERRED, _NEVER_RECOMMENDED = "best", "student"
_CLEARLY = 0.05  # the p-value below which a lead is not put down to chance


@dataclass(frozen=True)
class JudgedEntry:
    name: str
    kind: str
    rows: dict[str, tuple[int, int]]
    """By each held-out row's key, the two terms of F1: twice the right labels, and the given and true ones."""

    @classmethod
    def of(cls, name: str, kind: str, answers: HeldOutAnswers) -> "JudgedEntry":
        rows = {}
        for key, truth, predicted in zip(answers.keys, answers.truth, answers.predicted, strict=True):
            wanted, given = set(split_labels(truth)), set(split_labels(predicted))
            rows[key] = 2 * len(wanted & given), len(wanted) + len(given)
        return cls(name, kind, rows)

    def _terms(self, keys: Collection[str]) -> np.ndarray:
        return np.array([self.rows[key] for key in keys]).reshape(-1, 2).T

    def score(self, keys: Collection[str]) -> float:
        """Micro-F1 on these rows. With one label for each, that is the accuracy."""
        hits, sizes = self._terms(keys).sum(1)
        return float(hits / max(sizes, 1))

    def clearly_beats(self, other: "JudgedEntry") -> bool:
        """By the sign test, on all the rows that both have. With one label for each, that is McNemar's test."""
        keys = self.rows.keys() & other.rows.keys()
        mine, theirs = np.divide(*self._terms(keys)), np.divide(*other._terms(keys))
        return self.score(keys) > other.score(keys) and mcnemar(mine > theirs, theirs > mine) < _CLEARLY


@dataclass(frozen=True)
class Ranking:
    order: list[str]
    """The recommended entry, and then the others by `scores`."""
    scores: dict[str, float]
    """On the rows that all have in common."""
    rows: int
    reason: str | None
    """Why the first is recommended. None if none is."""


def rank(entries: list[JudgedEntry]) -> Ranking:
    """Of equals, the one that more rows vouch for comes first, and then the one that was listed first."""
    common = set.intersection(*(set(each.rows) for each in entries))
    scores = {each.name: each.score(common) for each in entries}
    ordered = sorted(entries, key=lambda each: (-scores[each.name], -len(each.rows)))
    eligible = [each for each in ordered if each.kind != _NEVER_RECOMMENDED]
    if not eligible:
        return Ranking([each.name for each in ordered], scores, len(common), None)
    chosen, reason = _choose(eligible, len(common))
    others = [each.name for each in ordered if each is not chosen]
    return Ranking([chosen.name, *others], scores, len(common), reason)


def _choose(ordered: list[JudgedEntry], rows: int) -> tuple[JudgedEntry, str]:
    if len(ordered) == 1:
        return ordered[0], ONLY_CANDIDATE
    preferred = next((each for each in ordered if each.kind == _PREFERRED), None)
    if preferred is None:
        return ordered[0], message(
            "highest_score",
            "No entry scores higher on the {rows:,} held-out rows that all have in common.",
            rows=rows,
        )
    for each in ordered:
        if each.clearly_beats(preferred):
            return each, message(
                "clearly_better",
                "It is clearly better than {other} on the held-out rows that both have.",
                other=preferred.name,
            )
    return preferred, message("none_clearly_better", "No other entry is clearly better on held-out rows.")
