"""Add to a classifier's result what its held-out rows show: mistakes with their texts, and a better class list."""

from collections.abc import Collection
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from pipeline.report.class_list import Predictions, propose
from pipeline.report.mistakes import find_mistakes
from pipeline.report.scores import MIN_ROWS, Result, is_multilabel
from pipeline.runtime.decisions import StoredLabels
from pipeline.runtime.folder import TRAINING
from pipeline.runtime.record import HeldOut, HeldOutAnswers
from pipeline.text.identity import text_hashes


def add_mistakes(models: list[Result], documents: Path) -> None:
    """Give each classifier of a data set its `mistakes`, with their texts from the prepared `documents`.

    A champion may be older than those. A row whose text has changed since, or is gone, is no example.
    """
    found = [(model, find_mistakes(model["answers"])) for model in models if "answers" in model]
    today = _read_texts(documents, {mistake.key for _, mistakes in found for mistake in mistakes})
    for model, mistakes in found:
        texts = _unchanged(today, HeldOut.load(model["folder"] / TRAINING)) if "latest" in model else today
        model["mistakes"] = [replace(each, text=texts[each.key]) for each in mistakes if each.key in texts]


def _read_texts(documents: Path, keys: set[str]) -> dict[str, str]:
    texts: dict[str, str] = {}
    with pq.ParquetFile(documents) as file:
        for batch in file.iter_batches(4096, columns=["key", "text"]) if keys else ():
            for row, key in enumerate(batch["key"].to_pylist()):
                if key in keys:
                    texts[key] = batch["text"][row].as_py()
    return texts


def _unchanged(texts: dict[str, str], rows: HeldOut) -> dict[str, str]:
    known = dict(zip(rows.keys, rows.hashes.tolist(), strict=True))
    hashes = text_hashes(texts.values()).tolist()
    return {key: texts[key] for key, now in zip(texts, hashes, strict=True) if known.get(key) == now}


def add_class_list(model: Result, classes: Collection[str], has_levels: bool) -> None:
    """Give a single-label classifier with enough held-out rows its `class_list`: the fields of `Proposals`.

    Args:
        model: Any model's result.
        classes: The data set's classes today.
        has_levels: Whether those form a tree already.
    """
    if "answers" not in model or is_multilabel(model) or model["held_out"]["rows"] < MIN_ROWS:
        return
    predictions = read_predictions(model["model_folder"], model["answers"])
    proposals = propose(predictions, model["automation"]["precision"], classes, with_parents=not has_levels)
    if proposals.merges or proposals.parents:
        model["class_list"] = asdict(proposals)


def read_predictions(model_folder: Path, answers: HeldOutAnswers) -> Predictions:
    """The probabilities behind a single-label model's held-out answers."""
    classes = StoredLabels.load(model_folder).labels
    probabilities = HeldOut.load(model_folder / TRAINING).scores_of(answers.keys)
    index = {label: column for column, label in enumerate(classes)}
    truth = np.array([index.get(label, -1) for label in answers.truth])
    familiarity = np.array(answers.confidence) / probabilities.max(1)
    return Predictions(classes, truth, probabilities, familiarity, answers.group_numbers())
