"""Classifiers that fit a kernel ridge head on a vector for each document."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from itertools import product
from typing import TypeVar

import numpy as np

from pipeline.base.arrays import unit
from pipeline.classify.base import Classifier, ClassifierSettings, HeldOutLogits
from pipeline.classify.class_names import class_name_documents
from pipeline.runtime.kernel_head import KernelHead, VectorScorer, kernel
from pipeline.text.documents import Documents
from pipeline.text.labels import indicators
from pipeline.training.folds import Folds
from pipeline.training.model import FitContext

_GAMMAS, _RIDGES = (1.0, 2.0), (0.1, 0.3, 1.0, 3.0, 10.0)
_MAX_SEARCH_ROWS = 1500
_MAX_EXACT_ROWS, _LANDMARKS = 16_000, 3000


@dataclass(frozen=True, eq=False)
class Examples:
    vectors: np.ndarray
    """[rows, width]"""
    membership: np.ndarray
    """[rows, labels] float32: 1 where the row has the class, or a teacher's probability."""
    weights: np.ndarray
    """[rows]"""

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(self.vectors[rows], self.membership[rows], self.weights[rows])


def fit_head(examples: Examples, gamma: float, ridge: float) -> KernelHead:
    """Minimize Σ_i weight_i ‖f(x_i) − y_i‖² + ridge ‖f‖², by solving (K + ridge / weights) α = y − mean.

    With too many rows for that, f is made of a sample of them (the subset of regressors).
    """
    from scipy.linalg import solve

    centre = examples.vectors.mean(0)
    directions = unit(examples.vectors - centre).astype(np.float16).astype(np.float32)
    bias = np.average(examples.membership, axis=0, weights=examples.weights)
    residuals = (examples.membership - bias).astype(np.float32)
    if len(directions) <= _MAX_EXACT_ROWS:
        landmarks = directions
        system = kernel(directions, directions.copy(), gamma)
        # Rounding, and a document with no direction, leave the diagonal off its true 1.
        np.fill_diagonal(system, 1 + ridge / examples.weights)
    else:
        landmarks = directions[np.linspace(0, len(directions) - 1, _LANDMARKS).astype(int)]
        system = ridge * kernel(landmarks, landmarks.copy(), gamma).astype(np.float64)
        np.fill_diagonal(system, ridge * 1.01)
        sums = np.zeros((len(landmarks), residuals.shape[1]))
        for rows in np.array_split(np.arange(len(directions)), len(directions) // 2000 + 1):
            roots = np.sqrt(examples.weights[rows, None], dtype=np.float64)
            block = kernel(directions[rows], landmarks, gamma) * roots
            system += block.T @ block
            sums += block.T @ (residuals[rows] * roots)
        residuals = sums
    coefficients = solve(system.T, residuals, assume_a="pos", overwrite_a=True, check_finite=False)
    return KernelHead(
        centre, landmarks.astype(np.float16), np.array(gamma), coefficients.astype(np.float32), bias
    )


def choose_head(examples: Examples, folds: Folds) -> tuple[float, float]:
    """The gamma and ridge with the least squared error out of fold. Of many rows, a sample decides."""
    stride = math.ceil(len(folds.groups) / _MAX_SEARCH_ROWS)
    rows = np.argsort(folds.groups, kind="stable")[::stride]
    sample, numbers = examples.take(rows), folds.coarse().numbers[rows]
    if len(np.unique(numbers)) < 2:
        return _GAMMAS[0], _RIDGES[0]

    def error(setting: tuple[float, float]) -> float:
        total = 0.0
        for fold in np.unique(numbers):
            held_out = sample.take(numbers == fold)
            logits = fit_head(sample.take(numbers != fold), *setting).logits(held_out.vectors)
            total += held_out.weights @ ((logits - held_out.membership) ** 2).sum(1)
        return total

    return min(product(_GAMMAS, _RIDGES), key=error)


class VectorSettings(ClassifierSettings):
    class_names: bool = True
    """Take each class's name as one more example of it, where the name is words and not a code."""


S = TypeVar("S", bound=VectorSettings)


class VectorClassifier(Classifier[S], VectorScorer):
    """A new one writes `start` and `embed`."""

    @abstractmethod
    def start(self, train: Documents, validation: Documents, context: FitContext) -> bool:
        """Make `embed` work. Returns whether that used the training labels, which rules out folds."""

    def further_examples(self) -> Examples | None:
        """Examples that every fold trains on, beside the documents: the classes' names."""
        names = class_name_documents(self.labels)
        if not self.settings.class_names or not len(names):
            return None
        vectors = self.embed(names)
        membership = indicators(names.labels, self.labels).astype(np.float32)
        known = np.flatnonzero(vectors.any(axis=1))  # the vectors may lack all of a name's words
        return Examples(vectors, membership, np.ones(len(names))).take(known)

    def learn(self, train: Documents, validation: Documents, context: FitContext) -> HeldOutLogits | None:
        supervised = self.start(train, validation, context)
        labelled = Documents.joined(train, validation)
        targets, count = self.targets(labelled), len(labelled)
        multilabel = self.criterion.multilabel
        own = Examples(
            self.embed(labelled),
            (targets if multilabel else targets[:, None] == np.arange(len(self.labels))).astype(np.float32),
            np.ones(count) if multilabel else self.class_weights(targets[: len(train)])[targets],
        )
        further = [examples for examples in [self.further_examples()] if examples]
        if soft := context.soft_targets:
            scores = soft.for_labels(self.labels).astype(np.float32)
            further.append(Examples(self.embed(soft.documents), scores, np.ones(len(scores))))
        folds = None if supervised or soft else Folds.if_small(labelled)
        # Without folds the validation rows are all that is held out, so they choose nothing here.
        chooser = folds or Folds.of(train)
        setting = choose_head(own.take(np.arange(len(chooser.groups))), chooser)

        def head(rows: np.ndarray) -> KernelHead:
            parts = [own.take(rows), *further]
            columns = (np.concatenate([getattr(part, name) for part in parts]) for name in vars(own))
            return fit_head(Examples(*columns), *setting)

        def out_of_fold(folds: Folds, share: float) -> np.ndarray:
            logits = np.empty(own.membership.shape)
            training_rows = folds.training_rows(share)
            for fold in folds.filled():
                inside = folds.numbers == fold
                logits[inside] = head(training_rows[fold]).logits(own.vectors[inside])
            return logits

        in_train = np.arange(count) < len(train)
        if folds:
            by_size = {folds.trained(share): out_of_fold(folds, share) for share in folds.curve_shares()}
            held_out = HeldOutLogits(labelled, by_size[folds.trained()], by_size)
        else:
            self.head = head(in_train)
            held_out = HeldOutLogits(
                validation, self.head.logits(own.vectors[~in_train]), method="validation"
            )
        if folds or context.refit:
            self.head = head(in_train | context.refit)
        score = self.criterion.validation_score(
            held_out.logits, self.targets(held_out.documents), self.settings.monitor
        )
        context.report({"validation_score": score, "gamma": setting[0], "ridge": setting[1]})
        return held_out
