"""Fitting an ensemble's weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from pipeline.base.console import log
from pipeline.base.files import write_json
from pipeline.classify.base import Classifier, ClassifierSettings, HeldOutLogits
from pipeline.classify.criteria import Criterion
from pipeline.runtime.ensemble import EnsembleScorer, Member, in_columns
from pipeline.text.documents import Documents
from pipeline.training.held_out import cross_val_predict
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
    """Find the non-negative weights that minimize the ensemble's loss.

    Args:
        log_probs: The members' held-out log-probabilities, [members, documents, labels].
        targets: The documents' `Classifier.targets`.
        criterion: The loss.

    Returns:
        [members] weights. They need not sum to 1.
    """
    from scipy.optimize import minimize

    even = np.full(len(log_probs), 1 / len(log_probs))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = np.tensordot(weights, log_probs, 1)  # [documents, labels]
        mean_loss, logit_gradient = criterion.loss(logits, targets)
        weight_gradient = np.tensordot(log_probs, logit_gradient, 2)  # [members]
        offset = weights - even
        penalty = _PULL * offset @ offset
        return mean_loss * len(targets) + penalty, weight_gradient * len(targets) + 2 * _PULL * offset

    return minimize(loss, even, jac=True, bounds=[(0, None)] * len(even)).x


def write_members(folder: Path, members: Sequence[Any], weights: Sequence[float]) -> None:
    """Save members whose models are classifiers, as `EnsembleScorer` reads them."""
    listed = []
    for number, (member, weight) in enumerate(zip(members, weights, strict=True)):
        member_folder = folder / "members" / str(number)
        member_folder.mkdir(parents=True)
        member.model.save(member_folder)
        settings = member.model.settings.model_dump(mode="json")
        listed.append({"name": member.name, "model": member.kind, "weight": weight, "settings": settings})
    write_json(folder / "ensemble.json", listed)


@dataclass(frozen=True)
class TrainedMember(Member):
    model: Classifier
    features: Path | None = None
    """What it was trained with. Only folds need it."""

    def held_out_log_probs(self, documents: Documents, labels: list[str]) -> np.ndarray:
        """`log_probs` as the member gave them when it held these documents out. A missing one is an error."""
        scores = self.model.held_out.scores_for(documents)
        return in_columns(self.model.decisions.logits_of(scores), self.model.labels, labels)

    def cross_val_log_probs(
        self, documents: Documents, labels: list[str], folds: int, context: FitContext
    ) -> np.ndarray:
        """`log_probs` from a copy of the member for each fold."""
        log.info("Cross-validating %s.", self.name)
        checkpoints = context.checkpoints and context.checkpoints / self.name / "kept"
        context = replace(context.quiet(), features=self.features, checkpoints=checkpoints)
        logits = cross_val_predict(self.model, documents, folds, context)
        return in_columns(self.model.decisions.calibrated(logits), self.model.labels, labels)


def all_out_of_fold(members: Sequence[TrainedMember]) -> bool:
    """Whether every member has held out the train rows too, and not only the validation rows."""
    return all(member.model.held_out.method == "out-of-fold" for member in members)


class Ensemble(Classifier[EnsembleSettings], EnsembleScorer):
    settings_class = EnsembleSettings
    members: list[TrainedMember]  # type: ignore[assignment]
    """Trained on the same documents. Set it before `fit`."""

    def learn(self, train: Documents, validation: Documents, context: FitContext) -> HeldOutLogits | None:
        folds = self.settings.folds
        out_of_fold = bool(folds) or all_out_of_fold(self.members)
        documents = Documents.joined(train, validation) if out_of_fold else validation
        if folds:
            context = replace(context, multilabel=self.criterion.multilabel)
            of_members = [
                member.cross_val_log_probs(documents, self.labels, folds, context) for member in self.members
            ]
        else:
            of_members = [member.held_out_log_probs(documents, self.labels) for member in self.members]
        log_probs = np.stack(of_members)  # [members, documents, labels]
        targets = self.targets(documents)
        weights = fit_weights(log_probs, targets, self.criterion)
        self.assemble(list(self.members), weights.tolist())
        logits = np.tensordot(weights, log_probs, 1)
        context.report(self.validation_metrics(logits, targets))
        return HeldOutLogits(documents, logits, method="out-of-fold" if out_of_fold else "validation")

    @property
    def refits(self) -> bool:  # type: ignore[override]
        return any(member.model.refits for member in self.members)

    def write(self, folder: Path) -> None:
        write_members(folder, self.members, self.weights)
