"""A network's word vectors: a trained table for common words, and pretrained vectors for the rest."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from pipeline.base.errors import MunseoError
from pipeline.base.files import read_json, write_json
from pipeline.base.settings import Settings
from pipeline.embeddings.vectors import Vectors
from pipeline.text.documents import Tokens

UNKNOWN = 0
_SPREAD = 0.4  # the standard deviation of GloVe's coordinates, which recurrent layers take well


class WordSettings(Settings):
    width: int | None = Field(None, ge=1)
    """The width of word vectors. By default that of `features`, or 200 without any."""
    min_count: int = Field(2, ge=1)
    """Rarer training words get no row of their own. Like unseen words, they take their pretrained vector, or UNK."""
    max_words: int = Field(100_000, ge=1)
    """The most words with a row of their own."""
    tune_vectors: bool = True
    """Go on training the word vectors. Always true without `features`."""
    standardize: bool = True
    """Centre pretrained vectors and bring them to one scale, whatever made them."""


@dataclass(frozen=True)
class Encoded:
    rows: np.ndarray
    """[words], of the tokens' distinct words. A row past the table's end is a row of `extra`."""
    extra: Tensor
    """[words outside the table that have a pretrained vector, width]"""


class WordTable(nn.Module):
    shift: Tensor
    scale: Tensor

    def __init__(self, words: list[str], width: int, vectors: Vectors | None) -> None:
        super().__init__()
        self.words, self.width, self.vectors = words, width, vectors
        self.index = {word: row for row, word in enumerate(words, UNKNOWN + 1)}
        self.table = nn.Embedding(len(words) + 1, width, sparse=True)
        nn.init.uniform_(self.table.weight, -0.1, 0.1)
        self.register_buffer("shift", torch.zeros(width))
        self.register_buffer("scale", torch.ones(()))

    @classmethod
    def build(cls, train: Tokens, settings: WordSettings, features: Path | None) -> "WordTable":
        vectors = Vectors.load(features) if features else None
        if vectors and settings.width not in (None, vectors.width):
            raise MunseoError(
                f"The model's `width` is {settings.width}, but its vectors are {vectors.width} wide.",
                "Set `width: null` to follow the vectors, or use vectors of that width.",
            )
        counts = train.counts()
        common = sorted(
            np.flatnonzero(counts >= settings.min_count), key=lambda i: (-counts[i], train.words[i])
        )
        words = [train.words[i] for i in common[: settings.max_words]]
        table = cls(words, vectors.width if vectors else settings.width or 200, vectors)
        if vectors:
            table._start_from(vectors, settings)
        return table

    @torch.no_grad()
    def _start_from(self, vectors: Vectors, settings: WordSettings) -> None:
        matrix, found = vectors.lookup(self.words)
        if self.words and not found.any():
            raise MunseoError(
                "The vectors have none of this data set's words.",
                "Use vectors of the same language and tokenizer, or `features: none`.",
            )
        known = torch.from_numpy(matrix[found])
        if settings.standardize and len(known) > 1:
            self.shift.copy_(known.mean(0))
            self.scale.copy_(_SPREAD / (known - self.shift).std().clamp(min=1e-8))
        self.table.weight[UNKNOWN + 1 :][torch.from_numpy(found)] = (known - self.shift) * self.scale
        self.table.weight.requires_grad_(settings.tune_vectors)

    def encode(self, tokens: Tokens) -> Encoded:
        """Find the row of each of `tokens.words`."""
        rows = np.array([self.index.get(word, UNKNOWN) for word in tokens.words], dtype=np.int32)
        extra = np.empty((0, self.width), np.float32)
        if self.vectors is not None:
            outside = np.flatnonzero(rows == UNKNOWN)
            matrix, found = self.vectors.lookup([tokens.words[i] for i in outside])
            extra = matrix[found]
            rows[outside[found]] = self.table.num_embeddings + np.arange(len(extra))
        return Encoded(rows, torch.from_numpy(extra))

    def distinct(self, rows: np.ndarray, extra: Tensor) -> tuple[Tensor, Tensor]:
        """The vectors of the distinct `rows`, [distinct, width], and each row's index among them."""
        device = self.shift.device
        used, inverse = np.unique(rows, return_inverse=True)
        inside = int(np.searchsorted(used, self.table.num_embeddings))
        vectors = self.table(torch.from_numpy(used[:inside]).to(device, torch.int64))
        if inside < len(used):
            outside = extra[torch.from_numpy(used[inside:] - self.table.num_embeddings)].to(device)
            vectors = torch.cat([vectors, (outside - self.shift) * self.scale])
        return vectors, torch.from_numpy(inverse).to(device)

    def forward(self, rows: np.ndarray, extra: Tensor) -> Tensor:
        """[tokens] rows to [tokens, width]."""
        vectors, inverse = self.distinct(rows, extra)
        return vectors.index_select(0, inverse)

    def write(self, folder: Path) -> None:
        """All but the weights, which are saved with the network's."""
        write_json(folder / "vocabulary.json", {"width": self.width, "words": self.words}, indent=None)
        if self.vectors is not None:
            (folder / "vectors").mkdir()
            self.vectors.save(folder / "vectors")

    @classmethod
    def read(cls, folder: Path) -> "WordTable":
        stored = read_json(folder / "vocabulary.json")
        vectors = Vectors.load(folder / "vectors") if (folder / "vectors").exists() else None
        return cls(stored["words"], stored["width"], vectors)
