"""What a trained TextGCN shows of itself: embeddings, each class's words, and a map of documents."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.base.files import atomic_file

FORMAT = 1
TOP_WORDS = 20


def write_embeddings(path: Path, columns: dict[str, Sequence[str | None]], vectors: np.ndarray) -> None:
    """A Parquet file of these text columns and `embedding`, from `vectors` [rows, width]."""
    table = {name: pa.array(values, pa.string()) for name, values in columns.items()}
    flat = pa.array(vectors.astype(np.float32).ravel())
    table["embedding"] = pa.FixedSizeListArray.from_arrays(flat, vectors.shape[1])
    with atomic_file(path) as draft:
        pq.write_table(pa.table(table, metadata={"munseo.format": str(FORMAT)}), draft)


def top_words(words: Sequence[str], labels: Sequence[str], votes: np.ndarray) -> dict[str, list[str]]:
    """Each class's words, by how far their vote [words, classes] for it leads their vote for any other."""
    ranked = np.sort(votes, axis=1)
    lead, favourite = ranked[:, -1] - ranked[:, -2], votes.argmax(1)
    order = np.argsort(-lead, kind="stable")
    order = order[lead[order] > 0]
    return {
        label: [words[i] for i in order[favourite[order] == k][:TOP_WORDS]] for k, label in enumerate(labels)
    }
