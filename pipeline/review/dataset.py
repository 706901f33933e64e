"""A prepared data set, as review sees it."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.parquet as pq

from pipeline.base.errors import MunseoError
from pipeline.corpus.reviewed import Reviewed
from pipeline.corpus.settings import DatasetSettings
from pipeline.corpus.typos import label_typos
from pipeline.text.documents import Documents
from pipeline.text.labels import split_labels
from pipeline.text.tree import LabelTree, join_path
from pipeline.text.words import split_words
from pipeline.traffic.rows import TrafficRows


class PreparedRow(NamedTuple):
    key: str
    text: str
    """Cleaned, so masked details stay masked."""
    label: str | None
    """In the form of `Documents.labels`, with the corrections that prepare has applied."""
    split: str
    group: int
    """As in `Documents.groups`."""
    context: str | None = None
    """As prepare stored it. `context_cells` reads it."""

    def context_cells(self) -> dict[str, str]:
        """The cells of the data set's `context` columns, which reviewers see and models don't."""
        return json.loads(self.context) if self.context else {}


@dataclass(frozen=True, eq=False)
class Dataset:
    """A data set's rows as `prepare` last wrote them, with the corrections that it applied."""

    name: str
    settings: DatasetSettings
    rows: dict[str, PreparedRow]
    """By key."""
    reviewed: Reviewed
    tree: LabelTree | None = None
    """None if the labels are flat."""
    traffic: TrafficRows = field(default_factory=TrafficRows)

    @classmethod
    def load(cls, name: str, settings: DatasetSettings, folder: Path) -> "Dataset":
        """Read the folder that prepare wrote."""
        path = folder / "documents.parquet"
        if not path.exists() or not set(PreparedRow._fields) <= set(pq.read_schema(path).names):
            raise MunseoError(
                f"The data set '{name}' is not prepared yet, or an earlier release prepared it.",
                "Run `dvc repro`, or wait for it to end.",
            )
        with pq.ParquetFile(path) as file:
            columns = file.read(columns=list(PreparedRow._fields)).to_pydict()
        rows = map(PreparedRow, *(columns[field] for field in PreparedRow._fields))
        return cls(
            name,
            settings,
            {row.key: row for row in rows},
            Reviewed.load(folder),
            LabelTree.load(folder),
            TrafficRows.load(folder),
        )

    @cached_property
    def class_sizes(self) -> Counter[str]:
        """The number of rows with each label."""
        return Counter(label for row in self.rows.values() for label in split_labels(row.label))

    @cached_property
    def is_on_first_day(self) -> bool:
        """Whether no row validates a classifier yet, since the source has no labels and audits are too few."""
        return not any(row.label and row.split == "validation" for row in self.rows.values())

    @cached_property
    def listed_classes(self) -> dict[str, str]:
        """The description of each of the data set's `classes`, by its label."""
        listed = self.settings.listed_classes
        return self.tree.by_label(listed) if self.tree else listed

    @cached_property
    def typos(self) -> dict[str, str]:
        """The class that each misspelt class name stands for. A name that a person chose is not misspelt."""
        chosen = {
            label for key in self.reviewed.source_labels for label in split_labels(self.rows[key].label)
        }
        chosen.update(self.listed_classes)
        return {wrong: right for wrong, right in label_typos(self.class_sizes).items() if wrong not in chosen}

    @cached_property
    def labelled_copies(self) -> dict[str, list[PreparedRow]]:
        """The labelled rows by their text without spaces."""
        copies = defaultdict(list)
        for row in self.rows.values():
            if row.label:
                copies[unspaced(row.text)].append(row)
        return dict(copies)

    def labelled(self, part: str) -> Documents:
        """The labelled rows of one part, for a model that reads raw text."""
        rows = [row for row in self.rows.values() if row.label and row.split == part]
        documents = Documents.of([row.text for row in rows], split_words, [row.label for row in rows])
        groups = np.array([row.group for row in rows], np.uint64)
        return replace(documents, keys=[row.key for row in rows], stored_groups=groups)

    def copies_of(self, row: PreparedRow) -> list[PreparedRow]:
        """The rows that one decision settles: this one, then the labelled rows with its text, test rows last."""
        others = [copy for copy in self.labelled_copies.get(unspaced(row.text), []) if copy.key != row.key]
        return [row, *sorted(others, key=lambda copy: copy.split == "test")]

    def source_label(self, row: PreparedRow) -> str | None:
        """The row's label before any correction."""
        return self.reviewed.source_labels.get(row.key, row.label)

    def full_name(self, label: str) -> str:
        """The name to show for a class: on a tree its joined path, and otherwise the label itself."""
        return join_path(self.tree.path(label)) if self.tree else label

    @cached_property
    def new_names(self) -> dict[str, str | None]:
        """Today's label for each name that `rename` has changed, and on a tree for each joined path."""
        aliases = self.tree.aliases if self.tree else {}
        return {old: aliases.get(new or "", new) for old, new in self.settings.rename.items()} | aliases

    def is_settled(self, row: PreparedRow) -> bool:
        """Whether prepare has applied a reviewer's decision to the row. Feedback settles nothing."""
        return row.key in self.reviewed.source_labels and row.key not in self._from_feedback

    @cached_property
    def _from_feedback(self) -> set[str]:
        return set(self.traffic.from_feedback)


def unspaced(text: str) -> str:
    """Remove all whitespace, so that texts that differ only in their spacing compare equal."""
    return "".join(text.split())
