"""Scores `mean-vectors` models: the mean of a text's skip-gram vectors, and a head."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from pipeline.base.arrays import unit
from pipeline.embeddings.morphemes import Morphemes
from pipeline.embeddings.vectors import Vectors
from pipeline.runtime.kernel_head import KernelHead, VectorScorer
from pipeline.runtime.linear import sum_runs
from pipeline.text.documents import Documents, Tokens

_LETTERS_READ = 10_000  # of one document
_DOCUMENTS_AT_ONCE = 512
_KIWI_WEIGHT = 0.7  # means of skip-gram vectors share most of their length, and differ by little
# Hanja stand alone: in headlines each is a word, such as 美 or 與.
_WORD = re.compile(r"[가-힣]+|[ㄱ-ㅣ]+|[a-z]+|\d+|[^\W\d_]")


def words(texts: Sequence[str]) -> Tokens:
    """Runs of Hangul, of Latin letters or of digits. A whole document is one context."""
    return Tokens.from_lists([_WORD.findall(text[:_LETTERS_READ].lower())] for text in texts)


def syllable_pairs(texts: Sequence[str]) -> Tokens:
    """`words`, with Korean ones as overlapping pairs of syllables, which stand in for morphemes without Java."""

    def pairs(word: str) -> list[str]:
        if len(word) > 2 and "가" <= word[0] <= "힣":
            return [word[i : i + 2] for i in range(len(word) - 1)]
        return [word]

    found = (_WORD.findall(text[:_LETTERS_READ].lower()) for text in texts)
    return Tokens.from_lists([[pair for word in document for pair in pairs(word)]] for document in found)


VIEWS: dict[str, Callable[[Sequence[str]], Tokens]] = {"pairs": syllable_pairs, "words": words}
"""Each way of cutting the text has vectors of its own. They err differently, so both together do better."""


class MeanVectorScorer(VectorScorer):
    thread_safe = True
    vectors: dict[str, Vectors]
    kiwi: Vectors | None = None
    """Kiwi's pretrained vectors, if the model reads them beside its own."""

    def read(self, folder: Path) -> None:
        self.vectors = {view: Vectors.load(folder / view) for view in VIEWS}
        self.kiwi = Vectors.load(folder / "kiwi") if (folder / "kiwi").exists() else None
        self.head = KernelHead.load(folder)

    def embed(self, documents: Documents) -> np.ndarray:
        batches = []
        for first in range(0, len(documents), _DOCUMENTS_AT_ONCE):
            texts = documents.texts[first : first + _DOCUMENTS_AT_ONCE]
            means = []
            for view, split in VIEWS.items():
                tokens = split(texts)
                table = self.vectors[view].lookup(tokens.words)[0]
                means.append(unit(sum_runs(table[tokens.ids], tokens.token_starts)))
            if self.kiwi:
                assert isinstance(self.kiwi.subwords, Morphemes)
                means.append(_KIWI_WEIGHT * unit(self.kiwi.subwords.pool(texts, self.kiwi.table)))
            batches.append(unit(np.hstack(means)))
        return np.concatenate(batches)
