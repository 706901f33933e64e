"""Answers on a tree of labels: each one's path, and how much of that path meets a precision.

A classifier knows only the leaves. An answer's path is its leaf's, so the levels never contradict each other,
and a parent's probability is the sum of its leaves'.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from pipeline.runtime.precision import PrecisionCurve
from pipeline.runtime.prediction import Prediction
from pipeline.runtime.record import HeldOutAnswers
from pipeline.text.tree import LabelPath, LabelTree

FILE_NAME = "levels.npz"
ALREADY_SURE = 2.0
"""Ranks above every confidence."""


@dataclass(frozen=True, eq=False)
class PathAnswers:
    """Answers, level by level. Column `i` is about the first `i + 1` names of an answer's path."""

    confidence: np.ndarray
    """[rows, levels]; 0 below the end of a path."""
    lengths: np.ndarray
    """[rows] the number of names in each path."""

    @classmethod
    def of(cls, tree: LabelTree, labels: Sequence[str], scores: np.ndarray, confidence: np.ndarray) -> Self:
        """Add up a classifier's probabilities.

        Args:
            tree: Gives each label's path.
            labels: The classifier's.
            scores: Its probabilities, [rows, labels].
            confidence: Its confidence in each answer, [rows]. A parent's is lowered by the same factor as the
                leaf's, for text that is unfamiliar.
        """
        paths = [tree.path(label) for label in labels]
        answers = scores.argmax(1)
        lengths = np.array([len(path) for path in paths])[answers]
        by_level = np.zeros((len(scores), len(tree.levels)))
        familiarity = confidence / scores.max(1)
        for level in range(len(tree.levels)):
            numbers: dict[LabelPath, int] = {}
            nodes = np.array([numbers.setdefault(path[: level + 1], len(numbers)) for path in paths])
            shares_node = nodes == nodes[answers, None]  # [rows, labels]
            summed = (scores * shares_node).sum(1) * familiarity
            by_level[:, level] = np.select([lengths > level + 1, lengths == level + 1], [summed, confidence])
        return cls(by_level, lengths)

    def leaf_confidence(self) -> np.ndarray:
        """[rows] the confidence in each whole path."""
        return self.confidence[np.arange(len(self.lengths)), self.lengths - 1]

    def sure_lengths(self, leaf_threshold: float, parent_thresholds: Sequence[float]) -> np.ndarray:
        """[rows] the number of names of each path that are sure. Whatever is above a sure name is sure too."""
        sure = np.zeros(len(self.lengths), np.int64)
        for level, threshold in enumerate(parent_thresholds):
            is_parent = self.lengths > level + 1
            sure[is_parent & (self.confidence[:, level] >= threshold)] = level + 1
        return np.where(self.leaf_confidence() >= leaf_threshold, self.lengths, sure)


def correct_by_level(truth: Sequence[LabelPath], answers: Sequence[LabelPath], depth: int) -> np.ndarray:
    """[rows, depth] bool: whether two paths agree down to each level."""
    pairs = zip(truth, answers, strict=True)
    rows = [[true[:length] == given[:length] for length in range(1, depth + 1)] for true, given in pairs]
    return np.array(rows, bool).reshape(len(truth), depth)


@dataclass(frozen=True, eq=False)
class Levels:
    """A model's tree, with the held-out answers from which each level gets its threshold."""

    tree: LabelTree
    held_out: PathAnswers
    correct: np.ndarray
    """[held-out rows, levels] bool."""
    groups: np.ndarray
    """[held-out rows], as `HeldOutAnswers.group_numbers`."""
    _thresholds: dict[float, list[float]] = field(default_factory=dict)

    @classmethod
    def of(cls, tree: LabelTree, labels: Sequence[str], scores: np.ndarray, answers: HeldOutAnswers) -> Self:
        """From a classifier's labels, its held-out answers, and their probabilities, [answers, labels]."""
        by_level = PathAnswers.of(tree, labels, scores.astype(np.float64), np.array(answers.confidence))
        truth = [tree.path(label) for label in answers.truth]
        predicted = [tree.path(label) for label in answers.predicted]
        correct = correct_by_level(truth, predicted, len(tree.levels))
        return cls(tree, by_level, correct, answers.group_numbers())

    def _parent_thresholds(self, precision: float, leaf_threshold: float) -> list[float]:
        """The least confidence at which a parent is sure, for each level but the last.

        A level's promise covers every answer that is sure at it, also those that are sure only because a name
        below is. So the levels are set from the bottom up, each with those answers counted in.
        On an uneven tree, it must hold both with and without the answers whose leaf lies above the level.
        """
        if precision not in self._thresholds:
            thresholds = [np.inf] * (len(self.tree.levels) - 1)
            lengths = self.held_out.lengths
            for level in reversed(range(len(thresholds))):
                sure = self.held_out.sure_lengths(leaf_threshold, thresholds)
                own = np.where(lengths > level + 1, self.held_out.confidence[:, level], 0)
                curves = [
                    PrecisionCurve.of(
                        np.where(is_sure, ALREADY_SURE, own), self.correct[:, level], self.groups
                    )
                    for is_sure in (sure > level, (sure > level) | (sure == lengths))
                ]
                thresholds[level] = max(curve.threshold(precision) for curve in curves)
            self._thresholds[precision] = thresholds
        return self._thresholds[precision]

    def sure_lengths(self, answers: PathAnswers, precision: float, curve: PrecisionCurve) -> np.ndarray:
        """[rows] the length of each answer's `sure_path`. `curve` is the model's own, for its leaves.

        Once audited requests have done worse than the held-out rows, those rows can't vouch for a parent either.
        Audits measure only whole answers, so a path is then sure as a whole or not at all.
        """
        leaf_threshold = curve.threshold(precision)
        parent_thresholds = [] if curve.audited else self._parent_thresholds(precision, leaf_threshold)
        return answers.sure_lengths(leaf_threshold, parent_thresholds)

    def add_paths(self, predictions: list[Prediction], sure_lengths: np.ndarray | None) -> None:
        """Give each prediction its `path`, and its `sure_path` if there are lengths."""
        for row, prediction in enumerate(predictions):
            prediction["path"] = list(self.tree.path(prediction["label"]))
            if sure_lengths is not None:
                prediction["sure_path"] = prediction["path"][: sure_lengths[row]]

    def save(self, folder: Path) -> None:
        """Write tree.json and levels.npz into a model's folder."""
        self.tree.save(folder)
        np.savez_compressed(
            folder / FILE_NAME,
            confidence=self.held_out.confidence,
            lengths=self.held_out.lengths,
            correct=self.correct,
            groups=self.groups,
        )

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        """None for a model whose labels are flat."""
        tree = LabelTree.load(folder)
        if tree is None:
            return None
        with np.load(folder / FILE_NAME) as arrays:
            held_out = PathAnswers(arrays["confidence"], arrays["lengths"])
            return cls(tree, held_out, arrays["correct"], arrays["groups"])
