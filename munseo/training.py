"""Training a classifier without a workspace, with whatever `munseo init` would put upstream of it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.base.console import log
from pipeline.base.errors import MunseoError, suggest
from pipeline.base.locate import Locator
from pipeline.models import MODELS, model_class
from pipeline.pretrained.cache import cached_in
from pipeline.pretrained.hub import SENTENCE_ENCODERS, is_in_reach
from pipeline.text.documents import Documents
from pipeline.text.processor import TextProcessor
from pipeline.text.tokenizers.table import make_tokenizer
from pipeline.training.folds import hold_out
from pipeline.training.model import FitContext
from pipeline.training.saving import Provenance, save_model


def train_folder(
    scratch: Path,
    kind: str,
    given: dict[str, Any],
    documents: Documents,
    text: TextProcessor,
    tokenizer: Any,
    multilabel: bool,
    cache: Path | None,
    text_columns: Sequence[str] = (),
) -> Path:
    """Train on cleaned documents, and return the model's folder, which lies in `scratch`."""
    classifiers = [name for name, each in MODELS.items() if each.target == "label"]
    if kind not in classifiers:
        raise MunseoError(f"There is no classifier '{kind}'.", suggest(kind, classifiers))
    model = model_class(kind)
    if kind == "best" and not given.get("encoder") and not is_in_reach(SENTENCE_ENCODERS[text.language]):
        log.warning(
            "The model hub is not in reach, so `best` is trained without a sentence encoder. To use one, "
            "fit again once the hub is in reach, or set `encoder` to a folder."
        )
        given = {**given, "encoder": "none"}
    settings = model.settings_class.parse(given, "settings")
    features = scratch / "features"
    if MODELS[kind].features == "teacher":
        features = train_folder(scratch, "best", {}, documents, text, tokenizer, multilabel, cache)
    if settings.reads_tokens(tokenizer is not None):
        name, made = make_tokenizer(tokenizer, text.language, "tokenizer")
        text = replace(text, tokenizer_name=name, tokenizer=made)
        documents = replace(documents, token_source=made.tokenize)
        documents = replace(documents, token_source=documents.tokens)  # tokenized once, not for each part
    has_label = np.array([label is not None for label in documents.labels], bool)
    train, validation = hold_out(documents.take(np.flatnonzero(has_label)))
    unlabelled = documents.take(np.flatnonzero(~has_label))
    if MODELS[kind].features in ("vectors", "graph"):
        _build_features(MODELS[kind].features, Documents.joined(train, unlabelled), text, features)
    context = FitContext(
        text.language,
        features if features.exists() else None,
        multilabel=multilabel,
        named_tokenizer=tokenizer is not None,
        unlabelled=lambda: unlabelled,
        cache=cache or scratch / "cache",
    )
    fitted = model(settings)
    fitted.fit(train, validation, context)
    (scratch / kind).mkdir()
    with cached_in(context.cache):
        save_model(
            scratch / kind, kind, fitted, text, train, validation, Provenance(text_columns=text_columns)
        )
    return scratch / kind


def _build_features(kind: str, documents: Documents, text: TextProcessor, folder: Path) -> None:
    folder.mkdir()
    if kind == "vectors":
        from pipeline.embeddings.word2vec import Word2Vec

        Word2Vec().build(documents.tokens, Locator(folder, folder), folder, lambda row: None).save(folder)
        return
    from pipeline.graph.build import make_graph
    from pipeline.graph.settings import GraphSettings

    labelled = np.array([label is not None for label in documents.labels])
    graph = make_graph(documents.tokens, labelled, GraphSettings(), text.language)
    graph.save(folder, graph.statistics())
