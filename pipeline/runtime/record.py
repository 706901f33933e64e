"""A model's training record: the rows of its data set, and its predictions for rows that it didn't train on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from pipeline.base.errors import MunseoError
from pipeline.base.files import read_json, write_json
from pipeline.text.documents import Documents
from pipeline.text.identity import text_hashes

HeldOutMethod = Literal["validation", "out-of-fold"]


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Calibrated probabilities for labelled rows outside test, each from a model that never saw the row's group."""

    method: HeldOutMethod
    """`out-of-fold` covers the train and validation rows, and `validation` only the latter."""
    keys: list[str]
    truth: list[str]
    """Each row's label at the time, in the form of `Documents.labels`."""
    scores: np.ndarray
    """[rows, the model's labels] float32."""
    learning_curve: list[tuple[int, float]] = field(default_factory=list)
    """The out-of-fold score by the number of labelled rows trained on, where that is cheap to measure."""
    hashes: np.ndarray = field(kw_only=True)
    """[rows] uint64, the `text_hashes` of the texts that were predicted."""

    @classmethod
    def of(
        cls,
        method: HeldOutMethod,
        documents: Documents,
        scores: np.ndarray,
        learning_curve: Sequence[tuple[int, float]] = (),
    ) -> "HeldOut":
        """The record of these documents' held-out probabilities."""
        truth = [cell or "" for cell in documents.labels]
        hashes = text_hashes(documents.texts)
        return cls(
            method,
            list(documents.keys),
            truth,
            scores.astype(np.float32),
            list(learning_curve),
            hashes=hashes,
        )

    def find(self, documents: Documents) -> np.ndarray:
        """[documents] the row that predicted each document with the text that it has now, or -1 if none did."""
        row_of = {pair: row for row, pair in enumerate(zip(self.keys, self.hashes.tolist(), strict=True))}
        wanted = zip(documents.keys, text_hashes(documents.texts).tolist(), strict=True)
        return np.array([row_of.get(pair, -1) for pair in wanted], np.int64)

    def scores_for(self, documents: Documents) -> np.ndarray:
        """The documents' probabilities, [documents, labels]. It is an error if one was not held out as it is now."""
        return self._take(self.find(documents), documents.keys)

    def scores_of(self, keys: Sequence[str]) -> np.ndarray:
        """The probabilities of some of its own rows, [keys, labels]."""
        row_of = {key: row for row, key in enumerate(self.keys)}
        return self._take(np.array([row_of.get(key, -1) for key in keys], np.int64), keys)

    def _take(self, rows: np.ndarray, keys: Sequence[str]) -> np.ndarray:
        missing = np.flatnonzero(rows < 0)
        if len(missing):
            raise MunseoError(
                f"A model has no held-out prediction for {len(missing):,} rows as they are now "
                f"(first: {keys[missing[0]]}).",
                "It was trained on other data. Run `dvc repro` to train it again.",
            )
        return self.scores[rows]

    def save(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        facts = {name: getattr(self, name) for name in ("method", "keys", "truth", "learning_curve")}
        write_json(folder / "held_out.json", facts, indent=None)
        np.savez(folder / "held_out.npz", scores=self.scores, hashes=self.hashes)

    @classmethod
    def load(cls, folder: Path) -> "HeldOut":
        facts = read_json(folder / "held_out.json")
        facts["learning_curve"] = [tuple(point) for point in facts["learning_curve"]]
        with np.load(folder / "held_out.npz") as stored:
            arrays = dict(stored)
        if "hashes" not in arrays:  # model format 3 kept them only with its rows
            rows = DataRows.load(folder)
            hash_of = dict(zip(rows.keys, rows.hashes.tolist(), strict=True))
            arrays["hashes"] = np.array([hash_of[key] for key in facts["keys"]], np.uint64)
        return cls(**facts, **arrays)


@dataclass(frozen=True)
class HeldOutAnswers:
    """The held-out rows that are a fair sample of the data, each with the model's answer."""

    keys: list[str]
    truth: list[str]
    """In the form of `Documents.labels`, like `predicted`."""
    predicted: list[str]
    confidence: list[float]
    groups: list[int] | None = None
    """Each row's group, numbered from 0. None in a model that was stored without groups."""

    def correct(self) -> np.ndarray:
        """Whether each answer is right, [rows] bool."""
        return np.array(self.truth, str) == np.array(self.predicted, str)

    def group_numbers(self) -> np.ndarray:
        """[rows] `groups`, with each row in a group of its own if the model knew none."""
        return np.arange(len(self.keys)) if self.groups is None else np.array(self.groups, np.int64)

    def save(self, folder: Path) -> None:
        write_json(folder / "answers.json", vars(self), indent=None)

    @classmethod
    def load(cls, folder: Path) -> "HeldOutAnswers":
        return cls(**read_json(folder / "answers.json"))


@dataclass(frozen=True, eq=False)
class DataRows:
    """Every row of the data set that a model was made from, test and unlabelled rows too, without its text."""

    keys: Sequence[str]
    hashes: np.ndarray
    """[rows] uint64, the `text_hashes` of the cleaned text."""
    labels: list[str | None]
    parts: list[str]
    """`train`, `validation` or `test`."""
    trained: np.ndarray
    """[rows] bool: whether the model's weights were fitted on the row's label or title."""
    groups: np.ndarray | None = None
    """[rows] uint64, the groups that its folds kept together. None in a model that was stored without groups."""

    def group_ids(self) -> np.ndarray:
        """`groups`, or the texts' hashes for a model whose folds kept only copies together."""
        return self.hashes if self.groups is None else self.groups

    def save(self, folder: Path) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        folder.mkdir(exist_ok=True)
        columns = {
            "key": pa.array(iter(self.keys), pa.string(), size=len(self.keys)),
            "hash": self.hashes,
            "label": pa.array(self.labels, pa.string()),
            "part": pa.array(self.parts, pa.string()),
            "trained": self.trained,
            "group": self.group_ids(),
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
        groups = np.array(columns["group"], np.uint64) if "group" in columns else None
        return cls(columns["key"], hashes, columns["label"], columns["part"], trained, groups)
