"""The groups of recent requests that a data set's labelled rows hardly cover."""

from pathlib import Path
from typing import Any

import numpy as np

from pipeline.base.files import read_json
from pipeline.corpus.settings import DatasetSettings
from pipeline.discover.groups import find_groups, typical_examples
from pipeline.review.dataset import Dataset, PreparedRow
from pipeline.review.label_queue import ngram_vectors
from pipeline.text.documents import Documents
from pipeline.text.normalize import Language
from pipeline.text.words import split_words
from pipeline.traffic.in_service import RECENT_TEXTS
from pipeline.workspace.layout import Workspace

_MAX_LABELLED = 2000
_MIN_REQUESTS = 50
_GROUP_SIZE = 20  # on average; in larger groups a new topic would hide among old ones
_MIN_TOPIC_TEXTS = 5
_MIN_REQUEST_SHARE = 2 / 3
_MAX_TOPICS = 10


def new_topics(
    workspace: Workspace, name: str, settings: DatasetSettings, folder: Path
) -> list[dict[str, Any]]:
    """Group the latest requests of the prepared data set in `folder` together with some labelled rows.

    Returns:
        The number of `texts`, the `keywords` and some `examples` of each new topic, the largest first.
    """
    dataset = Dataset.load(name, settings, folder)
    recent = (dataset.rows[key] for key in dataset.traffic.requested[:RECENT_TEXTS])
    requests = [row for row in recent if not row.label]
    labelled = [row for row in dataset.rows.values() if row.label and row.split != "test"]
    if len(requests) < _MIN_REQUESTS or not labelled:
        return []
    labelled = sorted(labelled, key=lambda row: row.key)[:_MAX_LABELLED]  # keys are hashes
    rows = sorted(requests + labelled, key=lambda row: row.key)
    texts, labels = [row.text for row in rows], [row.label for row in rows]
    language = read_json(folder / "card.json")["language"]
    vectors = _vectors(workspace, name, rows, language)

    topics: list[dict[str, Any]] = []
    for group in find_groups(texts, vectors, language, len(rows) // _GROUP_SIZE, labels):
        unlabelled = np.array([row for row in group.rows if not labels[row]])
        is_mostly_requests = len(unlabelled) > _MIN_REQUEST_SHARE * len(group.rows)
        if group.uncovered and is_mostly_requests and len(unlabelled) >= _MIN_TOPIC_TEXTS:
            examples = typical_examples(texts, unlabelled)
            topics.append({"texts": len(unlabelled), "keywords": group.keywords, "examples": examples})
    return sorted(topics, key=lambda topic: -topic["texts"])[:_MAX_TOPICS]


def _vectors(workspace: Workspace, dataset: str, rows: list[PreparedRow], language: Language) -> np.ndarray:
    """Those of the data set's `best` entry. Without one, n-grams, so that no encoder is fetched for this alone."""
    texts = [row.text for row in rows]
    entries = workspace.params["models"].values()
    if not any((entry["model"], entry["dataset"]) == ("best", dataset) for entry in entries):
        return ngram_vectors(texts)
    from pipeline.classify.best.spread import text_vectors
    from pipeline.review.vectors import best_settings
    from pipeline.training.model import FitContext

    context = FitContext(language, base=workspace.home, cache=workspace.state / "cache")
    return text_vectors(Documents.of(texts, split_words), best_settings(workspace, dataset), context)
