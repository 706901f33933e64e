"""Hashed character n-grams of many texts at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.text.code_points import code_points
from pipeline.text.documents import offsets

MAX_CHARACTERS = 500
"""The rest of a longer text is not read."""
_MULTIPLIER = np.uint32(0x9E3779B1)


@dataclass(frozen=True, eq=False)
class Characters:
    """The code points of some lower-cased texts, end to end, each between two spaces."""

    codes: np.ndarray
    starts: np.ndarray
    """[texts + 1]"""

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Characters":
        cut = [text[:MAX_CHARACTERS].lower() for text in texts]
        codes = code_points(f" {'  '.join(cut)} ")
        return cls(codes, offsets(np.fromiter(map(len, cut), np.int64, len(cut)) + 2))

    def ngrams(self, length: int, bits: int) -> np.ndarray:
        """Hash the n-gram that begins at each place into 2**bits buckets; 0 where it would reach past its text.

        Models store these buckets, so the hash is part of their format.
        """
        hashes = self.codes * _MULTIPLIER
        for shift in range(1, length):
            hashes[:-shift] ^= self.codes[shift:]
            hashes *= _MULTIPLIER
        for back in range(1, length):
            hashes[np.maximum(self.starts[1:] - back, self.starts[:-1])] = 0
        return hashes >> (32 - bits)
