"""The part of a linear model's margins that comes from Kiwi's pretrained vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from pipeline.embeddings.morphemes import Morphemes

if TYPE_CHECKING:  # predicting needs no safetensors
    from pipeline.embeddings.vectors import Vectors

_MAX_STEP = 127


@dataclass(frozen=True, eq=False)
class MorphemeWeights:
    """Each morpheme's weight for each class, as the product `table @ mixing`."""

    morphemes: Morphemes
    table: np.ndarray
    """[morphemes, factors] int8. The factors are the classes, or the vectors' dimensions if those are fewer."""
    mixing: np.ndarray
    """[factors, columns] float32."""

    @classmethod
    def fold(cls, vectors: "Vectors", weights: np.ndarray) -> Self:
        """Multiply the vectors by a linear model's `weights` for them, [width, columns]."""
        assert isinstance(vectors.subwords, Morphemes)
        table, columns = vectors.table.astype(np.float32), weights.shape[1]
        if columns <= vectors.width:
            table, weights = table @ weights, np.eye(columns, dtype=np.float32)
        step = np.maximum(np.abs(table).max(axis=0), 1e-12) / _MAX_STEP
        return cls(vectors.subwords, np.round(table / step).astype(np.int8), step[:, None] * weights)

    def margins(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, columns]"""
        return self.morphemes.pool(texts, self.table) @ self.mixing

    def arrays(self) -> dict[str, np.ndarray]:
        """Its part of weights.npz."""
        return {
            "morpheme_edges": self.morphemes.edges,
            "morpheme_rows": self.morphemes.rows,
            "morpheme_table": self.table,
            "morpheme_mixing": self.mixing,
        }

    @classmethod
    def among(cls, arrays: dict[str, np.ndarray]) -> Self | None:
        """From the arrays of weights.npz. None for a model without vectors."""
        if "morpheme_table" not in arrays:
            return None
        morphemes = Morphemes(arrays["morpheme_edges"], arrays["morpheme_rows"])
        return cls(morphemes, arrays["morpheme_table"], arrays["morpheme_mixing"])
