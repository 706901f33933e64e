"""A packaged encoder, on ONNX Runtime's CPU provider and without torch."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from pipeline.base.compute import cores
from pipeline.base.errors import MunseoError
from pipeline.base.files import read_json
from pipeline.runtime.predictor import EXPORTED_NETWORK
from pipeline.runtime.scorer import Scorer
from pipeline.text.documents import Documents

TOKENIZER = "tokenizer.json"
READING = "reading.json"
"""How text is given to the tokenizer."""
_BATCH_PIECES = 1024


class OnnxEncoder:
    """A graph from word pieces and their mask, both [texts, pieces], to a row for each text."""

    def __init__(self, graph: Path) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = cores()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # others share these cores
        self._session = onnxruntime.InferenceSession(str(graph), options, ["CPUExecutionProvider"])
        self._reading = read_json(graph.with_name(READING))
        self._tokenizer = Tokenizer.from_file(str(graph.with_name(TOKENIZER)))
        self._tokenizer.encode_special_tokens = self._reading["split_special_tokens"]

    def encode(self, texts: list[str]) -> np.ndarray:
        """[texts, width] float32."""
        prompt, letters, padding = (self._reading[key] for key in ("prompt", "letters", "padding"))
        encodings = self._tokenizer.encode_batch_fast([prompt + text[:letters] for text in texts])
        pieces = [encoding.ids or [padding] for encoding in encodings]
        lengths = np.array([len(row) for row in pieces])
        order = np.argsort(-lengths, kind="stable")
        outputs = []
        for batch in _batches(order, lengths):
            mask = np.arange(lengths[batch[0]]) < lengths[batch, None]
            ids = np.full(mask.shape, padding, np.int64)
            ids[mask] = np.concatenate([pieces[row] for row in batch])
            outputs += self._session.run(None, {"ids": ids, "mask": mask.astype(np.int64)})
        return np.concatenate(outputs)[np.argsort(order)]

    def use_device(self, name: str) -> None:
        if name not in ("auto", "cpu"):
            raise MunseoError(
                f"This model runs on ONNX Runtime, on the CPU and not on '{name}'.",
                "Package it with --no-onnx.",
            )


def _batches(longest_first: np.ndarray, lengths: np.ndarray) -> Iterator[np.ndarray]:
    start = 0
    while start < len(longest_first):
        size = max(_BATCH_PIECES // lengths[longest_first[start]], 1)
        yield longest_first[start : start + size]
        start += size


def open_onnx_encoder(folder: Path) -> OnnxEncoder:
    """The encoder in a packaged `sentence` model's folder."""
    return OnnxEncoder(folder / "encoder.onnx")


class OnnxScorer(Scorer):
    """A packaged `transformer`, whose graph ends in its logits."""

    thread_safe = True
    reads_tokens = False

    def read(self, folder: Path) -> None:
        self._network = OnnxEncoder(folder / EXPORTED_NETWORK)

    def logits(self, documents: Documents) -> np.ndarray:
        return self._network.encode(list(documents.texts))

    def use_device(self, name: str) -> None:
        self._network.use_device(name)
