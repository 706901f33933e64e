"""Hashes by which a text is known again, whatever its spacing, punctuation or case, and the folds that they give."""

import re
from collections.abc import Iterable

import numpy as np

STORED_FOLDS = 10

_NOT_A_LETTER = re.compile(r"[\W_]+")


def text_hashes(texts: Iterable[str]) -> np.ndarray:
    """[texts] uint64. Models store these, so the function is part of their format."""
    import xxhash  # here, since predicting hashes nothing, and a package does without it

    keys = (_NOT_A_LETTER.sub("", text).casefold() or text for text in texts)
    return np.fromiter((xxhash.xxh3_64_intdigest(key.encode()) for key in keys), np.uint64)


def fold_numbers(groups: np.ndarray, count: int = STORED_FOLDS) -> np.ndarray:
    """The fold of each group's hash. It depends on no other row, so it stays put as the data grows."""
    return (groups % np.uint64(count)).astype(np.int64)
