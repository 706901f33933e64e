"""Small random corpora with three topics, and their graphs on disk."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.base.locate import Locator
from pipeline.graph.build import build_graph
from pipeline.graph.settings import GraphSettings
from pipeline.text.parquet import SCHEMA

TOPICS = {
    "배송,지연": ["배송", "택배", "도착", "지연", "송장"],
    "환불": ["환불", "취소", "결제", "카드", "금액"],
    "_$size$": ["size", "small", "large", "fit", "tight"],
}
SHARED = [f"말{i}" for i in range(30)]


def rows(train=60, validation=15, test=15):
    random, made = np.random.default_rng(0), []
    for split, count in (("train", train), ("validation", validation), ("test", test)):
        for i in range(count):
            label = list(TOPICS)[i % 3]
            words = [*random.choice(TOPICS[label], 4), *random.choice(SHARED, 6), f"only-{split}"]
            made.append(row(random.permutation(words).tolist(), label, split))
    return made


def row(words, label, split):
    return {"text": " ".join(words), "label": label, "split": split, "sentences": [words] if words else []}


def write_graph(folder, made, **settings):
    """Writes folder/documents.parquet and folder/graph, and returns the statistics."""
    (folder / "graph").mkdir(parents=True)
    table = pa.Table.from_pylist(
        [{"id": f"d{i}", "key": f"k{i}", **one} for i, one in enumerate(made)], SCHEMA
    )
    pq.write_table(table, folder / "documents.parquet")
    given, locate = GraphSettings.parse(settings, "graphs.g"), Locator(folder, folder)
    return build_graph(folder / "documents.parquet", given, "ko", locate, folder / "graph")
