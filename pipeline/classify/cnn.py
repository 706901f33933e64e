"""The word CNN (Kim 2014), a baseline in both the HAN and the BLSTM-2DCNN papers."""

from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from pipeline.classify.inputs import Batch
from pipeline.classify.neural import SequenceClassifier, SequenceSettings
from pipeline.nn.dropout import Dropout
from pipeline.nn.segments import Segments
from pipeline.nn.words import WordTable
from pipeline.training.search import Span


class CNNSettings(SequenceSettings):
    SPACE: ClassVar[dict[str, Any]] = {
        **SequenceSettings.SPACE,
        "windows": [[1, 2, 3], [2, 3, 4], [3, 4, 5]],
        "filters": [50, 100, 200],
        "embedding_dropout": Span(0.1, 0.6),
        "dropout": Span(0.1, 0.6),
    }
    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        "paper": {
            "width": 300,
            "min_count": 1,
            "standardize": False,
            "embedding_dropout": 0,
            "batch_size": 50,
            "optimizer": "adadelta",
            "learning_rate": 1.0,
            "average": False,
        }
    }

    windows: list[Annotated[int, Field(ge=1)]] = Field([3, 4, 5], min_length=1)
    """The filters' lengths, in tokens."""
    filters: int = Field(100, ge=1)
    """Filters of each length."""
    embedding_dropout: float = Field(0.3, ge=0, lt=1)
    """Dropout on word vectors."""
    dropout: float = Field(0.5, ge=0, lt=1)
    """Dropout before the output layer."""


class CNNNetwork(nn.Module):
    """c_i = relu(w · x_{i:i+h-1} + b), and its maximum over every window that holds at least one word."""

    def __init__(self, words: WordTable, classes: int, settings: CNNSettings) -> None:
        super().__init__()
        self.words = words
        self.convolutions = nn.ModuleList(
            nn.Conv1d(words.width, settings.filters, h, padding=h - 1) for h in settings.windows
        )
        self.embedding_dropout = Dropout(settings.embedding_dropout)
        self.dropout = Dropout(settings.dropout)
        self.output = nn.Linear(settings.filters * len(settings.windows), classes)

    def forward(self, batch: Batch) -> Tensor:
        vectors = self.embedding_dropout(self.words(batch.rows, batch.extra))  # [tokens, width]
        documents = Segments(batch.sentence_lengths, vectors.device)
        longest = int(documents.lengths.max())
        padded = documents.pad(vectors, longest).transpose(1, 2)  # [documents, width, longest]
        features = []
        for convolution in self.convolutions:
            maps = convolution(padded).relu()  # [documents, filters, longest + h - 1]
            window_counts = documents.lengths + maps.shape[2] - longest  # [documents], each length + h - 1
            has_word = np.arange(maps.shape[2]) < window_counts[:, None]  # [documents, windows]
            masked = maps * documents.tensor(has_word)[:, None]
            features.append(masked.max(2).values)  # [documents, filters]
        return self.output(self.dropout(torch.cat(features, 1)))


class CNN(SequenceClassifier[CNNSettings]):
    settings_class = CNNSettings

    def build(self) -> nn.Module:
        return CNNNetwork(self.words, len(self.labels), self.settings)
