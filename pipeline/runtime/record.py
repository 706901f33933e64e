"""A model's training record: the rows of its data set, and its predictions for rows that it didn't train on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from pipeline.base.files import read_json, write_json


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Calibrated probabilities for labelled rows outside test, each from a model that did not train on it."""

    method: Literal["validation", "out-of-fold"]
    """`out-of-fold` covers the train and validation rows, and `validation` only the latter."""
    keys: list[str]
    truth: list[str]
    """Each row's label at the time, in the form of `Documents.labels`."""
    scores: np.ndarray
    """[rows, the model's labels] float32."""
    learning_curve: list[tuple[int, float]] = field(default_factory=list)
    """The out-of-fold score by the number of labelled rows trained on, where that is cheap to measure."""

    def scores_of(self, keys: Sequence[str]) -> np.ndarray:
        """The scores of some of its rows, [keys, labels]."""
        row = {key: i for i, key in enumerate(self.keys)}
        return self.scores[[row[key] for key in keys]]

    def save(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        facts = {name: getattr(self, name) for name in ("method", "keys", "truth", "learning_curve")}
        write_json(folder / "held_out.json", facts, indent=None)
        np.savez(folder / "held_out.npz", scores=self.scores)

    @classmethod
    def load(cls, folder: Path) -> "HeldOut":
        facts = read_json(folder / "held_out.json")
        facts["learning_curve"] = [tuple(point) for point in facts["learning_curve"]]
        with np.load(folder / "held_out.npz") as arrays:
            return cls(**facts, scores=arrays["scores"])


@dataclass(frozen=True)
class HeldOutAnswers:
    """The held-out rows that are a fair sample of the data, each with the model's answer."""

    keys: list[str]
    truth: list[str]
    """In the form of `Documents.labels`, like `predicted`."""
    predicted: list[str]
    confidence: list[float]

    def correct(self) -> np.ndarray:
        """Whether each answer is right, [rows] bool."""
        return np.array(self.truth, str) == np.array(self.predicted, str)

    def save(self, folder: Path) -> None:
        write_json(folder / "answers.json", vars(self), indent=None)

    @classmethod
    def load(cls, folder: Path) -> "HeldOutAnswers":
        return cls(**read_json(folder / "answers.json"))


@dataclass(frozen=True, eq=False)
class DataRows:
    """Every row of the data set that a model was made from, test and unlabelled rows too, without its text."""

    keys: list[str]
    hashes: np.ndarray
    """[rows] uint64, the `text_hashes` of the cleaned text."""
    labels: list[str | None]
    parts: list[str]
    """`train`, `validation` or `test`."""
    trained: np.ndarray
    """[rows] bool: whether the model's weights were fitted on the row's label or title."""

    def save(self, folder: Path) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        folder.mkdir(exist_ok=True)
        columns = {
            "key": pa.array(self.keys, pa.string()),
            "hash": self.hashes,
            "label": pa.array(self.labels, pa.string()),
            "part": pa.array(self.parts, pa.string()),
            "trained": self.trained,
        }
        pq.write_table(
            pa.table(columns), folder / "rows.parquet", compression="zstd", use_dictionary=["label", "part"]
        )

    @classmethod
    def load(cls, folder: Path) -> "DataRows":
        import pyarrow.parquet as pq

        with pq.ParquetFile(folder / "rows.parquet") as file:
            columns = file.read().to_pydict()
        hashes, trained = np.array(columns["hash"], np.uint64), np.array(columns["trained"], bool)
        return cls(columns["key"], hashes, columns["label"], columns["part"], trained)
