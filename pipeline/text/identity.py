"""Hashes by which a text is known again, whatever its spacing, punctuation or case."""

import re
from collections.abc import Iterable

import numpy as np
import xxhash

_NOT_A_LETTER = re.compile(r"[\W_]+")


def text_hashes(texts: Iterable[str]) -> np.ndarray:
    """[texts] uint64. Models store these, so the function is part of their format."""
    keys = (_NOT_A_LETTER.sub("", text).casefold() or text for text in texts)
    return np.fromiter((xxhash.xxh3_64_intdigest(key.encode()) for key in keys), np.uint64)
