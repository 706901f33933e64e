"""Cutting a body to a budget of tokens, by TextRank over its sentences (the paper's section 3.1)."""

from collections.abc import Callable

import numpy as np

from pipeline.metrics.rouge import is_word
from pipeline.text.documents import Sentences, offsets, ranges

DAMPING = 0.85
MAX_SENTENCES = 300  # the graph is quadratic in them, and a title is not drawn from further down
_LEAD_DECAY = 0.5
_LEAD_DAMPING = 0.5  # at 0.85 the graph all but forgets where the walk restarts


def incidence(groups: list[set]) -> np.ndarray:
    """[groups, distinct members], 1 where a group has the member."""
    index: dict[object, int] = {}
    columns = [index.setdefault(member, len(index)) for group in groups for member in group]
    matrix = np.zeros((len(groups), len(index)), np.float32)
    matrix[np.repeat(np.arange(len(groups)), [len(group) for group in groups]), columns] = 1
    return matrix


def textrank(sentences: Sentences, lead: bool = False) -> np.ndarray:
    """[sentences], summing to 1: the solution of r = (1 - d) p + d Wᵀ r (equation 1).

    An edge is the shared words over the sum of the log lengths. The restart p is uniform, or with `lead`
    halves from each sentence to the next.
    """
    kept = [[token for token in sentence if is_word(token)] for sentence in sentences]
    matrix = incidence([set(sentence) for sentence in kept])
    logs = np.log([max(len(sentence), 1) for sentence in kept])
    edges = (matrix @ matrix.T) / np.maximum(logs[:, None] + logs, np.log(2))
    np.fill_diagonal(edges, 0)
    restart = _LEAD_DECAY ** np.arange(len(kept)) if lead else np.ones(len(kept))
    restart /= restart.sum()
    totals = edges.sum(1, keepdims=True)
    walk = np.where(totals > 0, edges / np.maximum(totals, 1e-12), restart)
    damping = _LEAD_DAMPING if lead else DAMPING
    return np.linalg.solve(np.eye(len(kept)) - damping * walk.T, (1 - damping) * restart)


_RANKINGS: dict[str, Callable[[Sentences], np.ndarray]] = {
    "textrank": textrank,
    "lead-textrank": lambda sentences: textrank(sentences, lead=True),
}


def best_first(sentences: Sentences, selection: str) -> np.ndarray:
    """Sentence indices by rank. Of equals, the earlier comes first."""
    return np.argsort(-_RANKINGS[selection](sentences[:MAX_SENTENCES]).round(9), kind="stable")


def select(sentences: Sentences, budget: int, selection: str) -> np.ndarray:
    """The indices of at most `budget` tokens, in the body's order. The last sentence taken may be cut."""
    lengths = np.array([len(sentence) for sentence in sentences], np.int64)
    if selection == "lead" or lengths.sum() <= budget:
        return np.arange(min(budget, lengths.sum()))
    order = best_first(sentences, selection)
    return np.sort(ranges(offsets(lengths)[order], lengths[order])[:budget])
