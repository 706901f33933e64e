"""A few numbers for each document: all that deduplicating and splitting keep in memory."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from pipeline.corpus.documents import Document
from pipeline.corpus.duplicates import CopyIndex
from pipeline.corpus.keys import IDENTITY
from pipeline.corpus.values import PARTS

ABSENT = -1
_PART_CODES = {part: code for code, part in enumerate((None, *PARTS), ABSENT)}
_FIELDS = np.dtype(
    [
        ("id", np.uint64),  # hashes of the id, the text and the title (0 for none)
        ("text", np.uint64),
        ("title", np.uint64),
        ("label", np.int32),  # positions in `labels` and `split_values`, or ABSENT
        ("split_value", np.int32),
        ("part", np.int8),
        ("characters", np.int32),
        ("words", np.int32),
        ("identity", IDENTITY),
    ]
)


def text_hash(text: str) -> int:
    """A 64-bit hash that is the same on every machine."""
    return xxh3_64_intdigest(text.encode())


class DocumentIndex:
    """The documents of a data set in their order, without their text."""

    def __init__(self, find_near_copies: bool) -> None:
        self.copies = CopyIndex(find_near_copies)
        self.labels: dict[str, int] = defaultdict(lambda: len(self.labels))
        self.split_values: dict[str, int] = defaultdict(lambda: len(self.split_values))
        self._rows = bytearray()

    def add(self, documents: list[Document]) -> None:
        """Append documents."""
        rows = [
            (
                text_hash(document.id),
                text_hash(document.text),
                text_hash(document.title) if document.title else 0,
                self.labels[document.label] if document.label else ABSENT,
                self.split_values[document.split_value] if document.split_value else ABSENT,
                _PART_CODES[document.part],
                len(document.text),
                len(document.text.split()),
                document.identity,
            )
            for document in documents
        ]
        self._rows += np.array(rows, _FIELDS).tobytes()
        labelled = [bool(document.label) for document in documents]
        self.copies.add([document.text for document in documents], labelled)

    @property
    def rows(self) -> NDArray[Any]:
        """[documents] records with the fields above."""
        return np.frombuffer(self._rows, _FIELDS)

    @property
    def label_hashes(self) -> NDArray[np.uint64]:
        """[documents] a hash of each label, or 0. Unlike its position, it is the same in any order of rows."""
        return np.array([*map(text_hash, self.labels), 0], np.uint64)[self.rows["label"]]
