"""Choosing among the titles that a search found."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from pipeline.metrics.rouge import rouge_l, words
from pipeline.titles.textrank import incidence

BONUSES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0, 1.25, 1.5)
_TEMPERATURE = 2.0  # a beam is a narrow sample, so its probabilities are flattened


@dataclass(frozen=True, slots=True)
class Draft:
    """A title as a search found it."""

    text: str
    tokens: list[str]
    log_probability: float
    flawed: bool
    """The search knows of a fault in it: a word cut in two, say, or a mark that had to be taken out."""


@dataclass(frozen=True, slots=True)
class TitleCandidate(Draft):
    unsupported: list[str]
    completeness: float
    """From 0 to 1."""


class CandidateRanker:
    """One document's candidates, ready to be ranked under any length bonus."""

    def __init__(self, candidates: list[TitleCandidate], consensus: bool, avoid_unsupported: bool) -> None:
        self.candidates = candidates
        self.words = [words(candidate.tokens) for candidate in candidates]
        self.lengths = np.array([len(title) for title in self.words])
        self.scores = np.array([candidate.log_probability for candidate in candidates])
        self.completeness = np.array([candidate.completeness for candidate in candidates]).clip(min=1e-9)
        pairs = zip(candidates, self.words, strict=True)
        self.faults = np.array([_fault(*pair, avoid_unsupported) for pair in pairs])
        self.consensus = consensus

    def order(self, bonus: float) -> np.ndarray:
        """Faultless titles first; then by expected ROUGE against the rest (minimum Bayes risk), or score.

        An incomplete title is worth nothing, so either is multiplied by the title's completeness.
        """
        scores = self.scores + bonus * self.lengths
        merit = scores + np.log(self.completeness)
        if self.consensus and self.candidates:
            merit = (self.completeness * self.expected_agreement(bonus)).round(4)
        return np.lexsort((-scores, -merit, self.faults))

    def expected_agreement(self, bonus: float) -> np.ndarray:
        """Each candidate's ROUGE-1 plus ROUGE-2 against the candidates, as a mean by their probabilities."""
        scores = self.scores + bonus * self.lengths
        weights = np.exp((scores - scores.max()) / _TEMPERATURE)
        return self._agreement @ weights / weights.sum()

    @cached_property
    def _agreement(self) -> np.ndarray:
        """[candidates, candidates]"""
        return _f1([set(title) for title in self.words]) + _f1([set(pairwise(title)) for title in self.words])

    def best(self, bonus: float, count: int) -> list[TitleCandidate]:
        """The first `count` titles, of which no two differ only in punctuation or spacing."""
        distinct: dict[str, TitleCandidate] = {}
        for i in self.order(bonus):
            distinct.setdefault("".join(self.words[i]), self.candidates[i])
        return list(distinct.values())[:count]


def _fault(candidate: TitleCandidate, title_words: list[str], avoid_unsupported: bool) -> int:
    """How bad a title's faults are. Each outweighs all the lesser ones together."""
    fault = 1 if candidate.flawed else 0
    if avoid_unsupported and candidate.unsupported:
        fault += 2
    if not title_words:
        fault += 4
    return fault


def _f1(groups: list[set]) -> np.ndarray:
    matrix = incidence(groups)
    sizes = matrix.sum(1)
    return 2 * (matrix @ matrix.T) / np.maximum(sizes[:, None] + sizes, 1)


def mean_rouge_l(rankers: list[CandidateRanker], references: list[list[str]], bonus: float) -> float:
    """The mean ROUGE-L of each document's first title under this length bonus."""
    scores = [
        rouge_l(ranker.words[ranker.order(bonus)[0]], words(reference)) if ranker.candidates else 0.0
        for ranker, reference in zip(rankers, references, strict=True)
    ]
    return float(np.mean(scores)) if scores else 0.0
