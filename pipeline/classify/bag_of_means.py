"""A linear model on the mean of a document's word vectors (Zhang et al. 2015)."""

from typing import Any, ClassVar

from pydantic import Field
from torch import Tensor, nn

from pipeline.classify.inputs import Batch
from pipeline.classify.neural import SequenceClassifier, SequenceSettings
from pipeline.nn.segments import Segments
from pipeline.nn.words import WordTable


class BagSettings(SequenceSettings):
    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        "paper": {"tune_vectors": False, "standardize": False, "average": False}
    }

    max_length: int | None = Field(10_000, ge=1)
    """Tokens past this are not read."""
    learning_rate: float = Field(0.005, gt=0)
    """The rate of the first epoch."""


class BagNetwork(nn.Module):
    def __init__(self, words: WordTable, classes: int) -> None:
        super().__init__()
        self.words = words
        self.output = nn.Linear(words.width, classes)

    def forward(self, batch: Batch) -> Tensor:
        # The layer is linear, so it may come before the mean, once per distinct word.
        vectors, index = self.words.distinct(batch.rows, batch.extra)  # [distinct words, width], [tokens]
        scores = self.output(vectors).float().index_select(0, index)  # [tokens, classes]
        documents = Segments(batch.sentence_lengths, vectors.device)
        return documents.mean(scores)  # [documents, classes]


class BagOfMeans(SequenceClassifier[BagSettings]):
    settings_class = BagSettings

    def build(self) -> nn.Module:
        return BagNetwork(self.words, len(self.labels))
