"""Bodies and titles as arrays, and batches of them as tensors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from pipeline.nn.segments import Segments
from pipeline.nn.words import WordTable
from pipeline.text.documents import Tokens
from pipeline.titles.pointer.lexicon import Title, TitleVocabulary
from pipeline.titles.pointer.source import SelectedBody

PADDING = -1


def padded(arrays: Sequence[np.ndarray], device: torch.device) -> Tensor:
    """[arrays, longest] int64, with PADDING after each one's end."""
    lengths = np.array([len(array) for array in arrays])
    matrix = np.full((len(arrays), lengths.max()), PADDING, np.int64)
    matrix[np.arange(matrix.shape[1]) < lengths[:, None]] = np.concatenate(arrays)
    return torch.from_numpy(matrix).to(device)


@dataclass(frozen=True)
class BodyBatch:
    """Some bodies, as the encoder takes them."""

    segments: Segments
    rows: np.ndarray
    """[tokens], of the word table."""
    extra: Tensor
    features: Tensor
    """[tokens, features]"""
    ids: Tensor
    """[documents, S], of the lexicon."""


class TitleExamples:
    """Bodies and titles as ids. No body may be empty, and titles are needed only to train."""

    def __init__(
        self,
        sources: list[SelectedBody],
        table: WordTable,
        lexicon: TitleVocabulary,
        titles: Sequence[Title] = (),
        copying: bool = True,
    ) -> None:
        self.sources, self.titles = sources, titles
        tokens = Tokens.from_lists([source.words] for source in sources)
        encoded = table.encode(tokens)
        self.lengths, self.extra = tokens.lengths, encoded.extra
        self.rows = np.split(encoded.rows[tokens.ids], tokens.token_starts[1:-1])
        self.ids = [lexicon.source_ids(source) for source in sources]
        self.targets = [
            lexicon.title_ids(
                title.tokens, dict(zip(source.words, ids.tolist(), strict=True)) if copying else {}
            )
            for title, source, ids in zip(titles, sources, self.ids, strict=False)
        ]

    def batch(self, chosen: np.ndarray, device: torch.device) -> BodyBatch:
        """The bodies at these positions."""
        features = np.concatenate([self.sources[i].features for i in chosen])
        return BodyBatch(
            Segments(self.lengths[chosen], device),
            np.concatenate([self.rows[i] for i in chosen]),
            self.extra,
            torch.from_numpy(features).to(device, torch.int64),
            padded([self.ids[i] for i in chosen], device),
        )
