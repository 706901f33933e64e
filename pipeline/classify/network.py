"""What the classifiers on the shared trainer have in common: all but their network and its inputs."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from pipeline.base.device import choose_device, predicting
from pipeline.classify.base import Classifier, ClassifierSettings
from pipeline.classify.losses import label_loss
from pipeline.text.documents import Documents
from pipeline.training.batches import make_batches
from pipeline.training.model import FitContext
from pipeline.training.settings import TrainSettings
from pipeline.training.trainer import Objective, Trainer


class NetworkSettings(TrainSettings, ClassifierSettings):
    label_smoothing: float = Field(0.0, ge=0, lt=1)
    """The share of each target that is spread over all classes."""

    def reads_unlabelled(self) -> bool:
        return self.self_training


class NetworkInputs(Protocol):
    lengths: np.ndarray
    """[documents], in tokens."""

    def batch(self, documents: np.ndarray) -> Any:
        """Build the network's input for the documents at these positions."""


S = TypeVar("S", bound=NetworkSettings)


class NetworkClassifier(Classifier[S]):
    """A classifier that the shared trainer fits. A subclass implements `start`, `inputs`, `write` and `read`."""

    data_parallel = True
    network: nn.Module
    """From a batch of `inputs` to [documents, labels]."""

    @abstractmethod
    def start(self, train: Documents, context: FitContext) -> None:
        """Set `network` to an untrained one, and prepare whatever `inputs` needs. `labels` is set by now.

        Args:
            train: The training documents, from which a vocabulary may be built.
            context: Its `features` is the folder of the word vectors, if the entry names any.
        """

    @abstractmethod
    def inputs(self, documents: Documents) -> NetworkInputs:
        """Encode documents once, so that the network's batches can be taken from them by position."""

    def batch_loss(self, batch: Any, of_logits: Callable[[Tensor], Tensor]) -> Tensor:
        """Compute the loss of one training step. Override it to add a penalty.

        Args:
            batch: One batch of `inputs`.
            of_logits: Takes that batch's logits, [documents, labels], to their mean cross-entropy.
        """
        return of_logits(self.network(batch))

    def trainer(self, train: Documents, validation: Documents, context: FitContext) -> Trainer:
        """Build the network, and the trainer that will fit it."""
        device = choose_device(self.settings.device)
        torch.manual_seed(self.settings.seed)
        targets = self.targets(train)
        weights = torch.from_numpy(self.class_weights(targets)).to(device)
        if soft := context.soft_targets:
            hard = self.membership(targets)
            targets = np.vstack([hard, soft.for_labels(self.labels)], dtype=np.float32)
            train = Documents.joined(train, soft.documents)
        self.start(train, context)
        inputs = self.inputs(train)
        held_out, held_out_targets = self.inputs(validation), self.targets(validation)

        def loss(documents: np.ndarray, step: int) -> tuple[Tensor, dict[str, float]]:
            of_logits = partial(
                label_loss,
                targets=torch.from_numpy(targets[documents]).to(device),
                class_weights=weights,
                smoothing=self.settings.label_smoothing,
                multilabel=self.criterion.multilabel,
            )
            return self.batch_loss(inputs.batch(documents), of_logits), {}

        def validate() -> dict[str, float]:
            logits = self._run(held_out)
            # Later epochs are overconfident, which calibration will undo. It must not count against them.
            calibrated_loss = self.criterion.calibrated_loss(logits, held_out_targets)
            return {**self.validation_metrics(logits, held_out_targets), "calibrated_loss": calibrated_loss}

        objective = Objective(inputs.lengths, loss, validate, validation_rows=len(validation))
        return Trainer(self.network, self.settings, objective, context)

    def learn(self, train: Documents, validation: Documents, context: FitContext) -> None:
        self.trainer(train, validation, context).fit()

    def logits(self, documents: Documents) -> np.ndarray:
        return self._run(self.inputs(documents))

    def _run(self, inputs: NetworkInputs) -> np.ndarray:
        logits = np.empty((len(inputs.lengths), len(self.labels)), np.float32)
        with predicting(self.network):
            for documents in make_batches(inputs.lengths, 512, self.settings.batch_tokens):
                logits[documents] = self.network(inputs.batch(documents)).cpu().numpy()
        return logits

    def restore(self, folder: Path) -> None:
        super().restore(folder)
        self.network.eval()

    def use_device(self, name: str) -> None:
        self.network.to(choose_device(name))
