"""A corpus as the trainers read it: a vocabulary, and its ids end to end in a memory-mapped file."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from pipeline.base.errors import MunseoError
from pipeline.text.documents import Tokens

BREAK = -1
"""The id that ends a sentence."""

_SENTENCES_AT_ONCE = 50_000
_NOISE_POWER = 0.75


@dataclass(frozen=True, eq=False)
class Stream:
    """A vocabulary, and the corpus as its ids with BREAK after each sentence."""

    words: list[str]
    """Most frequent first."""
    counts: np.ndarray
    """How often each word occurs, [words]."""
    ids: np.ndarray
    """The corpus, [tokens + sentences] int32, read-only. Words outside the vocabulary are gone."""

    @classmethod
    def write(cls, tokens: Tokens, min_count: int, scratch: Path, max_words: int | None = None) -> "Stream":
        """Choose the vocabulary, and write the corpus to a file in `scratch`."""
        counts = tokens.counts()
        commonest_first = np.argsort(-counts, kind="stable")
        kept = commonest_first[: np.count_nonzero(counts >= min_count)][:max_words]
        if len(kept) < 2:
            raise MunseoError(
                f"Fewer than two words occur {min_count} or more times in the {len(tokens.ids):,} training "
                "tokens, which is too few to learn vectors from.",
                "Add text, lower `min_count`, or import vectors with `method: file`.",
            )
        dropped = BREAK - 1
        renumbered = np.full(len(counts), dropped, np.int32)
        renumbered[kept] = np.arange(len(kept))
        path = scratch / "corpus.int32"
        starts = tokens.sentence_starts
        sentences = len(starts) - 1
        with path.open("wb") as file:
            for first, last in pairwise([*range(0, sentences, _SENTENCES_AT_ONCE), sentences]):
                ids = renumbered[tokens.ids[starts[first] : starts[last]]]
                ids = np.insert(ids, starts[first + 1 : last + 1] - starts[first], BREAK)
                ids[ids != dropped].tofile(file)
        words = [tokens.words[i] for i in kept.tolist()]
        return cls(words, counts[kept], np.asarray(np.memmap(path, np.int32, "r")))

    def keep_chances(self, subsample: float) -> np.ndarray:
        """The chance that subsampling keeps a token of each word, [words] float32.

        As in word2vec it is sqrt(t / f) + t / f, for the threshold t and the word's frequency f.
        """
        if not subsample:
            return np.ones(len(self.counts), np.float32)
        ratio = subsample * self.counts.sum() / self.counts
        return np.minimum(np.sqrt(ratio) + ratio, 1).astype(np.float32)

    def noise_table(self) -> np.ndarray:
        """Word ids, each in proportion to its count to the power 0.75, so that a uniform draw is a negative."""
        bounds = np.cumsum(self.counts**_NOISE_POWER)
        size = max(32 * len(self.words), 2**16)
        shares = np.diff(np.rint(bounds * (size / bounds[-1])).astype(np.int64), prepend=0)
        return np.repeat(np.arange(len(self.words), dtype=np.int32), shares)
