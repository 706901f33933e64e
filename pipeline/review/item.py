"""One entry of a queue."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from pipeline.corpus.corrections import Task
from pipeline.review.dataset import PreparedRow

_MAX_LIKELY_CLASSES = 9


@dataclass(frozen=True)
class Item:
    """A row that waits for a reviewer, with the reason and the suggested answer."""

    row: PreparedRow
    reason: Literal["changed", "typo", "conflict", "doubted", "unlabelled", "typical", "audit"]
    suggested: str
    """In the form of `Documents.labels`. Empty if nothing is suggested."""
    likely: dict[str, float] = field(default_factory=dict)
    """The model's likeliest classes, first to last. Empty if no model's opinion put the row in the queue."""
    votes: dict[str, int] = field(default_factory=dict)
    """For conflicting copies, how many have each label."""
    stands_for: int = 0
    """For the typical row of a group, the number of rows in the group."""
    examples: tuple[str, ...] = ()
    """For the typical row of a group, a few other texts of the group."""

    @property
    def task(self) -> Task:
        if self.reason == "audit":
            return "audit"
        return "check" if self.row.label else "label"


def likeliest(scores: np.ndarray, labels: list[str]) -> dict[str, float]:
    """Pick the most probable classes from one row's probabilities, [labels], for `Item.likely`."""
    best_first = np.argsort(-scores, kind="stable")[:_MAX_LIKELY_CLASSES]
    return {labels[column]: float(scores[column]) for column in best_first}


def without_typos(scores: np.ndarray, labels: list[str], typos: dict[str, str]) -> np.ndarray:
    """The probabilities, [rows, labels], with that of each misspelt class moved to the right one."""
    scores = scores.astype(np.float64)
    for wrong, right in typos.items():
        if wrong in labels and right in labels:
            scores[:, labels.index(right)] += scores[:, labels.index(wrong)]
            scores[:, labels.index(wrong)] = 0
    return scores.clip(max=1)
