"""Hierarchical attention networks (Yang et al. 2016): HN-ATT, HN-AVE and HN-MAX."""

from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
from pydantic import Field
from torch import Tensor, nn

from pipeline.base.device import predicting
from pipeline.classify.inputs import Batch, EncodedDocuments
from pipeline.classify.neural import NeuralClassifier, NeuralSettings
from pipeline.nn.dropout import Dropout
from pipeline.nn.gru import BiGRU
from pipeline.nn.segments import Attention, Max, Mean, Segments
from pipeline.nn.words import WordTable
from pipeline.text.documents import Documents, offsets
from pipeline.text.explanation import Explanation
from pipeline.training.search import Span


class HANSettings(NeuralSettings):
    SPACE: ClassVar[dict[str, Any]] = {
        **NeuralSettings.SPACE,
        "hidden": [32, 50, 100],
        "embedding_dropout": Span(0.1, 0.6),
        "dropout": Span(0.1, 0.6),
    }
    GRID: ClassVar[dict[str, list[Any]]] = {"learning_rate": [0.001, 0.002, 0.005, 0.01, 0.05, 0.1]}
    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        "paper": {
            "width": 200,
            "min_count": 6,
            "standardize": False,
            "hidden": 50,
            "embedding_dropout": 0,
            "dropout": 0,
            "batch_size": 64,
            "optimizer": "sgd",
            "momentum": 0.9,
            "learning_rate": 0.05,
            "average": False,
        }
    }

    hidden: int = Field(50, ge=1)
    """GRU units in each direction, at both levels."""
    embedding_dropout: float = Field(0.3, ge=0, lt=1)
    """Dropout on word vectors. A word has one mask throughout a batch."""
    dropout: float = Field(0.3, ge=0, lt=1)
    """Dropout on sentence vectors and on the document vector."""
    max_sentences: int = Field(100, ge=1)
    """Sentences past this are not read."""
    max_sentence_length: int = Field(80, ge=1)
    """A longer sentence is read as several."""


class HANNetwork(nn.Module):
    def __init__(
        self, words: WordTable, classes: int, pooling: type[nn.Module], settings: HANSettings
    ) -> None:
        super().__init__()
        width = 2 * settings.hidden
        self.words = words
        self.word_encoder = BiGRU(words.width, settings.hidden)
        self.word_pooling = pooling(width)
        self.sentence_encoder = BiGRU(width, settings.hidden)
        self.sentence_pooling = pooling(width)
        self.embedding_dropout = Dropout(settings.embedding_dropout)
        self.dropout = Dropout(settings.dropout)
        self.output = nn.Linear(width, classes)

    def states(self, batch: Batch) -> tuple[tuple[Tensor, Segments], tuple[Tensor, Segments]]:
        """h_it [tokens, 2 × hidden] by sentence, and h_i [sentences, 2 × hidden] by document."""
        vectors, index = self.words.distinct(batch.rows, batch.extra)
        sentences = Segments(batch.sentence_lengths, vectors.device)
        documents = Segments(batch.sentence_counts, vectors.device)
        word_states = self.word_encoder(self.embedding_dropout(vectors), sentences, index)
        sentence_vectors = self.dropout(self.word_pooling(word_states, sentences))
        sentence_states = self.sentence_encoder(sentence_vectors, documents)
        return (word_states, sentences), (sentence_states, documents)

    def forward(self, batch: Batch) -> Tensor:
        """W_c v + b_c of equation 11, [documents, classes]."""
        _, (sentence_states, documents) = self.states(batch)
        document_vectors = self.sentence_pooling(sentence_states, documents)  # [documents, 2 × hidden]
        return self.output(self.dropout(document_vectors))


class HierarchicalNetwork(NeuralClassifier[HANSettings]):
    settings_class = HANSettings
    pooling: ClassVar[type[nn.Module]]
    network: HANNetwork

    def build(self) -> nn.Module:
        return HANNetwork(self.words, len(self.labels), self.pooling, self.settings)

    def choose_max_length(self, train: Documents) -> int:
        return self.settings.max_sentence_length

    def inputs(self, documents: Documents) -> EncodedDocuments:
        return EncodedDocuments(documents.tokens, self.words, self.max_length, self.settings.max_sentences)


class HANAverage(HierarchicalNetwork):
    pooling = Mean


class HANMax(HierarchicalNetwork):
    pooling = Max


class HAN(HierarchicalNetwork):
    pooling = Attention
    attends = True

    def explain(self, document: Documents) -> Explanation:
        """The attention weights α_it and α_i. Text past the model's limits comes last, with no weight."""
        batch = self.inputs(document).batch(np.array([0]))
        tokens = document.tokens.flat(0)
        scores = self.predict(document)[0]
        with predicting(self.network):
            word_level, sentence_level = self.network.states(batch)
            of_words = self.network.word_pooling.weights(*word_level).tolist()  # type: ignore[operator]
            of_sentences = self.network.sentence_pooling.weights(*sentence_level).tolist()  # type: ignore[operator]
        cuts = offsets(batch.sentence_lengths).tolist() if tokens else [0]
        sentences = [tokens[a:b] for a, b in pairwise(cuts)]
        weights = [of_words[a:b] for a, b in pairwise(cuts)]
        if unread := tokens[cuts[-1] :]:
            sentences.append(unread)
            weights.append([0.0] * len(unread))
            of_sentences.append(0.0)
        label, score = self.labels[scores.argmax()], float(scores.max())
        return Explanation(
            document.texts[0], label, score, "attention", sentences, weights, of_sentences[: len(sentences)]
        )
