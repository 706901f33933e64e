"""The training half of every classifier."""

import pkgutil
from abc import abstractmethod
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, Literal, Self, TypeVar

import numpy as np

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.base.messages import list_some
from pipeline.classify.criteria import Criterion, Softmax, criterion_for
from pipeline.metrics.classification import monitored
from pipeline.runtime.decisions import SingleLabel, StoredLabels
from pipeline.runtime.record import HeldOut, HeldOutMethod
from pipeline.runtime.scorer import Scorer
from pipeline.text.documents import Documents
from pipeline.text.labels import indicators, is_multilabel, split_labels
from pipeline.training.folds import Folds
from pipeline.training.held_out import Fit, cross_val_predict, fit_here
from pipeline.training.model import FitContext, Model, ModelSettings

_TEACHER = "pipeline.classify.self_training:teach"  # named, so that only the models that use it depend on it


class ClassifierSettings(ModelSettings):
    class_weights: Literal["none", "sqrt", "balanced"] = "none"
    """For skewed data: weigh each class by its inverse frequency (`balanced`), or by the root of that."""
    monitor: Literal["accuracy", "micro_f1", "macro_f1"] = "accuracy"
    """The validation score that picks the epoch and decides promotion. If multi-label, `accuracy` is micro-F1."""
    self_training: bool = False
    """Also learn from the unlabelled rows, as labelled by a teacher made from skip-gram vectors of all the text."""

    def picked_modules(self) -> list[str]:
        return [_TEACHER] if self.self_training else []


@dataclass(frozen=True, eq=False)
class HeldOutLogits:
    """Logits for labelled documents, each from a copy of the model that never saw its group."""

    documents: Documents
    logits: np.ndarray
    by_size: dict[int, np.ndarray] = field(default_factory=dict)
    """For the learning curve: such logits by the number of documents that the copies trained on."""
    method: HeldOutMethod = "out-of-fold"
    """`out-of-fold` covers the train and validation documents, and `validation` only the latter."""

    def extended(self, documents: Documents, logits: np.ndarray) -> "HeldOutLogits":
        """Return a copy with further documents and their logits appended."""
        by_size = {size: np.vstack([own, logits]) for size, own in self.by_size.items()}
        joined = Documents.joined(self.documents, documents)
        return HeldOutLogits(joined, np.vstack([self.logits, logits]), by_size, self.method)

    def without_unseen_classes(self, labels: list[str], listed: Collection[str] = ()) -> "HeldOutLogits":
        """Rule out, in each fold, the classes that no other fold has a row of.

        A model may know such a class by its name. But these rows stand for the classes that the labels lack
        altogether, whose names it doesn't have. The data set's `listed` classes are known without rows, and stay.
        """
        if self.method != "out-of-fold":
            return self
        membership = indicators(self.documents.labels, labels)  # [documents, labels]
        folds = Folds.of(self.documents).numbers
        membership[:, [label in listed for label in labels]] = False
        logits = self.logits.copy()
        for fold in np.unique(folds):
            inside = folds == fold
            only_here = membership[inside].any(0) & ~membership[~inside].any(0)  # [labels]
            logits[np.ix_(inside, only_here)] = self.logits[inside].min(1, keepdims=True)
        return replace(self, logits=logits)


S = TypeVar("S", bound=ClassifierSettings)


class Classifier(Model[S], Scorer):
    """The base of every classifier. A subclass implements `learn`, `logits`, `write` and `read`.

    `fit` finds the classes, calls `learn`, and calibrates the logits on held-out documents.
    """

    keeps_listed_classes: ClassVar[bool] = False
    """Whether it also knows those of the data set's `classes` that have no documents."""
    criterion: Criterion = Softmax()
    held_out: HeldOut
    """Set by `fit`: the predictions that it was calibrated on."""
    by_size: dict[int, np.ndarray]
    """Set by `fit`: `HeldOutLogits.by_size`, calibrated."""

    def __init__(self, settings: S) -> None:
        super().__init__(settings)
        self.decisions = SingleLabel()

    @abstractmethod
    def learn(self, train: Documents, validation: Documents, context: FitContext) -> HeldOutLogits | None:
        """Fit the weights. `labels` and `criterion` are set by now, and `targets` encodes the documents' labels.

        Args:
            train: The labelled documents to learn from.
            validation: Documents for early stopping or a search. Each has a label that is in `labels`.
            context: The language, features and other resources of this run.

        Returns:
            Held-out logits, if the model computed them while it learned. With None, `fit` calibrates on
            `logits(validation)`, so a model that trains on `validation` too must not return None.
        """

    @abstractmethod
    def write(self, folder: Path) -> None:
        """Save the model's own files, which `read` loads.

        Args:
            folder: The model's folder. It exists, and the labels and the calibration are saved for you.
        """

    def fit(self, train: Documents, validation: Documents, context: FitContext) -> None:
        """Find the classes, `learn` the weights, and calibrate them on held-out logits."""
        refits = self.refits or context.refit
        self.labels = _classes([*train.labels, *validation.labels] if refits else train.labels)
        if self.keeps_listed_classes:
            self.labels = sorted({*self.labels, *context.classes})
        known = self.with_known_labels(validation)
        if not known:
            raise MunseoError(
                "No validation document has a label that occurs in training.",
                "Add labelled documents, or change the data set's `split`.",
            )
        of_unseen_classes = validation.take(np.setdiff1d(np.arange(len(validation)), known))
        validation = validation.take(known)
        multilabel = context.multilabel or is_multilabel([*train.labels, *validation.labels])
        self.criterion = criterion_for(multilabel)
        if self.settings.self_training:
            teach = pkgutil.resolve_name(_TEACHER)
            context = replace(context, soft_targets=teach(train, validation, context, self.settings.seed))
        held_out = self.learn(train, validation, context)
        held_out = held_out or HeldOutLogits(validation, self.logits(validation), method="validation")
        held_out = held_out.without_unseen_classes(self.labels, context.classes)
        if len(of_unseen_classes):  # they are errors, as such rows would be in service
            held_out = held_out.extended(of_unseen_classes, self.logits(of_unseen_classes))
        self.calibrate(held_out)

    def cross_validate(
        self, labelled: Documents, folds: int, context: FitContext, fit: Fit = fit_here
    ) -> list[float]:
        """Train a copy of the fitted model for each fold.

        A model that has held out only its validation rows so far is calibrated again, on all the folds.

        Args:
            labelled: The train and validation documents together.
            folds: The number of folds.
            context: What the copies may use while they learn.
            fit: Trains one copy, by default in this process.

        Returns:
            Each fold's score, in the metric that the setting `monitor` names.
        """
        context = replace(context, multilabel=self.criterion.multilabel)
        logits = cross_val_predict(self, labelled, folds, context, fit)
        if self.held_out.method != "out-of-fold":
            self.calibrate(HeldOutLogits(labelled, logits))
        truth = np.array(labelled.labels)
        predicted = self.decide(self.decisions.scores(logits))
        numbers = Folds.of(labelled, folds).numbers
        in_folds = [numbers == fold for fold in np.unique(numbers)]
        return [monitored(self.settings.monitor, truth[rows], predicted[rows]) for rows in in_folds]

    def calibrate(self, held_out: HeldOutLogits) -> None:
        """Fit `decisions` to held-out logits, and keep the calibrated probabilities as `held_out`."""
        documents = held_out.documents
        monitor = self.settings.monitor
        targets = self.targets(documents)
        self.decisions = self.criterion.calibrate(held_out.logits, targets, monitor)
        self.by_size = {size: self.decisions.calibrated(each) for size, each in held_out.by_size.items()}
        curve = [
            (size, self.criterion.validation_score(each, targets, monitor))
            for size, each in self.by_size.items()
        ]
        scores = self.decisions.scores(held_out.logits)  # [documents, labels]
        self.held_out = HeldOut.of(held_out.method, documents, scores, curve)

    def validation_score(self, validation: Documents) -> float:
        if not self.refits:
            return self.score(validation)
        predicted = self.decide(self.held_out.scores)
        return monitored(self.settings.monitor, np.array(self.held_out.truth), predicted)

    def with_known_labels(self, documents: Documents) -> list[int]:
        """The positions of the documents that have a label that occurs in training."""
        labels = set(self.labels)
        return [i for i, cell in enumerate(documents.labels) if not labels.isdisjoint(split_labels(cell))]

    def targets(self, documents: Documents) -> np.ndarray:
        """Encode the documents' labels for a loss.

        Returns:
            [documents] indices into `labels`; or, if multi-label, [documents, labels] bool.
        """
        return self.criterion.targets(documents.labels, self.labels)

    def membership(self, targets: np.ndarray) -> np.ndarray:
        """Expand `targets` to [documents, labels] bool, whether the data is single-label or multi-label."""
        return self.criterion.membership(targets, len(self.labels))

    def class_weights(self, targets: np.ndarray) -> np.ndarray:
        """Weigh the classes as the setting `class_weights` asks.

        Args:
            targets: The training documents' `targets`.

        Returns:
            The weight of each class in the loss, [labels] float32.
        """
        power = {"none": 0.0, "sqrt": 0.5, "balanced": 1.0}[self.settings.class_weights]
        return self.criterion.class_weights(targets, len(self.labels), power).astype(np.float32)

    def validation_metrics(self, logits: np.ndarray, targets: np.ndarray) -> dict[str, float]:
        """Score validation logits against their `targets`, as a row for `FitContext.report`."""
        return {
            "validation_score": self.criterion.validation_score(logits, targets, self.settings.monitor),
            "validation_loss": self.criterion.loss(logits, targets)[0],
        }

    def save(self, folder: Path) -> None:
        StoredLabels(self.labels, self.decisions).save(folder)
        self.write(folder)

    @classmethod
    def load(cls, folder: Path, settings: S) -> Self:
        model = cls(settings)
        model.restore(folder)
        model.criterion = criterion_for(model.decisions.multilabel)
        return model


def _classes(cells: list[str | None]) -> list[str]:
    counts = Counter[str]()
    for cell, count in Counter(cells).items():
        counts.update(dict.fromkeys(split_labels(cell), count))
    labels = sorted(counts)
    if len(labels) < 2:
        raise MunseoError(
            f"A classifier needs two classes or more, and the training documents have {labels or 'none'}.",
            "Check the data set's `label` setting with `munseo inspect`.",
        )
    if single := [f"'{label}'" for label in labels if counts[label] == 1]:
        log.warning("Classes with one training document, too few to learn from: %s.", list_some(single, 10))
    return labels
