"""Choosing the SVM's settings, and its out-of-fold predictions, within a budget of work."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from pipeline.classify.base import Classifier
from pipeline.classify.criteria import Criterion
from pipeline.classify.linear.candidates import Candidate, Scored
from pipeline.classify.linear.one_vs_rest import Fit, OneVsRest
from pipeline.metrics.classification import standard_error
from pipeline.runtime.linear import as_logits
from pipeline.text.documents import Documents
from pipeline.training.folds import COARSE_FOLDS, Folds

_WORK = 60_000_000  # matrix entries in a pass over all the fits of one step: a few seconds in all
_CLASSES_SEARCHED = 32
_SAMPLED_ROWS = 20_000  # of the training rows, and of the validation rows, where all would be too much work


@dataclass(frozen=True, eq=False)
class Search:
    problem: OneVsRest
    targets: np.ndarray
    """Of the labelled rows, which come first in `problem`."""
    in_train: np.ndarray
    """[rows] bool. The others are validation rows."""
    folds: Folds | None
    """Of the labelled rows, if they are few enough to cross-validate."""
    criterion: Criterion
    monitor: str

    @classmethod
    def of(
        cls,
        model: Classifier,
        matrix: sparse.csr_matrix,
        train: Documents,
        validation: Documents,
        further: np.ndarray | None = None,
    ) -> "Search":
        """Set up the search for a classifier's labels, loss and class weights.

        Args:
            model: Its `labels` and `criterion` are set.
            matrix: [rows, features], `in_steps`: the training rows, the validation rows, and any further ones.
            train: The training documents.
            validation: The validation documents.
            further: For the further rows, which every fit trains on, the probability of each label. [rows, labels]
        """
        targets = np.concatenate([model.targets(train), model.targets(validation)])
        membership = model.membership(targets)
        if further is not None:
            membership = np.vstack([membership, further])
        in_train = np.ones(len(membership), bool)
        in_train[len(train) : len(targets)] = False
        class_weights = model.class_weights(targets[: len(train)])
        row_weights = np.ones(len(in_train))
        if model.criterion.multilabel:
            positive_weights = class_weights
            first_column = 0
        else:
            row_weights[: len(targets)] = class_weights[targets]
            positive_weights = np.ones(len(model.labels))
            first_column = 1 if len(model.labels) == 2 else 0  # one column serves two classes
        problem = OneVsRest(
            matrix,
            membership[:, first_column:],
            row_weights,
            positive_weights[first_column:],
            model.settings.seed,
        )
        folds = Folds.if_small(train, validation)
        return cls(problem, targets, in_train, folds, model.criterion, model.settings.monitor)

    def fit(self, candidate: Candidate, rows: np.ndarray) -> Fit:
        """The candidate on `rows`, a mask. A mask of the labelled rows alone is extended by all the others."""
        rows = np.concatenate([rows, self.in_train[len(rows) :]])
        return Fit(candidate.c, candidate.naive_bayes, rows, candidate.vector_weight)

    def rank(self, candidates: Sequence[Candidate]) -> list[Scored]:
        """The candidates with their held-out scores, the chosen one first.

        Of those within a standard error of the best score, it is the one with the least loss once calibrated.
        The loss is the steadier measure, so a few new rows seldom change the choice.
        """
        margins, targets = self._held_out(candidates)
        logits = [self._logits(each) for each in margins]
        scores = [self.criterion.validation_score(each, targets, self.monitor) for each in logits]
        is_close = np.array(scores) >= max(scores) - standard_error(max(scores), len(targets))
        is_plain = np.array([not candidate.naive_bayes for candidate in candidates])
        if self._is_large(candidates) and (is_close & is_plain).any():
            is_close &= is_plain  # naive Bayes doubles the time of training, so it must earn that
        losses = [
            self.criterion.calibrated_loss(each, targets) if close else np.inf
            for each, close in zip(logits, is_close, strict=True)
        ]
        return [Scored(candidates[i], scores[i]) for i in np.argsort(losses, kind="stable")]

    def _held_out(self, candidates: Sequence[Candidate]) -> tuple[np.ndarray, np.ndarray]:
        """Margins [candidates, rows, columns] and their targets.

        They are out of fold where that is cheap, and else of the validation rows. Of many classes, a few serve,
        and of many rows a sample.
        """
        if self.folds and self.problem.work(len(candidates) * COARSE_FOLDS) <= _WORK:
            return self._out_of_fold(candidates, self.folds.coarse()), self.targets
        search = self._commonest_classes() if self.problem.work(len(candidates)) > _WORK else self
        if search._is_large(candidates):
            training_rows = search.in_train.sum()
            search = search._sample()
            # The best C falls about as the root of the rows, so the sample must try higher ones.
            factor = (training_rows / search.in_train.sum()) ** 0.5
            candidates = [replace(candidate, c=factor * candidate.c) for candidate in candidates]
        rows = np.flatnonzero(~search.in_train)
        fits = [search.fit(candidate, search.in_train) for candidate in candidates]
        return search.problem.margins(fits, rows), search.targets[rows]

    def out_of_fold(self, candidate: Candidate) -> np.ndarray | None:
        """Logits for every labelled row, from as many folds as are cheap. None if even the coarse ones are not."""
        if not self.folds:
            return None
        for folds in (self.folds, self.folds.coarse()):
            if self.problem.work(folds.count) <= 2 * _WORK:
                return self._logits(self._out_of_fold([candidate], folds)[0])
        return None

    def by_size(self, candidate: Candidate, whole: np.ndarray) -> dict[int, np.ndarray]:
        """Out-of-fold logits from parts of the labels, if that is cheap, and `whole` from all of them."""
        if not self.folds or self.problem.work(COARSE_FOLDS) > _WORK:
            return {}
        by_size = {}
        for share in self.folds.curve_shares()[:-1]:
            margins = self._out_of_fold([candidate], self.folds, share)[0]
            by_size[self.folds.trained(share)] = self._logits(margins)
        return by_size | {self.folds.trained(): whole}

    def _out_of_fold(self, candidates: Sequence[Candidate], folds: Folds, share: float = 1.0) -> np.ndarray:
        """Margins, [candidates, labelled rows, columns]."""
        rows = np.arange(len(self.targets))
        fits = [self.fit(each, trained) for each in candidates for trained in folds.training_rows(share)]
        margins = self.problem.margins(fits, rows).reshape(len(candidates), folds.count, len(rows), -1)
        return margins[:, folds.numbers, rows]

    def _commonest_classes(self) -> "Search":
        membership = self.problem.membership
        if membership.shape[1] <= _CLASSES_SEARCHED:
            return self
        columns = np.argsort(-membership[~self.in_train].sum(0), kind="stable")[:_CLASSES_SEARCHED]
        rows = np.flatnonzero((membership[:, columns] > 0.5).any(1))
        own = membership[np.ix_(rows, columns)]
        problem = replace(
            self.problem,
            matrix=self.problem.matrix[rows],
            membership=own,
            row_weights=self.problem.row_weights[rows],
            positive_weights=self.problem.positive_weights[columns],
        )
        targets = own > 0.5 if self.criterion.multilabel else own.argmax(1)
        return replace(self, problem=problem, targets=targets, in_train=self.in_train[rows], folds=None)

    def _is_large(self, candidates: Sequence[Candidate]) -> bool:
        return self.problem.work(len(candidates)) > _WORK and self.in_train.sum() > _SAMPLED_ROWS

    def _sample(self) -> "Search":
        labelled = np.random.default_rng(self.problem.seed).permutation(len(self.targets))
        in_train = self.in_train[labelled]
        rows = np.concatenate([labelled[in_train][:_SAMPLED_ROWS], labelled[~in_train][:_SAMPLED_ROWS]])
        problem = self.problem.of_rows(rows)
        return replace(
            self, problem=problem, targets=self.targets[rows], in_train=self.in_train[rows], folds=None
        )

    def _logits(self, margins: np.ndarray) -> np.ndarray:
        return as_logits(margins, max(margins.shape[1], 2))
