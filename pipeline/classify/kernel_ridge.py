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

_GAMMAS = (1.0, 2.0)
_RIDGES = (0.1, 0.3, 1.0, 3.0, 10.0)
_MAX_SEARCH_ROWS = 1500
_MAX_EXACT_ROWS = 16_000
_LANDMARKS = 3000  # the size of the sample that stands for more rows than that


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

    @classmethod
    def joined(cls, *parts: "Examples") -> "Examples":
        return cls(
            np.concatenate([part.vectors for part in parts]),
            np.concatenate([part.membership for part in parts]),
            np.concatenate([part.weights for part in parts]),
        )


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
    """A kernel ridge head on one vector a document. A subclass implements `start`, `embed`, `write` and `read`.

    The last two save and load `head` along with the subclass's own files.
    """

    @abstractmethod
    def start(self, train: Documents, validation: Documents, context: FitContext) -> bool:
        """Load or train whatever `embed` needs.

        Args:
            train: The labelled documents to learn from.
            validation: Documents for early stopping.
            context: The language, features and other resources of this run.

        Returns:
            Whether the vectors were fitted to the training labels. If so, only `validation` counts as held out.
        """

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
        targets = self.targets(labelled)
        if self.criterion.multilabel:
            row_weights = np.ones(len(labelled))
        else:
            row_weights = self.class_weights(targets[: len(train)])[targets]
        own = Examples(self.embed(labelled), self.membership(targets).astype(np.float32), row_weights)
        further = [examples for examples in [self.further_examples()] if examples]
        if soft := context.soft_targets:
            scores = soft.for_labels(self.labels).astype(np.float32)
            further.append(Examples(self.embed(soft.documents), scores, np.ones(len(scores))))
        folds = None if supervised or soft else Folds.if_small(labelled)
        # Without folds the validation rows are all that is held out, so they choose nothing here.
        search_folds = folds or Folds.of(train)
        search_rows = np.arange(len(search_folds.groups))
        gamma, ridge = choose_head(own.take(search_rows), search_folds)

        def head(rows: np.ndarray) -> KernelHead:
            return fit_head(Examples.joined(own.take(rows), *further), gamma, ridge)

        def out_of_fold(folds: Folds, share: float) -> np.ndarray:
            logits = np.empty(own.membership.shape)
            training_rows = folds.training_rows(share)
            for fold in folds.filled():
                inside = folds.numbers == fold
                logits[inside] = head(training_rows[fold]).logits(own.vectors[inside])
            return logits

        all_rows = np.ones(len(labelled), bool)
        train_rows = np.arange(len(labelled)) < len(train)
        if folds:
            by_size = {folds.trained(share): out_of_fold(folds, share) for share in folds.curve_shares()}
            held_out = HeldOutLogits(labelled, by_size[folds.trained()], by_size)
        else:
            self.head = head(train_rows)
            validation_logits = self.head.logits(own.vectors[~train_rows])
            held_out = HeldOutLogits(validation, validation_logits, method="validation")
        if folds or context.refit:
            self.head = head(all_rows if context.refit else train_rows)

        held_out_targets = self.targets(held_out.documents)
        score = self.criterion.validation_score(held_out.logits, held_out_targets, self.settings.monitor)
        context.report({"validation_score": score, "gamma": gamma, "ridge": ridge})
        return held_out
