"""Several classifiers as one: a weighted sum of their calibrated log-probabilities."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pipeline.base.files import read_json, write_json
from pipeline.runtime.predictor import open_predictor
from pipeline.runtime.scorer import Scorer
from pipeline.text.documents import Documents
from pipeline.text.labels import in_label_order

_UNSEEN = -12.0  # the log-probability of a label that a member's training documents lacked


def in_columns(log_probs: np.ndarray, own: list[str], wanted: list[str]) -> np.ndarray:
    """Reorder log-probabilities from the labels `own` to the labels `wanted`. A missing label gets a low value."""
    return in_label_order(log_probs, own, wanted, _UNSEEN)


@dataclass(frozen=True)
class Member:
    name: str
    kind: str
    model: Scorer

    def log_probs(self, documents: Documents, labels: list[str]) -> np.ndarray:
        """Calibrated log-probabilities (log-odds if multi-label), [documents, labels]."""
        own = self.model.decisions.calibrated(self.model.logits(documents))
        return in_columns(own, self.model.labels, labels)


class EnsembleScorer(Scorer):
    members: list[Member]
    weights: list[float]

    def shares(self) -> dict[str, float]:
        """Each member's weight as a share of the total, by the member's name."""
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

    def sentence_vectors(self, documents: Documents) -> np.ndarray | None:
        used = (member.model for member, weight in zip(self.members, self.weights, strict=True) if weight)
        found = (model.sentence_vectors(documents) for model in used)
        return next((vectors for vectors in found if vectors is not None), None)

    def use_device(self, name: str) -> None:
        for member in self.members:
            member.model.use_device(name)

    def caveat(self) -> str | None:
        return next(filter(None, (member.model.caveat() for member in self.members)), None)

    def export(self, folder: Path, test: Documents) -> None:
        write_json(folder / "members.json", self.shares())

    def read(self, folder: Path) -> None:
        members = []
        listed = read_json(folder / "ensemble.json")
        for number, stored in enumerate(listed):
            model = open_predictor(stored["model"], folder / "members" / str(number), stored["settings"])
            members.append(Member(stored["name"], stored["model"], model))
        self.assemble(members, [stored["weight"] for stored in listed])

    def assemble(self, members: list[Member], weights: list[float]) -> None:
        """Set the members and their weights, and inherit their limits on threads and their need for tokens."""
        self.members = members
        self.weights = weights
        self.thread_safe = all(member.model.thread_safe for member in members)
        self.occlusion_work = min(member.model.occlusion_work for member in members)
        self.reads_tokens = any(member.model.reads_tokens for member in members)
