"""Kiwi's vectors, trained further on a data set's own text by skip-gram."""

import numpy as np
from scipy import sparse

from pipeline.base.arrays import unit
from pipeline.embeddings.base import Report
from pipeline.embeddings.morphemes import Morphemes
from pipeline.embeddings.sgd import Schedule, train
from pipeline.embeddings.stream import Stream
from pipeline.embeddings.vectors import Vectors

# The length of a pretrained vector when training goes on. Chosen on `ynat` headlines outside `ynat_500`.
_START_LENGTH = 3.0


def train_further(kiwi: Vectors, stream: Stream, schedule: Schedule, report: Report) -> Vectors:
    """Train the vectors of the stream's words, starting from Kiwi's.

    Returns:
        Unit vectors of all Kiwi's morphemes, and of the stream's other words, such as Hanja and Latin names.
        A morpheme that the stream lacks keeps Kiwi's vector.
    """
    pretrained, _ = kiwi.lookup(stream.words)
    start = _START_LENGTH * _at_width(pretrained, schedule.width)
    parts = sparse.eye_array(len(stream.words), format="csr")
    trained = train(stream, parts, schedule, report, start).astype(np.float32)

    words = list(dict.fromkeys([*kiwi.words, *stream.words]))
    table = np.zeros((len(words), schedule.width), np.float16)
    table[: len(kiwi.words)] = _at_width(kiwi.table, schedule.width)
    vectors = Vectors(words, table, Morphemes.of(words))
    # Skip-gram moves all its words one way, which would set them apart from the morphemes that it never saw.
    table[vectors.rows(stream.words)] = unit(trained - trained.mean(axis=0))
    return vectors


def _at_width(vectors: np.ndarray, width: int) -> np.ndarray:
    """Unit vectors of another width. Kiwi's are on their principal axes, so the first columns say the most."""
    resized = np.zeros((len(vectors), width), np.float32)
    resized[:, : vectors.shape[1]] = vectors[:, :width]
    return unit(resized)
