"""Word vectors as models use them, and their stored form: one safetensors file."""

import json
import os
import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np

from pipeline.base.errors import MunseoError
from pipeline.base.files import atomic_file, check_format

FORMAT = 1
FILE = "vectors.safetensors"

# Named, not imported, so that an edit to a scheme reruns only the stages whose vectors use it.
_SCHEMES = {
    "jamo": "pipeline.embeddings.ngrams:NgramIndex",
    "morphemes": "pipeline.embeddings.morphemes:Morphemes",
}
_STORED_TYPES = {"F16": "<f2", "F32": "<f4", "U8": "u1", "I32": "<i4", "U64": "<u8"}
_WORDS_AT_ONCE = 16_384


class Subwords(Protocol):
    """Builds any word's vector out of rows of the table."""

    scheme: ClassVar[str]

    def compose(self, words: Sequence[str], own_rows: np.ndarray, table: np.ndarray) -> np.ndarray:
        """[words, width] float32. `own_rows` is -1 for a word outside the vocabulary."""

    def stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The options and arrays that the class's constructor takes, by name."""


@dataclass(frozen=True, eq=False)
class Vectors:
    words: list[str]
    """The vocabulary, most frequent first."""
    table: np.ndarray
    """[rows, width], float16 or float32: a row per word, then the rows of `subwords`. Read it by `lookup`."""
    subwords: Subwords | None = None

    @property
    def width(self) -> int:
        return self.table.shape[1]

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    @cached_property
    def _is_lower_case(self) -> bool:
        return all(word == word.lower() for word in self.words)

    def rows(self, words: Sequence[str]) -> np.ndarray:
        """[n], where each word, or else its lower-cased form, is in the vocabulary; -1 if neither is."""
        row = self._rows.get
        return np.array([row(word, row(word.lower(), -1)) for word in words], np.int64)

    def lookup(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """[n, width] float32 vectors and [n] bool `found`. A word that has no vector gets zeros."""
        rows = self.rows(words)
        vectors = np.zeros((len(words), self.width), np.float32)
        if self.subwords is None:
            found = rows >= 0
            vectors[found] = self.table[rows[found]]
            return vectors, found
        spellings = [
            self.words[row] if row >= 0 else word.lower() if self._is_lower_case else word
            for word, row in zip(words, rows.tolist(), strict=True)
        ]
        for start in range(0, len(words), _WORDS_AT_ONCE):
            part = slice(start, start + _WORDS_AT_ONCE)
            vectors[part] = self.subwords.compose(spellings[part], rows[part], self.table)
        return vectors, np.asarray(vectors.any(axis=1))

    def save(self, folder: Path) -> None:
        """Write one file into `folder`, and leave the folder's other files alone."""
        from safetensors.numpy import save_file

        options, arrays = self.subwords.stored() if self.subwords else ({}, {})
        header = {"format": FORMAT, "scheme": self.subwords and self.subwords.scheme, "options": options}
        words = np.frombuffer(json.dumps(self.words, ensure_ascii=False).encode(), np.uint8)
        arrays = {**arrays, "words": words, "table": np.ascontiguousarray(self.table)}
        with atomic_file(folder / FILE) as draft:
            draft.touch()
            mode = draft.stat().st_mode
            save_file(arrays, draft, metadata={"munseo": json.dumps(header)})
            draft.chmod(mode)  # safetensors leaves the file readable by its owner alone

    @classmethod
    def load(cls, folder: Path) -> "Vectors":
        """Open saved vectors. The table is memory-mapped, so only the rows that are looked up are read."""
        from safetensors import SafetensorError, safe_open

        path = folder / FILE
        if not path.is_file():
            raise MunseoError(f"{folder} holds no word vectors.", "Run `dvc repro` to build them.")
        try:
            with safe_open(path, "numpy") as file:
                header = json.loads((file.metadata() or {})["munseo"])
            check_format(header.get("format"), FORMAT, str(path))
            arrays = _map_arrays(path)
            words, table = json.loads(arrays.pop("words").tobytes()), arrays.pop("table")
        except (SafetensorError, ValueError, KeyError) as error:
            raise MunseoError(f"{path} is damaged ({error}).", "Restore it, or build it again.") from None
        scheme = header["scheme"]
        if scheme is None:
            return cls(words, table)
        if scheme not in _SCHEMES:
            raise MunseoError(f"{path} uses the unknown subword scheme '{scheme}'.", "Upgrade Munseo.")
        return cls(words, table, pkgutil.resolve_name(_SCHEMES[scheme])(**header["options"], **arrays))


def _map_arrays(path: Path) -> dict[str, np.ndarray]:
    """The arrays of a safetensors file as views of it. The library's own reader would copy each whole."""
    # Windows can't delete a mapped file, and DVC must be able to replace a model that is being served.
    raw = np.fromfile(path, np.uint8) if os.name == "nt" else np.asarray(np.memmap(path, np.uint8, "r"))
    start = 8 + int.from_bytes(raw[:8].tobytes(), "little")
    return {
        name: raw[start:][slice(*at["data_offsets"])].view(_STORED_TYPES[at["dtype"]]).reshape(at["shape"])
        for name, at in json.loads(raw[8:start].tobytes()).items()
        if name != "__metadata__"
    }
