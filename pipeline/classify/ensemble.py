"""Fitting an ensemble's weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from pipeline.base.console import log
from pipeline.base.files import write_json
from pipeline.classify.base import Classifier, ClassifierSettings, HeldOutLogits
from pipeline.classify.criteria import Criterion
from pipeline.runtime.ensemble import EnsembleScorer, Member, in_columns
from pipeline.runtime.record import HeldOut
from pipeline.text.documents import Documents
from pipeline.training.folds import make_folds
from pipeline.training.model import FitContext

# Pulls the weights towards an even share, as strongly as a few documents would. Without it, a small
# validation set gives all the weight to whichever member was lucky there.
_PULL = 5.0


class EnsembleSettings(ClassifierSettings):
    class_weights: Literal["none"] = "none"
    """Set these in the members."""
    self_training: Literal[False] = False
    """Set this in the members."""
    folds: Annotated[int, Field(ge=2, le=100)] | None = None
    """Fit the weights out of fold, which trains each member this many times more. By default on validation data."""


def fit_weights(log_probs: np.ndarray, targets: np.ndarray, criterion: Criterion) -> np.ndarray:
    """The non-negative weights [members] of log-probabilities [members, documents, labels] with the least loss."""
    from scipy.optimize import minimize

    even = np.full(len(log_probs), 1 / len(log_probs))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = criterion.loss(np.tensordot(weights, log_probs, 1), targets)
        away = weights - even
        return (
            value * len(targets) + _PULL * away @ away,
            np.tensordot(log_probs, gradient, 2) * len(targets) + 2 * _PULL * away,
        )

    return minimize(loss, even, jac=True, bounds=[(0, None)] * len(even)).x


def write_members(folder: Path, members: Sequence[Any], weights: Sequence[float]) -> None:
    """Save members whose models are classifiers, as `EnsembleScorer` reads them."""
    listed = []
    for number, (member, weight) in enumerate(zip(members, weights, strict=True)):
        (place := folder / "members" / str(number)).mkdir(parents=True)
        member.model.save(place)
        settings = member.model.settings.model_dump(mode="json")
        listed.append({"name": member.name, "model": member.kind, "weight": weight, "settings": settings})
    write_json(folder / "ensemble.json", listed)


@dataclass(frozen=True)
class TrainedMember(Member):
    model: Classifier
    features: Path | None = None
    """What it was trained with. Only folds need it."""
    held_out: HeldOut | None = None
    """Its predictions for rows that it did not train on, which save asking it again."""

    def held_out_log_probs(self, documents: Documents, labels: list[str]) -> np.ndarray:
        """`log_probs` of the validation documents, on which a model that refits can't be asked."""
        if self.held_out is None or not set(documents.keys) <= set(self.held_out.keys):
            return self.log_probs(documents, labels)
        own = self.model.decisions.logits_of(self.held_out.scores_of(documents.keys))
        return in_columns(own, self.model.labels, labels)


class Ensemble(Classifier[EnsembleSettings], EnsembleScorer):
    settings_class = EnsembleSettings
    members: list[TrainedMember]  # type: ignore[assignment]
    """Trained on the same documents. Set it before `fit`."""

    def learn(self, train: Documents, validation: Documents, context: FitContext) -> HeldOutLogits | None:
        documents = Documents.joined(train, validation)
        if self.settings.folds:
            documents, log_probs = self._out_of_fold(documents, context)
        else:
            if not all(
                member.held_out and member.held_out.method == "out-of-fold" for member in self.members
            ):
                documents = validation
            log_probs = np.stack(
                [member.held_out_log_probs(documents, self.labels) for member in self.members]
            )
        targets = self.targets(documents)
        weights = fit_weights(log_probs, targets, self.criterion)
        self.assemble(list(self.members), weights.tolist())
        logits = np.tensordot(weights, log_probs, 1)
        context.report(self.validation_metrics(logits, targets))
        return HeldOutLogits(
            documents, logits, method="validation" if documents is validation else "out-of-fold"
        )

    @property
    def refits(self) -> bool:  # type: ignore[override]
        return any(member.model.refits for member in self.members)

    def _out_of_fold(self, documents: Documents, context: FitContext) -> tuple[Documents, np.ndarray]:
        """The documents, and [members, documents, labels] from copies that never saw the document."""
        parts, log_probs = [], []
        folds = make_folds(documents, self.settings.folds or 0)
        for fold, (inner, stopping, held_out) in enumerate(folds, 1):
            of_fold = []
            for member in self.members:
                log.info("Fold %d of %d: %s.", fold, self.settings.folds, member.name)
                copy = replace(member, model=type(member.model)(member.model.settings))
                own = replace(
                    context,
                    features=member.features,
                    checkpoints=context.checkpoints and context.checkpoints / f"fold-{fold}" / member.name,
                    report=lambda row: None,
                    multilabel=self.criterion.multilabel,
                )
                copy.model.fit(inner, stopping, own)
                of_fold.append(copy.log_probs(held_out, self.labels))
            log_probs.append(np.stack(of_fold))
            parts.append(held_out)
        return reduce(Documents.joined, parts), np.concatenate(log_probs, axis=1)

    def write(self, folder: Path) -> None:
        write_members(folder, self.members, self.weights)
