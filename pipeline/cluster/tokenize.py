"""A tokenizer that runs on the cluster's workers."""

from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path

from pipeline.cluster.parcel import Parcel
from pipeline.cluster.pool import Pool
from pipeline.text.documents import Sentences
from pipeline.text.processor import TextProcessor

_TEXTS_PER_TASK = 256


def _tokenize(text: TextProcessor, texts: Sequence[str]) -> list[Sentences]:
    return text.tokenizer.tokenize(texts)


def spread_tokenizer(pool: Pool, folder: Path) -> Callable[[Sequence[str]], list[Sentences]]:
    """`folder` holds a saved `TextProcessor`."""
    parcel = Parcel(folder)

    def tokenize(texts: Sequence[str]) -> list[Sentences]:
        shares = (texts[i : i + _TEXTS_PER_TASK] for i in range(0, len(texts), _TEXTS_PER_TASK))
        return list(chain.from_iterable(pool.map(parcel, TextProcessor.load, _tokenize, shares)))

    return tokenize
