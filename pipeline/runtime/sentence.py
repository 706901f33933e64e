"""Scores `sentence` models: a pretrained sentence encoder, and a head."""

import math
import pkgutil
from pathlib import Path
from typing import Protocol

import numpy as np

from pipeline.base.arrays import unit
from pipeline.base.files import read_json
from pipeline.runtime.kernel_head import KernelHead, VectorScorer
from pipeline.text.documents import Documents, offsets

# Named, not imported: one needs torch, and the other ONNX Runtime.
_TORCH_ENCODER = "pipeline.pretrained.sentence:open_saved_encoder"
_ONNX_ENCODER = "pipeline.runtime.onnx_encoder:open_onnx_encoder"


class TextEncoder(Protocol):
    def encode(self, texts: list[str]) -> np.ndarray:
        """[texts, width] float32, with the encoder's own prompt, truncation and pooling."""

    def use_device(self, name: str) -> None: ...


def split_into_pieces(text: str, letters: int, most: int) -> list[str]:
    """Cut a text that is too long for the encoder into pieces of about equal length, at spaces where possible.

    Args:
        text: A cleaned text.
        letters: The maximum number of characters in a piece.
        most: The maximum number of pieces.

    Returns:
        The pieces, in order. A text that needs more gives its beginning and its last piece, since a verdict
        or a request often comes at the end.
    """
    if len(text) <= letters:
        return [text]
    if len(text) > letters * most:
        ending = [text[-letters:].split(" ", 1)[-1]] if most > 1 else []
        return split_into_pieces(text[: letters * max(most - 1, 1)], letters, most) + ending
    count = math.ceil(len(text) / letters)
    cuts = [0]
    for number in range(1, count):
        target = len(text) * number // count
        space = text.rfind(" ", max(target - letters // 10, cuts[-1] + 1), target + 1)
        cuts.append(space if space > 0 else target)
    return [text[a:b].strip() for a, b in zip(cuts, [*cuts[1:], len(text)], strict=True)]


class SentenceScorer(VectorScorer):
    encoder: TextEncoder
    piece_letters: int
    most_pieces: int
    _last: tuple[Documents, np.ndarray] | None = None

    def read(self, folder: Path) -> None:
        stored = read_json(folder / "sentence.json")
        self.piece_letters, self.most_pieces = stored["piece_letters"], stored["most_pieces"]
        self.head = KernelHead.load(folder)
        opener = _ONNX_ENCODER if (folder / "encoder.onnx").exists() else _TORCH_ENCODER
        self.encoder = pkgutil.resolve_name(opener)(folder)

    def embed(self, documents: Documents) -> np.ndarray:
        """Average each document's pieces, weighted by their lengths. The last call's result is cached."""
        last = self._last
        if last is None or last[0] is not documents:
            split = [
                split_into_pieces(text, self.piece_letters, self.most_pieces) for text in documents.texts
            ]
            pieces = [piece for document in split for piece in document]
            lengths = np.array([len(piece) + 1 for piece in pieces], np.float32)
            weighted = unit(self.encoder.encode(pieces)) * lengths[:, None]  # [pieces, width]
            starts = offsets([len(document) for document in split])[:-1]
            vectors = unit(np.add.reduceat(weighted, starts))  # [documents, width]
            last = self._last = documents, vectors
        return last[1]

    def sentence_vectors(self, documents: Documents) -> np.ndarray:
        return self.embed(documents)

    def use_device(self, name: str) -> None:
        self.encoder.use_device(name)
