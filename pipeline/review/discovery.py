"""`munseo discover` in a workspace: from a data set's name to its groups."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from pipeline.base.errors import MunseoError
from pipeline.base.files import file_sha256, read_json
from pipeline.corpus.corrections import read_corrections
from pipeline.corpus.prepare import build
from pipeline.discover.groups import Group, find_groups
from pipeline.records import Discovery, GroupSummary
from pipeline.review.dataset import Dataset
from pipeline.review.start import dataset_settings
from pipeline.review.vectors import best_settings, row_vectors
from pipeline.text.labels import split_labels
from pipeline.workspace.layout import Workspace


@dataclass(frozen=True)
class FoundGroups:
    dataset: Dataset
    ids: dict[str, str]
    """Each row's id, by its key. Groups refer to the rows in the order of their keys."""
    groups: list[Group]

    @property
    def summaries(self) -> list[GroupSummary]:
        return [GroupSummary(**group.summary()) for group in self.groups]

    def table(self) -> Iterator[dict[str, Any]]:
        """A row for each document, in the source's order. Groups count from 1, as they are printed."""
        keys = sorted(self.ids)
        number_of = np.empty(len(keys), int)
        for number, group in enumerate(self.groups, 1):
            number_of[group.rows] = number
        numbers = dict(zip(keys, number_of.tolist(), strict=True))
        separator = self.dataset.settings.label_separator or ","
        for key, row in self.dataset.rows.items():
            label = {"label": separator.join(split_labels(row.label))} if self.dataset.class_sizes else {}
            keywords = ", ".join(self.groups[numbers[key] - 1].keywords)
            yield {
                "id": self.ids[key],
                "text": row.text,
                **label,
                "group": numbers[key],
                "keywords": keywords,
            }


def discover_dataset(workspace: Workspace, name: str, count: int | None) -> FoundGroups:
    """Group all of a data set's documents, and keep the groups for the next report.

    Args:
        workspace: Where the data set is. If `dvc repro` has not prepared it yet, it is read here.
        name: The data set's name.
        count: How many groups to make. None chooses.
    """
    if workspace.prepared(name).exists():
        return _discover(workspace, name, workspace.prepared(name), count)
    with workspace.scratch() as scratch:
        corrections = read_corrections(workspace.corrections(name))
        build(dataset_settings(workspace, name), workspace.locate, Path(scratch), corrections)
        return _discover(workspace, name, Path(scratch), count)


def _discover(workspace: Workspace, name: str, prepared: Path, count: int | None) -> FoundGroups:
    dataset = Dataset.load(name, dataset_settings(workspace, name), prepared)
    if count and count > len(dataset.rows):
        raise MunseoError(
            f"{len(dataset.rows):,} documents can't make {count:,} groups.",
            "Lower --groups, or leave it out.",
        )
    rows = [dataset.rows[key] for key in sorted(dataset.rows)]  # keys are hashes, so this order is random
    language = read_json(prepared / "card.json")["language"]
    settings = best_settings(workspace, name)
    vectors = row_vectors(workspace, name, rows, language, settings)
    texts, labels = [row.text for row in rows], [row.label for row in rows]
    groups = find_groups(texts, vectors, language, count, labels, settings.seed)

    documents = prepared / "documents.parquet"
    with pq.ParquetFile(documents) as file:
        columns = file.read(["key", "id"]).to_pydict()
    found = FoundGroups(dataset, dict(zip(columns["key"], columns["id"], strict=True)), groups)
    Discovery(documents=file_sha256(documents), groups=found.summaries).write(workspace.discovery(name))
    return found
