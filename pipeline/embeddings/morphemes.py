"""A text's vector from those of the morphemes in it, which are found by longest match. It needs NumPy alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from pipeline.base.arrays import unit
from pipeline.text.lexicon import Lexicon

MAX_CHARACTERS = 20_000  # that are read of one text
_CHARACTERS_AT_ONCE = 50_000
_HALF_WEIGHT_RANK = 1000  # a morpheme of this rank by frequency counts half as much as a rare one
_TYPICAL_COSINE = 0.05  # between two morphemes of one text


@dataclass(frozen=True, eq=False)
class Morphemes(Lexicon):
    """The trie of a vocabulary that is sorted by frequency, most frequent first."""

    scheme: ClassVar[str] = "morphemes"

    def pool(self, texts: Sequence[str], table: np.ndarray) -> np.ndarray:
        """Each text's weighted sum of its morphemes' rows of `table`, [texts, columns] float32.

        A morpheme's weight is rank / (rank + 1000), which is smooth inverse frequency under Zipf's law. The sum
        is divided by the length that it is expected to have for unit vectors, and not by its true length.
        That keeps it linear: `pool(texts, vectors) @ weights` is `pool(texts, vectors @ weights)`.
        """
        texts = [text[:MAX_CHARACTERS] for text in texts]
        batch_of_text = np.cumsum([len(text) + 1 for text in texts]) // _CHARACTERS_AT_ONCE
        firsts = np.flatnonzero(np.diff(batch_of_text, prepend=-1)).tolist()
        pooled = np.zeros((len(texts), table.shape[1]), np.float32)
        for batch in map(slice, firsts, [*firsts[1:], len(texts)]):
            matches = self.find(texts[batch])
            filled = np.flatnonzero(np.diff(matches.starts))
            starts = matches.starts[filled]
            ranks = (matches.rows + 1).astype(np.float32)
            weights = ranks / (ranks + _HALF_WEIGHT_RANK)
            squares = np.add.reduceat(weights**2, starts)
            pairs = np.add.reduceat(weights, starts) ** 2 - squares
            # A text of nothing but particles stays short.
            lengths = np.sqrt(np.maximum(squares + _TYPICAL_COSINE * pairs, 1))
            sums = np.add.reduceat(table.take(matches.rows, axis=0) * weights[:, None], starts)
            pooled[batch][filled] = sums / lengths[:, None]
        return pooled

    def compose(self, words: Sequence[str], own_rows: np.ndarray, table: np.ndarray) -> np.ndarray:
        """Unit vectors for words. One that is in the vocabulary is its own longest match."""
        return unit(self.pool(words, table))

    def stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return {}, {"edges": self.edges, "rows": self.rows}
