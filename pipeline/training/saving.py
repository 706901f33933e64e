"""Writing a trained model's folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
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
from pipeline.text.mapped import join_texts
from pipeline.text.processor import TextProcessor
from pipeline.text.tree import LabelTree
from pipeline.training.answers import judge_held_out
from pipeline.training.model import Model


@dataclass(frozen=True)
class Provenance:
    """What a model's folder records about its origin, beyond the documents that it learned from."""

    other_rows: Mapping[str, Sequence] = field(default_factory=dict)
    """The columns `key`, `text`, `label` and `split` of the data set's remaining rows."""
    text_columns: Sequence[str] = ()
    """The source's columns that the text was joined from."""
    way_of_reading: dict[str, Any] = field(default_factory=dict)
    """How the source's table was read: its separator, encoding and so on."""
    reviewed: dict[str, Any] = field(default_factory=dict)
    """The data set's reviewed.json."""
    tree: LabelTree | None = None
    """The data set's tree of labels, if it has one."""
    teacher: Path | None = None
    """The folder of the model that a student learned from."""


def save_model(
    folder: Path,
    kind: str,
    model: Model,
    text: TextProcessor,
    train: Documents,
    validation: Documents,
    provenance: Provenance | None = None,
) -> None:
    """Write a fitted model's folder, which `TrainedModel.load` opens.

    Args:
        folder: An existing, empty folder.
        kind: The model's name in `MODELS`, such as `linear`.
        model: The model, after `fit`.
        text: Cleans and tokenizes raw text as it was done for training.
        train: The training documents that `fit` was given.
        validation: Its validation documents.
        provenance: What else is known of the data set. By default nothing.
    """
    provenance = provenance or Provenance()
    others, tree = provenance.other_rows, provenance.tree
    model.save(folder)
    if not model.reads_tokens:
        text = text.without_tokenizer()
        train, validation = (
            replace(part, token_source=text.tokenizer.tokenize) for part in (train, validation)
        )
    text.save(folder / "text")

    known, unseen = (train, validation) if len(validation) else _halves(train, others, text)
    Profile.of(known, unseen).save(folder / "profile.json")
    if topics := Topics.of(join_texts(known.texts, unseen.texts)):
        topics.save(folder / "topics.npz")

    _rows(train, validation, others, model.refits).save(folder / TRAINING)
    if isinstance(model, Scorer) and (held_out := getattr(model, "held_out", None)):
        held_out.save(folder / TRAINING)
        judged = judge_held_out(model, held_out, train, validation, provenance.reviewed, provenance.teacher)
        answers = judged.answers
        answers.save(folder / TRAINING)
        judged.novelty.save(folder / "novelty.npz")
        judged.curve.save(folder / "precision.json")
        if tree:
            Levels.of(tree, model.labels, held_out.scores_of(answers.keys), answers).save(folder)
    elif isinstance(model, Scorer) and not len(validation):
        _save_unmeasured(folder, model, tree)

    settings = model.settings.model_dump(mode="json")
    manifest = Manifest(
        kind, settings, list(provenance.text_columns), way_of_reading=provenance.way_of_reading
    )
    manifest.seal(folder)


def _halves(
    train: Documents, others: Mapping[str, Sequence], text: TextProcessor
) -> tuple[Documents, Documents]:
    """Stand-ins for train and validation in the reference for drift, for a model that learned from unlabelled rows."""
    parts = zip(others.get("text", []), others.get("split", []), strict=True)
    texts = [*train.texts, *(row_text for row_text, part in parts if part != "test")]
    tokenize = text.tokenizer.tokenize
    return Documents.of(texts[::2], tokenize), Documents.of(texts[1::2], tokenize)


def _save_unmeasured(folder: Path, model: Scorer, tree: LabelTree | None) -> None:
    """With no held-out rows the precision curve is empty, so every answer needs review."""
    PrecisionCurve(0, [], [], []).save(folder / "precision.json")
    if tree:
        no_answers = HeldOutAnswers([], [], [], [])
        Levels.of(tree, model.labels, np.empty((0, len(model.labels))), no_answers).save(folder)


def _rows(train: Documents, validation: Documents, others: Mapping[str, Sequence], refits: bool) -> DataRows:
    keys = join_texts(train.keys, validation.keys, others.get("key", []))
    trained = len(train) + (len(validation) if refits else 0)
    other_hashes = text_hashes(others.get("text", []))
    return DataRows(
        keys,
        np.concatenate([text_hashes(train.texts), text_hashes(validation.texts), other_hashes]),
        train.labels + validation.labels + list(others.get("label", [])),
        ["train"] * len(train) + ["validation"] * len(validation) + list(others.get("split", [])),
        np.arange(len(keys)) < trained,
        np.concatenate([train.groups, validation.groups, other_hashes]),
    )
