"""K-fold cross-validation."""

from collections.abc import Iterator

import numpy as np

from pipeline.base.errors import MunseoError
from pipeline.text.documents import Documents
from pipeline.text.identity import text_hashes

_VALIDATION_EVERY = 10


def make_folds(documents: Documents, count: int) -> Iterator[tuple[Documents, Documents, Documents]]:
    """Train, validation and held-out documents for each fold. Classes are dealt evenly, and copies stay together.

    Each fold stops early on a validation part of its own, so its held-out documents choose nothing.
    """
    _, first, text = np.unique(text_hashes(documents.texts), return_index=True, return_inverse=True)
    if len(first) < 3 * count:
        raise MunseoError(f"{len(first)} distinct documents are too few for {count} folds.", "Lower `folds`.")
    order = np.argsort([documents.labels[row] or "" for row in first], kind="stable")
    for fold in range(count):
        held_out = order[fold::count]
        validation = np.delete(order, np.s_[fold::count])[::_VALIDATION_EVERY]
        in_validation, in_held_out = np.isin(text, validation), np.isin(text, held_out)
        yield (
            documents.take(np.flatnonzero(~in_validation & ~in_held_out)),
            documents.take(np.flatnonzero(in_validation)),
            documents.take(np.flatnonzero(in_held_out)),
        )
