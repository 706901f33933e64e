"""Word vectors as gensim's objects."""

from pathlib import Path
from typing import Any

import numpy as np
from gensim.models import KeyedVectors

from pipeline.base.arrays import unit
from pipeline.embeddings.vectors import Vectors
from pipeline.text.normalize import normalize
from pipeline.workspace.layout import find_vectors


class SubwordKeyedVectors(KeyedVectors):
    """Builds the vector of a word outside the vocabulary from its parts, as gensim's FastText does."""

    def __init__(self, source: Vectors) -> None:
        super().__init__(source.width)
        self.source = source

    def __contains__(self, key: Any) -> bool:
        return self.has_index_for(key) or self._composed(key) is not None

    def get_vector(self, key: Any, norm: bool = False) -> np.ndarray:
        """The word's vector, of length 1 if `norm`. Raises `KeyError` if it has no known part."""
        if self.has_index_for(key) or (vector := self._composed(key)) is None:
            return super().get_vector(key, norm)
        return unit(vector) if norm else vector

    def _composed(self, key: Any) -> np.ndarray | None:
        if not isinstance(key, str):
            return None
        (vector,), (found,) = self.source.lookup([normalize(key)])
        return vector if found else None


def load_vectors(name: str | Path) -> KeyedVectors:
    """Open word vectors for gensim.

    Args:
        name: An entry of `embeddings` in the workspace that the current folder is in, or a folder of vectors.

    Returns:
        gensim's `KeyedVectors`. Those of `jamo`, `kiwi` and the other subword methods also know unseen words.
    """
    vectors = Vectors.load(find_vectors(str(name)))
    keyed = SubwordKeyedVectors(vectors) if vectors.subwords else KeyedVectors(vectors.width)
    keyed.add_vectors(vectors.words, vectors.lookup(vectors.words)[0])
    return keyed
