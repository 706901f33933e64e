"""The vectors of a data set's texts, as its `best` entry makes them."""

from dataclasses import replace

import numpy as np

from pipeline.base.files import atomic_file, digest
from pipeline.classify.best.settings import BestSettings
from pipeline.classify.best.spread import text_vectors
from pipeline.review.dataset import PreparedRow
from pipeline.text.documents import Documents
from pipeline.text.normalize import Language
from pipeline.text.words import split_words
from pipeline.training.model import FitContext
from pipeline.workspace.code import package_fingerprint
from pipeline.workspace.entries import ModelWiring
from pipeline.workspace.layout import Workspace


def best_settings(workspace: Workspace, dataset: str) -> BestSettings:
    """The settings of the data set's first `best` entry, or the defaults if it has none."""
    for name, entry in (workspace.params.get("models") or {}).items():
        if (entry.get("model"), entry.get("dataset")) == ("best", dataset):
            _, rest = ModelWiring.divide(dict(entry), f"models.{name}")
            return BestSettings.parse(rest, f"models.{name}")
    return BestSettings()


def row_vectors(
    workspace: Workspace, dataset: str, rows: list[PreparedRow], language: Language, settings: BestSettings
) -> np.ndarray:
    """[rows, width]. The latest are kept, so that a restarted review has the same groups, and has them at once."""
    cache = workspace.state / "cache"
    path = cache / f"text-vectors-{dataset}.npz"
    texts = [row.text for row in rows]
    made_from = digest([texts, language, settings.model_dump(mode="json"), package_fingerprint()])
    if path.exists():
        with np.load(path) as kept:
            if str(kept["made_from"]) == made_from:
                return kept["vectors"].astype(np.float32)
    documents = replace(Documents.of(texts, split_words), keys=[row.key for row in rows])
    context = FitContext(language, base=workspace.home, cache=cache)
    vectors = text_vectors(documents, settings, context).astype(np.float16)
    with atomic_file(path) as draft, draft.open("wb") as file:
        np.savez(file, made_from=made_from, vectors=vectors)
    return vectors.astype(np.float32)
