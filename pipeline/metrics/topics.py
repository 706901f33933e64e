"""Whether a batch of texts is about other things than the texts that a model learned from.

Each text is a unit vector of its character 2- and 3-grams. The statistic is the unbiased estimate of the squared
distance between the two sides' mean vectors (Chen and Qin 2010; the MMD with a linear kernel):

    distance = mean(x_i · x_j, i ≠ j) + mean(r_a · r_b, a ≠ b) - 2 mean(x) · mean(r)

It needs only the mean of the reference texts r, so a model stores none of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pipeline.metrics.repeats import without_copies, without_near_copies
from pipeline.text.characters import Characters

MIN_TEXTS = 20
_MAX_READ_TEXTS = 100_000
_MAX_TEXTS = 2000
_MAX_SPREAD_TEXTS = 200
_NGRAM_LENGTHS = (2, 3)
_BITS = 13
# With enough texts any shift is significant, so it must be large too. `benchmarks.drift` measures both sides.
_MIN_SHIFT = 0.1
_MIN_Z = 5.0


def _vectors(texts: Sequence[str]) -> np.ndarray:
    """[texts, buckets] float32 unit vectors that mark each text's n-grams."""
    characters = Characters.of(texts)
    owners = np.repeat(np.arange(len(texts)), np.diff(characters.starts))
    marked = np.zeros((len(texts), 1 << _BITS), bool)
    for length in _NGRAM_LENGTHS:
        marked[owners, characters.ngrams(length, _BITS)] = True
    marked[:, 0] = False
    norms = np.sqrt(np.maximum(np.count_nonzero(marked, axis=1), 1), dtype=np.float32)
    return marked / norms[:, None]


def _mean_pair_product(mean: np.ndarray, count: int) -> float:
    """The mean dot product of two different unit vectors, from the mean of all `count` of them."""
    return float(count * (mean @ mean) - 1) / (count - 1)


def _independent(texts: Sequence[str]) -> list[str]:
    """A seeded sample of the texts, without empty ones, copies and near-copies."""
    if len(texts) > _MAX_READ_TEXTS:
        texts = texts[:: len(texts) // _MAX_READ_TEXTS]
    positions = np.random.default_rng(0).permutation(without_copies(texts))[:_MAX_TEXTS]
    sample = [texts[position] for position in positions]
    return [sample[position] for position in without_near_copies(sample)]


@dataclass(frozen=True, eq=False)
class Topics:
    """The reference that batches are compared with."""

    mean: np.ndarray
    """[buckets]"""
    count: int
    spread: float
    """The standard deviation of the dot product of two centred reference vectors."""

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Topics | None":
        """Summarize cleaned texts. None if there are too few."""
        texts = _independent(texts)
        if len(texts) < MIN_TEXTS:
            return None
        vectors = _vectors(texts)
        mean = vectors.mean(0)
        centred = vectors[:_MAX_SPREAD_TEXTS] - mean
        products = (centred @ centred.T)[np.triu_indices(len(centred), 1)]
        return cls(mean, len(vectors), max(float(products.std()), 1e-6))

    def shift(self, texts: Sequence[str]) -> float:
        """The distance of distinct, cleaned texts from the reference, in units of `spread`. About 0 for its like."""
        mean = _vectors(texts).mean(0)
        within = _mean_pair_product(mean, len(texts)) + _mean_pair_product(self.mean, self.count)
        return (within - 2 * float(mean @ self.mean)) / self.spread

    def differ_from(self, texts: Sequence[str]) -> bool:
        """Whether the shift of these cleaned texts is both large and beyond chance."""
        texts = _independent(texts)
        if len(texts) < MIN_TEXTS:
            return False
        standard_error = 2**0.5 * (1 / len(texts) + 1 / self.count)
        return self.shift(texts) > max(_MIN_SHIFT, _MIN_Z * standard_error)

    def save(self, path: Path) -> None:
        np.savez_compressed(path, mean=self.mean.astype(np.float16), count=self.count, spread=self.spread)

    @classmethod
    def load(cls, path: Path) -> "Topics":
        with np.load(path) as arrays:
            return cls(arrays["mean"].astype(np.float32), int(arrays["count"]), float(arrays["spread"]))
