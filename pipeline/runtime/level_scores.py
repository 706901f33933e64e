"""How often answers on a tree are right, and how many are sure, at each level."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.runtime.levels import correct_by_level
from pipeline.text.tree import LabelPath, LabelTree, ancestors


@dataclass(frozen=True)
class LevelScore:
    """One level's figures. A path that ends above the level counts with its leaf."""

    level: str
    classes: int
    rows: int
    """Those whose label is known down to this level."""
    accuracy: float | None
    """None without rows."""
    coverage: float | None = None
    """With a target precision: the share of answers whose `sure_path` reaches this level."""
    precision: float | None = None
    """The share of those that are right at this level. None if there are none."""


def score_levels(
    tree: LabelTree, truth: Sequence[LabelPath], answers: Sequence[LabelPath], sure_lengths: np.ndarray | None
) -> list[LevelScore]:
    """Score answers at each level, from the top.

    Args:
        tree: The model's.
        truth: Each row's true path. One that stops at a parent counts only down to there.
        answers: Each row's answered path.
        sure_lengths: The length of each answer's `sure_path`, if there is a target precision.
    """
    correct = correct_by_level(truth, answers, len(tree.levels))
    parents = ancestors(tree.paths.values())
    answer_lengths = np.array([len(path) for path in answers])
    scores = []
    for length, (level, classes) in enumerate(tree.level_sizes().items(), 1):
        is_known = np.array([len(path) >= length or path not in parents for path in truth], bool)
        right = correct[is_known, length - 1]
        coverage, precision = None, None
        if sure_lengths is not None:
            is_sure = (sure_lengths >= np.minimum(length, answer_lengths))[is_known]
            coverage, precision = _share(is_sure), _share(right[is_sure])
        scores.append(LevelScore(level, classes, len(right), _share(right), coverage, precision))
    return scores


def _share(flags: np.ndarray) -> float | None:
    return float(flags.mean()) if len(flags) else None
