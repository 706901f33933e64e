"""Several classifiers as one: a weighted sum of their calibrated log-probabilities."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.optimize import minimize

from pipeline.base.console import log
from pipeline.base.files import read_json, write_json
from pipeline.classify.base import Classifier, ClassifierSettings
from pipeline.models import model_class
from pipeline.text.documents import Documents
from pipeline.training.folds import make_folds
from pipeline.training.model import FitContext

_UNSEEN = -12.0  # the log-probability of a label that a fold's training documents lacked
# Pulls the weights towards an even share, as strongly as a few documents would. Without it, a small
# validation set gives all the weight to whichever member was lucky there.
_PULL = 5.0


class EnsembleSettings(ClassifierSettings):
    class_weights: Literal["none"] = "none"
    """Set these in the members."""
    folds: Annotated[int, Field(ge=2, le=100)] | None = None
    """Fit the weights out of fold, which trains each member this many times more. By default on validation data."""


@dataclass(frozen=True)
class Member:
    name: str
    kind: str
    model: Classifier
    features: Path | None = None
    """What it was trained with. Only folds need it."""

    def log_probs(self, documents: Documents, labels: list[str]) -> np.ndarray:
        """[documents, labels]"""
        own = self.model.decisions.calibrated(self.model.logits(documents))
        columns = {label: own[:, i] for i, label in enumerate(self.model.labels)}
        return np.column_stack([columns.get(label, np.full(len(own), _UNSEEN)) for label in labels])


class Ensemble(Classifier[EnsembleSettings]):
    settings_class = EnsembleSettings
    members: list[Member]
    """Trained on the same documents. Set it before `fit`."""
    weights: list[float]

    def learn(self, train: Documents, validation: Documents, context: FitContext) -> None:
        if self.settings.folds:
            opinions, targets = self._out_of_fold(Documents.joined(train, validation), context)
        else:
            opinions = np.stack([member.log_probs(validation, self.labels) for member in self.members])
            targets = self.targets(validation)
        even = np.full(len(self.members), 1 / len(self.members))

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = self.decisions.loss(np.tensordot(weights, opinions, 1), targets)
            away = weights - even
            return (
                value * len(targets) + _PULL * away @ away,
                np.tensordot(opinions, gradient, 2) * len(targets) + 2 * _PULL * away,
            )

        weights = minimize(loss, even, jac=True, bounds=[(0, None)] * len(even)).x
        self.weights = weights.tolist()
        log.info("Weights: %s.", ", ".join(f"{name} {share:.2f}" for name, share in self.shares().items()))
        context.report(self.validation_metrics(np.tensordot(weights, opinions, 1), targets))

    def _out_of_fold(self, documents: Documents, context: FitContext) -> tuple[np.ndarray, np.ndarray]:
        """[members, documents, labels] from copies that never saw the document, and the targets."""
        opinions, targets = [], []
        for fold, (inner, stopping, held_out) in enumerate(
            make_folds(documents, self.settings.folds or 0), 1
        ):
            held_out = held_out.take(self.with_known_labels(held_out))
            of_fold = []
            for member in self.members:
                log.info("Fold %d of %d: %s.", fold, self.settings.folds, member.name)
                copy = replace(member, model=type(member.model)(member.model.settings))
                own = replace(
                    context,
                    features=member.features,
                    checkpoints=context.checkpoints and context.checkpoints / f"fold-{fold}" / member.name,
                    report=lambda row: None,
                    multilabel=self.decisions.multilabel,
                )
                copy.model.fit(inner, stopping, own)
                of_fold.append(copy.log_probs(held_out, self.labels))
            opinions.append(np.stack(of_fold))
            targets.append(self.targets(held_out))
        return np.concatenate(opinions, axis=1), np.concatenate(targets)

    def shares(self) -> dict[str, float]:
        """Each member's part of the weights."""
        total = sum(self.weights) or 1
        return {
            member.name: weight / total for member, weight in zip(self.members, self.weights, strict=True)
        }

    def logits(self, documents: Documents) -> np.ndarray:
        logits = np.zeros((len(documents), len(self.labels)))
        for member, weight in zip(self.members, self.weights, strict=True):
            if weight:
                logits += weight * member.log_probs(documents, self.labels)
        return logits

    def use_device(self, name: str) -> None:
        for member in self.members:
            member.model.use_device(name)

    def caveat(self) -> str | None:
        return next(filter(None, (member.model.caveat() for member in self.members)), None)

    def export(self, folder: Path, test: Documents) -> None:
        write_json(folder / "members.json", self.shares())

    def write(self, folder: Path) -> None:
        listed = []
        for number, (member, weight) in enumerate(zip(self.members, self.weights, strict=True)):
            (place := folder / "members" / str(number)).mkdir(parents=True)
            member.model.save(place)
            settings = member.model.settings.model_dump(mode="json")
            listed.append({"name": member.name, "model": member.kind, "weight": weight, "settings": settings})
        write_json(folder / "ensemble.json", listed)

    def read(self, folder: Path) -> None:
        self.members, self.weights = [], []
        for number, stored in enumerate(read_json(folder / "ensemble.json")):
            kind, place = model_class(stored["model"]), folder / "members" / str(number)
            model = kind.load(place, kind.settings_class.parse(stored["settings"], str(place)))
            assert isinstance(model, Classifier)
            self.members.append(Member(stored["name"], stored["model"], model))
            self.weights.append(stored["weight"])
