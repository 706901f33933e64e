"""`munseo evaluate` for a model whose labels form a tree."""

from dataclasses import asdict
from typing import Any

import numpy as np

from pipeline.corpus.settings import DatasetSettings
from pipeline.metrics.promise import PrecisionCheck
from pipeline.runtime.level_scores import LevelScore
from pipeline.text.tree import LabelPath, LabelTree, ancestors, join_path, split_path


class TruthReader:
    """Finds a file's labels in a model's tree."""

    def __init__(self, tree: LabelTree, settings: DatasetSettings) -> None:
        self._tree = tree
        self._rename = settings.rename if settings.levels else {}  # otherwise the reader has applied it
        self._reads_paths = bool(settings.levels)
        self._parents = ancestors(tree.paths.values())

    def path(self, cell: str) -> LabelPath | None:
        """The path of a leaf, of a parent, or of a class that the model lacks. None if `rename` drops it."""
        is_parent_path = self._reads_paths and split_path(cell) in self._parents
        if not is_parent_path and (label := self._tree.aliases.get(cell, cell)) in self._tree.paths:
            return self._tree.paths[label or ""]
        names = [self._rename.get(name, name) for name in split_path(cell)]
        if None in names or self._rename.get(cell, cell) is None:
            return None
        path = split_path(join_path(filter(None, names)))
        named = [parent for parent in self._parents if parent[-1:] == path]
        return named[0] if len(named) == 1 else path


def level_result(
    score: LevelScore, precision: float | None, copies: np.ndarray, checks: int
) -> dict[str, Any]:
    """One level's entry under `levels`.

    Args:
        score: The level's answers.
        precision: The model's target, if it has one.
        copies: For each row, a number that the copies of its text share.
        checks: How many promises are judged side by side.
    """
    result = {
        "level": score.level,
        "classes": score.classes,
        "rows": len(score.rows),
        "accuracy": score.accuracy,
    }
    if precision is None or not len(score.rows):
        return result
    check = PrecisionCheck.of(
        score.correct[score.is_sure], precision, copies[score.rows][score.is_sure], checks
    )
    return {**result, "promise": {**asdict(check), "coverage": score.coverage}}
