"""Find the texts of a batch that repeat one another. They are one piece of evidence, and would pass for a topic."""

import re
from collections.abc import Sequence

import numpy as np

from pipeline.text.characters import MAX_CHARACTERS, Characters

_NOT_LETTERS = re.compile(r"[\W\d_]+")
_NGRAM_LENGTH = 3
_BITS = 9
_MIN_SIMILARITY = 0.7


def without_copies(texts: Sequence[str]) -> list[int]:
    """The position of the first of each text that isn't empty."""
    first: dict[str, int] = {}
    for position, text in enumerate(texts):
        if text:
            first.setdefault(text, position)
    return list(first.values())


def without_near_copies(texts: Sequence[str]) -> list[int]:
    """`without_copies`, less the texts that are a shorter one with another number, greeting or spelling.

    It compares all pairs, so give it a few thousand texts at most.
    """
    letters = {position: _letters(texts[position]) for position in without_copies(texts)}
    if not letters:
        return []
    positions = sorted(letters, key=lambda position: (len(letters[position]), len(texts[position])))
    sketches = _sketches([letters[position] for position in positions])
    is_alike = sketches @ sketches.T >= _MIN_SIMILARITY  # [texts, texts]
    is_repeat = np.tril(is_alike, -1).any(axis=1)
    return sorted(np.array(positions)[~is_repeat].tolist())


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", text[:MAX_CHARACTERS]) or text


def _sketches(texts: Sequence[str]) -> np.ndarray:
    """[texts, buckets] unit vectors of the texts' n-grams, hashed with signs so that collisions cancel out."""
    characters = Characters.of(texts)
    owners = np.repeat(np.arange(len(texts)), np.diff(characters.starts))
    hashes = characters.ngrams(_NGRAM_LENGTH, _BITS + 1).astype(np.int64)
    signs = np.where(hashes & 1, 1, -1) * (hashes > 0)
    sums = np.bincount((owners << _BITS) + (hashes >> 1), signs, len(texts) << _BITS)
    sketches = sums.reshape(len(texts), -1).astype(np.float32)
    return sketches / np.maximum(np.linalg.norm(sketches, axis=1, keepdims=True), 1)
