"""Where a document's tokens stand in its text."""

from itertools import chain

import numpy as np

from pipeline.text.align import align
from pipeline.text.documents import Sentences


def locate(text: str, tokens: list[str]) -> np.ndarray:
    """[tokens, 2]: the spans of a text's first tokens. The rest of a long text is not looked at."""
    reach = 4 * sum(map(len, tokens)) + 1000
    return np.array(align(text[:reach], tokens), np.int32).reshape(-1, 2)


def passage(text: str, sentences: Sentences, chosen: np.ndarray) -> str:
    """The tokens at these rising indices as the text spells them, with a space where some are left out."""
    if not len(chosen):
        return ""
    spans = locate(text, list(chain.from_iterable(sentences))[: chosen[-1] + 2])
    runs = np.split(chosen, np.flatnonzero(np.diff(chosen) > 1) + 1)
    return " ".join(text[spans[run[0], 0] : spans[run[-1], 1]] for run in runs)
