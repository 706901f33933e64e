"""BLSTM and BLSTM-Att (Zhou et al. 2016), and the encoder that the two-dimensional models share."""

from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

import torch
from pydantic import Field
from torch import Tensor, nn

from pipeline.classify.inputs import Batch
from pipeline.classify.neural import SequenceClassifier, SequenceSettings
from pipeline.nn.dropout import Dropout
from pipeline.nn.lstm import BiLSTM
from pipeline.nn.segments import Attention, Max, Segments
from pipeline.nn.words import WordTable
from pipeline.training.search import Span

PAPER: dict[str, Any] = {
    "width": 300,
    "min_count": 1,
    "standardize": False,
    "hidden": 300,
    "batch_size": 10,
    "optimizer": "adadelta",
    "learning_rate": 1.0,
    "l2": 1e-5,
    "embedding_dropout": 0.5,
    "lstm_dropout": 0.2,
    "dropout": 0.4,
    "average": False,
    "patience": 5,
}


class BLSTMSettings(SequenceSettings):
    SPACE: ClassVar[dict[str, Any]] = {
        **SequenceSettings.SPACE,
        "hidden": [100, 150, 300],
        "embedding_dropout": Span(0.1, 0.6),
        "dropout": Span(0.1, 0.6),
    }
    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {"paper": PAPER}

    hidden: int = Field(150, ge=1)
    """LSTM units in each direction."""
    embedding_dropout: float = Field(0.5, ge=0, lt=1)
    """Dropout on word vectors."""
    lstm_dropout: float = Field(0.2, ge=0, lt=1)
    """Dropout on the LSTM's states."""
    dropout: float = Field(0.4, ge=0, lt=1)
    """Dropout before the output layer."""
    adversarial: float = Field(0.0, ge=0)
    """Move each training document's word vectors this far, in the direction that raises its loss most. Try 2.5."""


class BLSTMNetwork(nn.Module):
    """The summed directions h_t = forward_t + backward_t, then a head from those states to the classes."""

    def __init__(self, words: WordTable, head: nn.Module, settings: BLSTMSettings) -> None:
        super().__init__()
        self.words = words
        self.lstm = BiLSTM(words.width, settings.hidden)
        self.head = head
        self.embedding_dropout = Dropout(settings.embedding_dropout)
        self.lstm_dropout = Dropout(settings.lstm_dropout)

    def forward(self, batch: Batch, perturbation: Tensor | None = None) -> Tensor:
        """`perturbation`, [tokens, width], is added to the word vectors."""
        vectors = self.words(batch.rows, batch.extra)
        vectors = self.embedding_dropout(vectors if perturbation is None else vectors + perturbation)
        documents = Segments(batch.sentence_lengths, vectors.device)
        onward, reverse = self.lstm(vectors, documents)  # each [tokens, hidden]
        return self.head(self.lstm_dropout(onward + reverse), documents)


class OverTime(nn.Module):
    """A head that pools the states over time, and classifies the result."""

    def __init__(self, pooling: type[nn.Module], classes: int, settings: BLSTMSettings) -> None:
        super().__init__()
        self.pooling = pooling(settings.hidden)
        self.dropout = Dropout(settings.dropout)
        self.output = nn.Linear(settings.hidden, classes)

    def forward(self, states: Tensor, documents: Segments) -> Tensor:
        """[tokens, hidden] to [documents, classes]."""
        return self.output(self.dropout(self.pooling(states, documents)))


S = TypeVar("S", bound=BLSTMSettings)


class BLSTMClassifier(SequenceClassifier[S]):
    """Its network is a `BLSTMNetwork`."""

    def batch_loss(self, batch: Batch, of_logits: Callable[[Tensor], Tensor]) -> Tensor:
        """Under `adversarial`, the loss at the perturbation ε·g / ‖g‖ of Miyato, Dai and Goodfellow (2017)."""
        if not self.settings.adversarial:
            return super().batch_loss(batch, of_logits)
        documents = Segments(batch.sentence_lengths, self.words.shift.device)
        zeros = torch.zeros(len(batch.rows), self.words.width, device=documents.device, requires_grad=True)
        (gradient,) = torch.autograd.grad(of_logits(self.network(batch, zeros)), zeros)
        squares = gradient.square().sum(1, keepdim=True)  # [tokens, 1]
        norms = documents.sum(squares).sqrt().clamp(min=1e-12)  # [documents, 1]
        perturbation = self.settings.adversarial * gradient / norms[documents.owner]  # [tokens, width]
        return of_logits(self.network(batch, perturbation))


class BLSTM(BLSTMClassifier[BLSTMSettings]):
    settings_class = BLSTMSettings
    pooling: ClassVar[type[nn.Module]] = Max

    def build(self) -> nn.Module:
        head = OverTime(self.pooling, len(self.labels), self.settings)
        return BLSTMNetwork(self.words, head, self.settings)


class BLSTMAttention(BLSTM):
    pooling = Attention
