"""Columns in memory-mapped temporary files, so that a data set need not fit in memory.

The system reads a part of such a file when it is used, and drops it again when memory is short.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from operator import eq
from tempfile import TemporaryFile
from typing import overload

import numpy as np
from numpy.typing import DTypeLike

_TEXTS_AT_ONCE = 4096


def mapped_array(blocks: Iterable[np.ndarray], dtype: DTypeLike) -> np.ndarray:
    """The blocks end to end, as one read-only array. Its file goes when the array does."""
    with TemporaryFile() as file:
        for block in blocks:
            file.write(np.ascontiguousarray(block, dtype).data)
        file.flush()
        return np.asarray(np.memmap(file, dtype, "r")) if file.tell() else np.empty(0, dtype)


@dataclass(frozen=True, eq=False)
class MappedTexts(Sequence[str]):
    """Strings as spans of one mapped file of UTF-8. Each takes 16 bytes of memory, however long it is."""

    utf8: np.ndarray
    """[bytes] uint8."""
    starts: np.ndarray
    """[texts], indices into `utf8`, like `ends`."""
    ends: np.ndarray

    @classmethod
    def of(cls, texts: Iterable[str]) -> "MappedTexts":
        """Write the texts to a new file, a few at a time."""

        def blocks(waiting: Iterator[str]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
            while encoded := [text.encode() for text in islice(waiting, _TEXTS_AT_ONCE)]:
                yield np.frombuffer(b"".join(encoded), np.uint8), np.fromiter(map(len, encoded), np.int64)

        return cls.of_encoded(blocks(iter(texts)))

    @classmethod
    def of_encoded(cls, blocks: Iterable[tuple[np.ndarray, np.ndarray]]) -> "MappedTexts":
        """Write blocks of texts to a new file. A block is its texts' UTF-8 end to end, and their lengths in bytes."""
        lengths = [np.zeros(1, np.int64)]

        def utf8_blocks() -> Iterator[np.ndarray]:
            for block_utf8, block_lengths in blocks:
                lengths.append(block_lengths)
                yield block_utf8

        utf8 = mapped_array(utf8_blocks(), np.uint8)
        bounds = np.cumsum(np.concatenate(lengths))
        return cls(utf8, bounds[:-1], bounds[1:])

    def __len__(self) -> int:
        return len(self.starts)

    @overload
    def __getitem__(self, position: int) -> str: ...
    @overload
    def __getitem__(self, position: slice) -> list[str]: ...
    def __getitem__(self, position: int | slice) -> str | list[str]:
        """One text, or for a slice a list of texts."""
        view = self.utf8.data
        if isinstance(position, slice):
            spans = zip(self.starts[position].tolist(), self.ends[position].tolist(), strict=True)
            return [str(view[start:end], "utf-8") for start, end in spans]
        return str(view[self.starts[position] : self.ends[position]], "utf-8")

    def __eq__(self, other: object) -> bool:
        """Like a list, it equals any sequence of the same texts."""
        return isinstance(other, Sequence) and len(self) == len(other) and all(map(eq, self, other))

    def __iter__(self) -> Iterator[str]:
        blocks = (self[first : first + _TEXTS_AT_ONCE] for first in range(0, len(self), _TEXTS_AT_ONCE))
        return chain.from_iterable(blocks)


def take_texts(texts: Sequence[str], rows: np.ndarray) -> Sequence[str]:
    """The texts at these positions. Mapped ones stay in their file."""
    if isinstance(texts, MappedTexts):
        return MappedTexts(texts.utf8, texts.starts[rows], texts.ends[rows])
    return [texts[row] for row in rows.tolist()]


def join_texts(*parts: Sequence[str]) -> Sequence[str]:
    """The parts end to end. The result is mapped if any of them is."""
    if any(isinstance(part, MappedTexts) for part in parts):
        return MappedTexts.of(chain(*parts))
    return list(chain(*parts))
