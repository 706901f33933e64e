"""Choosing among the titles that a search found."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pipeline.metrics.rouge import rouge_l, words
from pipeline.titles.grounding import Body, unsupported
from pipeline.titles.lexicon import Lexicon
from pipeline.titles.marks import tidy, trimmed
from pipeline.titles.readable import Speller, capitalized
from pipeline.titles.search import Found
from pipeline.titles.source import Source
from pipeline.titles.textrank import incidence

BONUSES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0, 1.25, 1.5)
_TEMPERATURE = 2.0  # a beam is a narrow sample, so its probabilities are flattened


@dataclass(frozen=True, slots=True)
class Candidate:
    text: str
    tokens: list[str]
    unsupported: list[str]
    log_probability: float
    flawed: bool
    """It cuts a word in two or strands one, or a mark or a dangling word had to be taken out."""


def write_out(
    found: list[Found], source: Source, body: Body, lexicon: Lexicon, capital: bool
) -> list[Candidate]:
    spell, candidates = Speller(source, lexicon), []
    for title in found:
        tokens = lexicon.tokens(title.ids, source)
        kept = trimmed(tokens)
        raw = spell(tokens[kept], title.spaced[kept])
        text = tidy(raw)
        flawed = text != raw or len(tokens[kept]) < len(tokens) or spell.breaks_a_word(tokens, title.spaced)
        flawed = flawed or spell.strands_a_word(tokens)
        generated = [
            token for token in tokens[kept] if token not in spell.places and token in lexicon.name_set
        ]
        lacking = unsupported(text, map(spell.forms.__getitem__, generated), body)
        text = capitalized(text) if capital else text
        candidates.append(Candidate(text, tokens[kept], lacking, title.log_probability, flawed))
    return candidates


class Pool:
    """One document's candidates, ready to be ranked under any length bonus."""

    def __init__(self, candidates: list[Candidate], consensus: bool, avoid_unsupported: bool) -> None:
        self.candidates = candidates
        self.words = [words(candidate.tokens) for candidate in candidates]
        self.lengths = np.array([len(title) for title in self.words])
        self.scores = np.array([candidate.log_probability for candidate in candidates])
        self.faults = np.array(
            [
                4 * (not title) + 2 * (avoid_unsupported and bool(c.unsupported)) + c.flawed
                for c, title in zip(candidates, self.words, strict=True)
            ]
        )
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

    def best(self, bonus: float, count: int) -> list[Candidate]:
        """No two differ only in punctuation or spacing."""
        distinct: dict[str, Candidate] = {}
        for i in self.order(bonus):
            distinct.setdefault("".join(self.words[i]), self.candidates[i])
        return list(distinct.values())[:count]


def _f1(groups: list[set]) -> np.ndarray:
    matrix = incidence(groups)
    sizes = matrix.sum(1)
    return 2 * (matrix @ matrix.T) / np.maximum(sizes[:, None] + sizes, 1)


def mean_rouge_l(pools: list[Pool], references: list[list[str]], bonus: float) -> float:
    scores = [
        rouge_l(pool.words[pool.order(bonus)[0]], words(reference)) if pool.candidates else 0.0
        for pool, reference in zip(pools, references, strict=True)
    ]
    return float(np.mean(scores)) if scores else 0.0
