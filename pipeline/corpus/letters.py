"""The letters and words of many texts at once, in NumPy, for finding copies."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pipeline.text.code_points import code_points
from pipeline.text.documents import offsets

_SPACE, _END = ord(" "), ord("\n")
_BASE = 0x9E3779B97F4A7C15
"""Of the polynomial hash. It is odd, so it has an inverse modulo 2**64."""

Hashes = NDArray[np.uint64]


@dataclass(frozen=True, eq=False)
class Words:
    """Texts as runs of letters and digits in lower case. Positions count words, over all the texts."""

    text_starts: np.ndarray
    """[texts + 1] the position of each text's first word."""
    bytes_before: np.ndarray
    """[words + 1] the length in UTF-8 of all the words before a position."""
    bare_texts: list[str]
    """Each text's words, joined with nothing between them."""
    _sums: Hashes
    """[words + 1] Σ letter[i] · BASE^i over the letters before a position, counted from 1."""
    _unshift: Hashes
    """[words + 1] BASE^-i, where i is the number of the letter at a position."""

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        """Split texts at everything that is no letter or digit."""
        given = code_points("\n".join([*texts, ""]))
        spaced = np.where(_is_letter().take(given), given, np.uint32(_SPACE))
        spaced[np.cumsum([len(text) + 1 for text in texts], dtype=np.int64) - 1] = _END
        bare_texts = _decode(spaced[spaced != _SPACE]).lower().split("\n")[:-1]

        codes = code_points(_decode(spaced).lower())  # lower case can be longer
        inside = codes > _SPACE
        edges = np.flatnonzero(np.diff(inside, prepend=False))
        begins, ends = edges[::2], edges[1::2]
        text_starts = np.append(0, np.searchsorted(begins, np.flatnonzero(codes == _END)))

        letters = codes[inside]
        letters_before = offsets(ends - begins)  # [words + 1]
        widths = 1 + (letters > 0x7F).view(np.uint8) + (letters > 0x7FF) + (letters > 0xFFFF)
        sums = np.zeros(len(letters) + 1, np.uint64)
        np.cumsum(letters * _powers(_BASE, len(letters)), out=sums[1:])
        unshift = _powers(pow(_BASE, -1, 2**64), len(letters) + 1)
        return cls(
            text_starts,
            offsets(widths)[letters_before],
            bare_texts,
            sums[letters_before],
            unshift[letters_before],
        )

    def hashes(self, first: np.ndarray, end: np.ndarray) -> Hashes:
        """Hash the letters of each span of words. Equal letters give equal hashes, wherever the spaces were."""
        return (self._sums[end] - self._sums[first]) * self._unshift[first]


@cache
def _is_letter() -> np.ndarray:
    """By code point, as `str.isalnum` says."""
    return np.strings.isalnum(np.arange(0x110000, dtype="<u4").view("<U1"))


def _decode(codes: np.ndarray) -> str:
    return codes.tobytes().decode("utf-32-le")


def _powers(base: int, count: int) -> Hashes:
    """[count] base^1, base^2 and so on, modulo 2**64."""
    return np.cumprod(np.full(count, base, np.uint64), dtype=np.uint64)
