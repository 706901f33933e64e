"""What the classifiers over word vectors share: all but their network."""

from abc import abstractmethod
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from pipeline.base.device import choose_device, predicting
from pipeline.base.files import read_json, write_json
from pipeline.classify.base import Classifier, ClassifierSettings
from pipeline.classify.inputs import Inputs
from pipeline.text.documents import Documents
from pipeline.training.batches import make_batches
from pipeline.training.model import FitContext
from pipeline.training.settings import TrainSettings
from pipeline.training.trainer import Objective, Trainer
from pipeline.training.weights import load_weights, save_weights
from pipeline.training.words import WordSettings, WordTable


class NeuralSettings(WordSettings, TrainSettings, ClassifierSettings):
    label_smoothing: float = Field(0.0, ge=0, lt=1)
    """The share of each target that is spread over all classes."""


S = TypeVar("S", bound=NeuralSettings)


class NeuralClassifier(Classifier[S]):
    """A new one writes `build`, whose network takes a `Batch` to [documents, labels]."""

    words: WordTable
    network: nn.Module
    max_length: int
    """The most tokens that are read as one sequence."""

    @abstractmethod
    def build(self) -> nn.Module:
        """`words`, `labels` and `max_length` are set."""

    @abstractmethod
    def choose_max_length(self, train: Documents) -> int: ...

    def inputs(self, documents: Documents) -> Inputs:
        return Inputs(documents.tokens, self.words, self.max_length)

    def trainer(self, train: Documents, validation: Documents, context: FitContext) -> Trainer:
        """Build the network, and the trainer that will fit it."""
        device = choose_device(self.settings.device)
        torch.manual_seed(self.settings.seed)
        self.words = WordTable.build(train.tokens, self.settings, context.features)
        self.max_length = self.choose_max_length(train)
        self.network = self.build()
        inputs, held_out = self.inputs(train), self.inputs(validation)
        targets, held_out_targets = self.targets(train), self.targets(validation)
        weights = self.class_weights(targets)[targets]

        def loss(documents: np.ndarray, step: int) -> tuple[Tensor, dict[str, float]]:
            losses = nn.functional.cross_entropy(
                self.network(inputs.batch(documents)),
                torch.from_numpy(targets[documents]).to(device),
                reduction="none",
                label_smoothing=self.settings.label_smoothing,
            )
            return (losses * torch.from_numpy(weights[documents]).to(device)).mean(), {}

        def validate() -> dict[str, float]:
            return self.validation_metrics(self._run(held_out), held_out_targets)

        return Trainer(self.network, self.settings, Objective(inputs.lengths, loss, validate), context)

    def learn(self, train: Documents, validation: Documents, context: FitContext) -> None:
        self.trainer(train, validation, context).fit()

    def logits(self, documents: Documents) -> np.ndarray:
        return self._run(self.inputs(documents))

    def _run(self, inputs: Inputs) -> np.ndarray:
        logits = np.empty((len(inputs.lengths), len(self.labels)), np.float32)
        with predicting(self.network):
            for documents in make_batches(inputs.lengths, 512, self.settings.batch_tokens):
                logits[documents] = self.network(inputs.batch(documents)).cpu().numpy()
        return logits

    def use_device(self, name: str) -> None:
        self.network.to(choose_device(name))

    def write(self, folder: Path) -> None:
        self.words.write(folder)
        write_json(folder / "network.json", {"max_length": self.max_length})
        save_weights(self.network, folder / "weights.safetensors")

    def read(self, folder: Path) -> None:
        self.words = WordTable.read(folder)
        self.max_length = read_json(folder / "network.json")["max_length"]
        self.network = self.build()
        load_weights(self.network, folder / "weights.safetensors")


class SequenceSettings(NeuralSettings):
    max_length: int | None = Field(None, ge=1)
    """Tokens past this are not read. By default enough for 99% of the training documents, up to 400."""


Q = TypeVar("Q", bound=SequenceSettings)


class SequenceClassifier(NeuralClassifier[Q]):
    """Reads a document as one sequence, without its sentences."""

    def choose_max_length(self, train: Documents) -> int:
        return self.settings.max_length or int(np.clip(np.quantile(train.tokens.lengths, 0.99) + 4, 16, 400))
