"""What the classifiers over word vectors share: all but their network."""

from abc import abstractmethod
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np
from pydantic import Field
from torch import nn

from pipeline.base.files import read_json, write_json
from pipeline.classify.inputs import EncodedDocuments
from pipeline.classify.network import NetworkClassifier, NetworkSettings
from pipeline.nn.words import WordSettings, WordTable
from pipeline.text.documents import Documents
from pipeline.training.model import FitContext
from pipeline.training.search import Span
from pipeline.training.weights import load_weights, save_weights


class NeuralSettings(WordSettings, NetworkSettings):
    SPACE: ClassVar[dict[str, Any]] = {"learning_rate": Span(0.0005, 0.01), "label_smoothing": [0.0, 0.1]}
    GRID: ClassVar[dict[str, list[Any]]] = {"learning_rate": [0.0005, 0.001, 0.002, 0.005, 0.01]}


S = TypeVar("S", bound=NeuralSettings)


class NeuralClassifier(NetworkClassifier[S]):
    """A network over word vectors. A subclass implements `build` and `choose_max_length`."""

    words: WordTable
    max_length: int
    """The maximum number of tokens that are read as one sequence."""

    @abstractmethod
    def build(self) -> nn.Module:
        """Create the untrained network, for training and again for loading.

        `words`, `labels` and `max_length` are set by now.

        Returns:
            A module that takes a `Batch` to logits, [documents, labels].
        """

    @abstractmethod
    def choose_max_length(self, train: Documents) -> int:
        """Return the `max_length` that suits these training documents."""

    def inputs(self, documents: Documents) -> EncodedDocuments:
        return EncodedDocuments(documents.tokens, self.words, self.max_length)

    def start(self, train: Documents, context: FitContext) -> None:
        self.words = WordTable.build(train.tokens, self.settings, context.features)
        self.max_length = self.choose_max_length(train)
        self.network = self.build()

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
    """A network that reads a document as one sequence of tokens. A subclass implements only `build`.

    In its `Batch` each document is a single sentence, of at most `max_length` tokens.
    """

    def choose_max_length(self, train: Documents) -> int:
        if self.settings.max_length:
            return self.settings.max_length
        usual_length = np.quantile(train.tokens.lengths, 0.99)
        return int(np.clip(usual_length + 4, 16, 400))
