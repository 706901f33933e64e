"""Loads what a model learns from, and is judged on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from pipeline.base.errors import MunseoError
from pipeline.base.files import read_json
from pipeline.corpus.settings import DatasetSettings
from pipeline.text.documents import Documents
from pipeline.text.labels import is_multilabel
from pipeline.text.mapped import take_texts
from pipeline.text.parquet import PARTS, read_columns, read_documents, read_texts
from pipeline.text.processor import TextProcessor
from pipeline.text.tree import LabelTree
from pipeline.training.model import FitContext
from pipeline.workspace.layout import Workspace


@dataclass(frozen=True)
class Inputs:
    workspace: Workspace
    dataset: str
    target: str
    """`label` or `title`."""
    tokenized: bool
    """Whether the model reads the data set's tokens. They are stored only if some entry does."""
    features: Path | None = None

    @cached_property
    def text(self) -> TextProcessor:
        return TextProcessor.load(self.workspace.tokenized(self.dataset), self.tokenized)

    @property
    def cache(self) -> Path:
        """The folder for what is costly to compute again, such as sentence vectors."""
        return self.workspace.state / "cache"

    def part(self, *parts: str, may_be_empty: bool = False) -> Documents:
        """The documents of these parts that have the target."""
        documents = read_documents(self.workspace.documents(self.dataset), parts, self.target, self.tokenized)
        if not len(documents) and not may_be_empty:
            raise MunseoError(
                f"No {' or '.join(parts)} document of the data set '{self.dataset}' has a {self.target}.",
                f"Name its `{self.target}` column in params.yaml, or add documents. "
                "`munseo inspect` shows what a file has.",
            )
        return documents

    def unlabelled(self) -> Documents:
        """The documents outside test that have no label."""
        if not read_json(self.workspace.tokenized(self.dataset) / "columns.json").get("unlabelled", True):
            raise MunseoError(
                f"The unlabelled rows of '{self.dataset}' were set aside, since no entry reads them.",
                "Set `self_training: true` in the entry, and run again.",
            )
        path = self.workspace.documents(self.dataset)
        documents = read_documents(path, ["train", "validation"], None, self.tokenized)
        return documents.take([row for row, label in enumerate(documents.labels) if label is None])

    def texts_outside_test(self) -> list[str]:
        """Every text outside test, also of the unlabelled rows that were set aside."""
        path = self.workspace.prepared(self.dataset) / "documents.parquet"
        return pq.read_table(path, columns=["text"], filters=[("split", "!=", "test")])["text"].to_pylist()

    def other_rows(self) -> dict[str, Sequence]:
        """The key, text, label and part of the rows that the model doesn't learn from or validate on."""
        path = self.workspace.documents(self.dataset)
        columns = read_columns(path, PARTS, sorted({"label", "split", self.target}))
        pairs = zip(columns[self.target], columns["split"], strict=True)
        rows = np.flatnonzero([target is None or part == "test" for target, part in pairs])
        others = {name: take_texts(read_texts(path, PARTS, name), rows) for name in ("key", "text")}
        return others | {name: take_texts(columns[name], rows) for name in ("label", "split")}

    def text_columns(self) -> list[str]:
        """The source's columns that the model's text is joined from. A title model doesn't read the title."""
        stored = read_json(self.workspace.tokenized(self.dataset) / "columns.json")
        return [name for name in stored["text"] if self.target != "title" or name not in stored["title"]]

    def way_of_reading(self) -> dict[str, Any]:
        """How the source's table was read."""
        return read_json(self.workspace.tokenized(self.dataset) / "columns.json").get("way_of_reading", {})

    def reviewed(self) -> dict[str, Any]:
        """The rows that were `labelled` or `corrected` in `munseo review`. Empty if there are none."""
        path = self.workspace.tokenized(self.dataset) / "reviewed.json"
        return read_json(path) if path.exists() else {}

    def tree(self) -> LabelTree | None:
        """The tree of the data set's labels. None if they are flat."""
        return LabelTree.load(self.workspace.tokenized(self.dataset))

    def listed_classes(self) -> dict[str, str]:
        """The description of each of the data set's `classes`, by its label."""
        listed, tree = self._settings.listed_classes, self.tree()
        return tree.by_label(listed) if tree else listed

    @cached_property
    def _settings(self) -> DatasetSettings:
        entry = self.workspace.entry("datasets", self.dataset)
        entry.pop("tokenizer", None)
        return DatasetSettings.parse(entry, f"datasets.{self.dataset}")

    def context(self, train: Documents, validation: Documents) -> FitContext:
        """What the model may use beside these documents. It reports to nobody, and keeps no checkpoints."""
        has_several = is_multilabel([*train.labels, *validation.labels])
        return FitContext(
            self.text.language,
            self.features,
            base=self.workspace.home,
            multilabel=has_several or (not len(validation) and self._settings.multi_label),
            named_tokenizer=self.workspace.names_tokenizer(self.dataset),
            unlabelled=self.unlabelled,
            classes=self.listed_classes(),
            answers=sum(len(self.reviewed().get(kind, ())) for kind in ("labelled", "audited")),
            cache=self.cache,
        )
