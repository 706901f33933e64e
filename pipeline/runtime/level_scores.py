"""How often answers on a tree are right, and how many are sure, at each level."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.runtime.levels import correct_by_level
from pipeline.text.tree import LabelPath, LabelTree, ancestors


@dataclass(frozen=True, eq=False)
class LevelScore:
    """The answers at one level. A path that ends above the level counts with its leaf."""

    level: str
    classes: int
    rows: np.ndarray
    """The positions of the rows whose label is known down to this level."""
    correct: np.ndarray
    """[rows] bool."""
    is_sure: np.ndarray
    """[rows] bool: whether an answer's `sure_path` reaches this level."""

    @property
    def accuracy(self) -> float | None:
        """None without rows."""
        return _share(self.correct)

    @property
    def coverage(self) -> float | None:
        """The share of answers that are sure."""
        return _share(self.is_sure)

    @property
    def precision(self) -> float | None:
        """The share of sure answers that are right. None if none is sure."""
        return _share(self.correct[self.is_sure])


def score_levels(
    tree: LabelTree, truth: Sequence[LabelPath], answers: Sequence[LabelPath], sure_lengths: np.ndarray
) -> list[LevelScore]:
    """Score answers at each level, from the top.

    Args:
        tree: The model's.
        truth: Each row's true path. One that stops at a parent counts only down to there.
        answers: Each row's answered path.
        sure_lengths: The length of each answer's `sure_path`.
    """
    correct = correct_by_level(truth, answers, len(tree.levels))
    parents = ancestors(tree.paths.values())
    answer_lengths = np.array([len(path) for path in answers])
    scores = []
    for length, (level, classes) in enumerate(tree.level_sizes().items(), 1):
        rows = np.flatnonzero([len(path) >= length or path not in parents for path in truth])
        is_sure = sure_lengths >= np.minimum(length, answer_lengths)
        scores.append(LevelScore(level, classes, rows, correct[rows, length - 1], is_sure[rows]))
    return scores


def _share(flags: np.ndarray) -> float | None:
    return float(flags.mean()) if len(flags) else None
