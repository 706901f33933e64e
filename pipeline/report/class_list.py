"""What a simpler class list would buy: merging classes that a model can't tell apart, or grouping them.

Everything is measured on held-out probabilities. A merged class gets the sum of its members' probabilities,
so no model is trained.
"""

from collections.abc import Collection
from dataclasses import dataclass
from math import ceil, sqrt

import numpy as np

from pipeline.runtime.precision import PrecisionCurve

MAX_MERGES = 10
MIN_CLASSES_FOR_PARENTS = 20
# Set on banking77 with 20 labels a class: its own classes seldom overlap by over 0.3, and halves of one do.
_MIN_OVERLAP = 0.3
_MIN_CONFUSED_ROWS = 3
_MIN_OVERLAP_RATIO = 2  # to their overlap with other classes; a weak model confuses every pair
_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Predictions:
    """A single-label classifier's held-out rows."""

    classes: list[str]
    truth: np.ndarray
    """[rows] each row's class, as an index; -1 for a class that the model lacks."""
    probabilities: np.ndarray
    """[rows, classes]."""
    familiarity: np.ndarray
    """[rows] the factor that turns an answer's probability into its confidence."""
    row_groups: np.ndarray
    """[rows] each row's group of near-copies or related rows, numbered from 0."""

    def take(self, rows: np.ndarray) -> "Predictions":
        """Keep only some rows."""
        arrays = self.truth, self.probabilities, self.familiarity, self.row_groups
        return Predictions(self.classes, *(array[rows] for array in arrays))

    def outcome(self, confidence: np.ndarray, correct: np.ndarray, precision: float) -> "Outcome":
        """Score answers to these rows."""
        curve = PrecisionCurve.of(confidence, correct, self.row_groups)
        return Outcome(float(correct.mean()), curve.coverage(precision))

    def sum_by_class(self, values: np.ndarray) -> np.ndarray:
        """Add up `values` [rows, columns] over the rows of each true class, [classes, columns]."""
        known = self.truth >= 0
        sums = np.zeros((len(self.classes), values.shape[1]))
        np.add.at(sums, self.truth[known], values[known])
        return sums

    def sizes(self) -> np.ndarray:
        """The number of rows of each class, [classes]."""
        return np.bincount(self.truth[self.truth >= 0], minlength=len(self.classes))

    def answers(self, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Answer with a group of classes. `groups` [classes] holds each class's group, as a number.

        Returns:
            Each answer's confidence, and whether it is right, both [rows].
        """
        order = np.argsort(groups, kind="stable")
        names, starts = np.unique(groups[order], return_index=True)
        summed = np.add.reduceat(self.probabilities[:, order], starts, axis=1)  # [rows, groups]
        correct = (names[summed.argmax(1)] == groups[self.truth]) & (self.truth >= 0)
        return summed.max(1) * self.familiarity, correct


@dataclass(frozen=True)
class Outcome:
    """What a class list gives on the held-out rows."""

    accuracy: float
    coverage: float
    """The share of answers that need no review at the target precision."""


@dataclass(frozen=True)
class Merge:
    label: str
    into: str
    """The larger class, whose name is kept."""
    rows: tuple[int, int]
    """How many rows of `label` were taken for `into`, and how many the other way."""
    overlap: float
    outcome: Outcome
    """With this merge alone."""


@dataclass(frozen=True)
class Parents:
    children: dict[str, list[str]]
    """By a working name for each parent."""
    outcome: Outcome
    """Of answering with the parent."""


@dataclass(frozen=True)
class Proposals:
    today: Outcome
    merges: list[Merge]
    """The pairs that overlap most come first."""
    rename: dict[str, str]
    """Makes all the merges."""
    merged: Outcome
    """With all the merges."""
    parents: Parents | None


def propose(
    predictions: Predictions, precision: float, present: Collection[str], with_parents: bool = True
) -> Proposals:
    """Find the classes that are worth merging and, for a long list, parents for them.

    Args:
        predictions: The model's held-out rows.
        precision: The target at which coverage is measured.
        present: The classes that the data set has today. No other is named.
        with_parents: False if the data set has levels already.
    """
    classes, sizes = predictions.classes, predictions.sizes()
    separate = np.arange(len(classes))
    overlap = class_overlap(predictions)
    answered = predictions.probabilities.argmax(1)[:, None] == separate  # [rows, classes]
    counts = predictions.sum_by_class(answered).astype(int)  # [true, predicted]

    def outcome(groups: np.ndarray) -> Outcome:
        return predictions.outcome(*predictions.answers(groups), precision)

    merges: list[Merge] = []
    groups = separate.copy()  # each class's group is named by its largest member
    for pair in _confused_both_ways(overlap, counts):
        kept, other = sorted(pair, key=lambda i: -sizes[i])
        if len(merges) == MAX_MERGES or classes[kept] not in present or classes[other] not in present:
            continue
        # Every class of one group must overlap with every class of the other, or chains would join strangers.
        between = overlap[np.ix_(groups == groups[kept], groups == groups[other])]
        if between.min() < _MIN_OVERLAP:
            continue
        rows = int(counts[other, kept]), int(counts[kept, other])
        alone = outcome(np.where(separate == other, kept, separate))
        merges.append(Merge(classes[other], classes[kept], rows, float(overlap[pair]), alone))
        larger, smaller = sorted(groups[[kept, other]], key=lambda i: -sizes[i])
        groups[groups == smaller] = larger
    rename = {classes[i]: classes[group] for i, group in enumerate(groups) if group != i}
    parents = None
    if with_parents and len(classes) >= MIN_CLASSES_FOR_PARENTS and set(classes) <= set(present):
        parents = _parents(predictions, precision)
    return Proposals(outcome(separate), merges, rename, outcome(groups), parents)


def class_overlap(predictions: Predictions) -> np.ndarray:
    """How alike each two classes look to the model, [classes, classes]: 0 for distinct, about 1 for the same.

    With S[a, b] the probability that the rows of class a give to class b, in total:

        overlap[a, b] = sqrt(S[a, b] S[b, a] / ((S[a, a] + ¼) (S[b, b] + ¼)))

    The added ¼ keeps a class of very few rows from overlapping with everything.
    """
    mass = predictions.sum_by_class(predictions.probabilities)
    own = mass.diagonal() + 0.25
    overlap = np.sqrt(mass * mass.T / np.outer(own, own))
    np.fill_diagonal(overlap, 0)
    return overlap


def _confused_both_ways(overlap: np.ndarray, counts: np.ndarray) -> list[tuple[int, int]]:
    """The pairs of classes that stand out, by falling overlap."""
    if len(overlap) < 3:  # merging would leave one class
        return []
    totals = overlap.sum(1)
    with_others = (totals[:, None] + totals - 2 * overlap) / (2 * (len(overlap) - 2))  # a pair's mean
    both_ways = (counts > 0) & (counts.T > 0) & (counts + counts.T >= _MIN_CONFUSED_ROWS)
    stands_out = (overlap >= _MIN_OVERLAP) & (overlap >= _MIN_OVERLAP_RATIO * with_others)
    pairs = [(first, second) for first, second in np.argwhere(np.triu(both_ways & stands_out)).tolist()]
    return sorted(pairs, key=lambda pair: -overlap[pair])


def _parents(predictions: Predictions, precision: float) -> Parents:
    """Group the classes. Each row is scored under groups that were found without it, so the gain is not flattered."""
    folds = predictions.row_groups % _FOLDS
    confidence, correct = np.zeros(len(folds)), np.zeros(len(folds), bool)
    for fold in np.unique(folds):
        held_out = folds == fold
        groups = _cluster(predictions.take(~held_out))
        confidence[held_out], correct[held_out] = predictions.take(held_out).answers(groups)

    groups, sizes = _cluster(predictions), predictions.sizes()
    children = {}
    for group in np.unique(groups):
        members = sorted(np.flatnonzero(groups == group), key=lambda i: -sizes[i])
        children[f"{predictions.classes[members[0]]}…"] = [predictions.classes[i] for i in members]
    return Parents(children, predictions.outcome(confidence, correct, precision))


def _cluster(predictions: Predictions) -> np.ndarray:
    """Each class's group, [classes]: about √classes groups, by Ward's method on the classes' mean probabilities."""
    from scipy.cluster.hierarchy import fcluster, linkage  # slow to import

    mass = predictions.sum_by_class(predictions.probabilities)
    shared = mass + mass.T
    profiles = np.sqrt(shared / np.maximum(shared.sum(1, keepdims=True), 1e-12))  # Hellinger distances
    return fcluster(linkage(profiles, "ward"), ceil(sqrt(len(profiles))), "maxclust")
