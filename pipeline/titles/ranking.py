"""Choosing among the titles that a search found."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pipeline.metrics.rouge import rouge_l, words
from pipeline.titles.grounding import Body, unsupported
from pipeline.titles.lexicon import TitleVocabulary
from pipeline.titles.marks import tidy, trimmed
from pipeline.titles.readable import Detokenizer, capitalized
from pipeline.titles.search import Hypothesis
from pipeline.titles.source import SelectedBody
from pipeline.titles.textrank import incidence

BONUSES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0, 1.25, 1.5)
_TEMPERATURE = 2.0  # a beam is a narrow sample, so its probabilities are flattened


@dataclass(frozen=True, slots=True)
class TitleCandidate:
    text: str
    tokens: list[str]
    unsupported: list[str]
    log_probability: float
    flawed: bool
    """It cuts a word in two or strands one, or a mark or a dangling word had to be taken out."""


def make_candidates(
    found: list[Hypothesis], source: SelectedBody, body: Body, lexicon: TitleVocabulary, capital: bool
) -> list[TitleCandidate]:
    """Turn a search's hypotheses into readable titles, and note their flaws and unsupported words."""
    detokenize = Detokenizer(source, lexicon)
    candidates = []
    for title in found:
        tokens = lexicon.tokens(title.ids, source)
        kept = trimmed(tokens)
        raw = detokenize(tokens[kept], title.spaced[kept])
        text = tidy(raw)
        flawed = (
            text != raw or len(tokens[kept]) < len(tokens) or detokenize.breaks_a_word(tokens, title.spaced)
        )
        flawed = flawed or detokenize.strands_a_word(tokens)
        generated = [
            token for token in tokens[kept] if token not in detokenize.places and token in lexicon.name_set
        ]
        lacking = unsupported(text, map(detokenize.forms.__getitem__, generated), body)
        text = capitalized(text) if capital else text
        candidates.append(TitleCandidate(text, tokens[kept], lacking, title.log_probability, flawed))
    return candidates


class CandidateRanker:
    """One document's candidates, ready to be ranked under any length bonus."""

    def __init__(self, candidates: list[TitleCandidate], consensus: bool, avoid_unsupported: bool) -> None:
        self.candidates = candidates
        self.words = [words(candidate.tokens) for candidate in candidates]
        self.lengths = np.array([len(title) for title in self.words])
        self.scores = np.array([candidate.log_probability for candidate in candidates])
        pairs = zip(candidates, self.words, strict=True)
        self.faults = np.array([_fault(*pair, avoid_unsupported) for pair in pairs])
        self.agreement = None
        if consensus and candidates:
            self.agreement = _f1([set(t) for t in self.words]) + _f1([set(pairwise(t)) for t in self.words])

    def order(self, bonus: float) -> np.ndarray:
        """Faultless titles first; then by expected ROUGE against the rest (minimum Bayes risk), or score."""
        merit = scores = self.scores + bonus * self.lengths
        if self.agreement is not None:
            weights = np.exp((scores - scores.max()) / _TEMPERATURE)
            merit = (self.agreement @ weights / weights.sum()).round(4)
        return np.lexsort((-scores, -merit, self.faults))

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
