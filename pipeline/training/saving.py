"""Writing a trained model's folder."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.metrics.drift import Profile
from pipeline.metrics.topics import Topics
from pipeline.runtime.folder import TRAINING, Manifest
from pipeline.runtime.levels import Levels
from pipeline.runtime.precision import PrecisionCurve
from pipeline.runtime.record import DataRows, HeldOutAnswers
from pipeline.runtime.scorer import Scorer
from pipeline.text.documents import Documents
from pipeline.text.identity import text_hashes
from pipeline.text.processor import TextProcessor
from pipeline.text.tree import LabelTree
from pipeline.training.answers import judge_held_out
from pipeline.training.model import Model


def save_model(
    folder: Path,
    kind: str,
    model: Model,
    text: TextProcessor,
    train: Documents,
    validation: Documents,
    others: dict[str, list] | None = None,
    text_columns: Sequence[str] = (),
    reviewed: dict[str, Any] | None = None,
    teacher: Path | None = None,
    way_of_reading: dict[str, Any] | None = None,
    tree: LabelTree | None = None,
) -> None:
    """Fill an existing, empty folder.

    `others` has the `key`, `text`, `label` and `split` of the remaining rows, and `reviewed` is reviewed.json.
    `teacher` is the folder of the model that a student learned from, and `tree` is the data set's, if it has one.
    `text_columns` and `way_of_reading` go into the manifest.
    """
    model.save(folder)
    if not model.reads_tokens:
        text = text.without_tokenizer()
        train, validation = (
            replace(part, token_source=text.tokenizer.tokenize) for part in (train, validation)
        )
    text.save(folder / "text")
    known, unseen = (train, validation) if len(validation) else _halves(train, others or {}, text)
    Profile.of(known, unseen).save(folder / "profile.json")
    if topics := Topics.of(known.texts + unseen.texts):
        topics.save(folder / "topics.npz")
    _rows(train, validation, others or {}, model.refits).save(folder / TRAINING)
    if isinstance(model, Scorer) and (held_out := getattr(model, "held_out", None)):
        held_out.save(folder / TRAINING)
        judged = judge_held_out(model, held_out, train, validation, reviewed or {}, teacher)
        answers = judged.answers
        answers.save(folder / TRAINING)
        judged.novelty.save(folder / "novelty.npz")
        judged.curve.save(folder / "precision.json")
        if tree:
            Levels.of(tree, model.labels, held_out.scores_of(answers.keys), answers).save(folder)
    elif isinstance(model, Scorer) and not len(validation):
        _save_unmeasured(folder, model, tree)
    settings = model.settings.model_dump(mode="json")
    Manifest(kind, settings, list(text_columns), way_of_reading=way_of_reading or {}).seal(folder)


def _halves(train: Documents, others: dict[str, list], text: TextProcessor) -> tuple[Documents, Documents]:
    """Stand-ins for train and validation in the reference for drift, for a model that learned from unlabelled rows."""
    parts = zip(others.get("text", []), others.get("split", []), strict=True)
    texts = train.texts + [row_text for row_text, part in parts if part != "test"]
    tokenize = text.tokenizer.tokenize
    return Documents.of(texts[::2], tokenize), Documents.of(texts[1::2], tokenize)


def _save_unmeasured(folder: Path, model: Scorer, tree: LabelTree | None) -> None:
    """With no held-out rows the precision curve is empty, so every answer needs review."""
    PrecisionCurve(0, [], [], []).save(folder / "precision.json")
    if tree:
        no_answers = HeldOutAnswers([], [], [], [])
        Levels.of(tree, model.labels, np.empty((0, len(model.labels))), no_answers).save(folder)


def _rows(train: Documents, validation: Documents, others: dict[str, list], refits: bool) -> DataRows:
    keys = train.keys + validation.keys + others.get("key", [])
    trained = len(train) + (len(validation) if refits else 0)
    other_hashes = text_hashes(others.get("text", []))
    return DataRows(
        keys,
        np.concatenate([text_hashes(train.texts + validation.texts), other_hashes]),
        train.labels + validation.labels + others.get("label", []),
        ["train"] * len(train) + ["validation"] * len(validation) + others.get("split", []),
        np.arange(len(keys)) < trained,
        np.concatenate([train.groups, validation.groups, other_hashes]),
    )
