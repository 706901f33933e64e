"""The words nearest to a word."""

import numpy as np

from pipeline.base.arrays import unit
from pipeline.base.errors import MunseoError, suggest
from pipeline.embeddings.vectors import Vectors

_WORDS_AT_ONCE = 65_536


def nearest(vectors: Vectors, word: str, top: int) -> list[tuple[str, float]]:
    """Other words of the vocabulary with their cosines, greatest first."""
    (query,), (found,) = vectors.lookup([word])
    if not found:
        hint = suggest(word, vectors.words[:50_000])
        raise MunseoError(
            f"There is no vector for '{word}'.",
            hint if hint.endswith("?") else "Try another word. Only subword methods such as `jamo` know all.",
        )
    batches = []
    for start in range(0, len(vectors.words), _WORDS_AT_ONCE):
        rows, _ = vectors.lookup(vectors.words[start : start + _WORDS_AT_ONCE])
        batches.append(unit(rows) @ unit(query))
    cosines = np.concatenate(batches)
    order = np.argsort(-cosines, kind="stable")
    others = order[order != vectors.rows([word])[0]][:top]
    return [(vectors.words[row], float(cosines[row])) for row in others]
