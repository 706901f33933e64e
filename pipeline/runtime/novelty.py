"""How familiar a text is to a classifier. Its probabilities can't tell: they sum to 1 for nonsense too."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from pipeline.text.characters import MAX_CHARACTERS, Characters
from pipeline.text.documents import Documents
from pipeline.text.identity import fold_numbers
from pipeline.text.labels import indicators

_MAX_COUNTED_CHARACTERS = 1_000_000
_TEXTS_AT_ONCE = 2048
_NGRAM_LENGTHS = (3, 4)
_MAX_NGRAMS = 20_000
_BITS = 23
_UNUSUAL = 0.05  # the share of the labelled texts whose confidence each measure may lower
_USUAL_SHARES = (0.1, 0.7)  # without the upper bound, a model of form characters would doubt every paraphrase


@dataclass(frozen=True, eq=False)
class KnownNgrams:
    """The commonest character n-grams of the labelled texts. Nonsense and other languages have few of them."""

    length: int
    buckets: np.ndarray
    """Ascending, and without 0."""

    @cached_property
    def _bits(self) -> np.ndarray:
        """A bit for each bucket, so that the table stays in the processor's cache."""
        table = np.zeros(1 << _BITS, bool)
        table[self.buckets] = True
        return np.packbits(table, bitorder="little")

    def shares(self, texts: Sequence[str]) -> np.ndarray:
        """The share of each text's n-grams that are known, [texts]."""
        return self._shares(Characters.of(texts))

    def _shares(self, characters: Characters) -> np.ndarray:
        buckets = characters.ngrams(self.length, _BITS)
        bit_positions = buckets.astype(np.uint8) & 7
        known = (self._bits.take(buckets >> 3) >> bit_positions) & 1  # [characters]
        counts = np.add.reduceat(known, characters.starts[:-1], dtype=np.int32)  # [texts]
        counts[counts == 1] = 0  # one may be chance
        ngram_counts = np.diff(characters.starts) - self.length + 1
        return counts / np.maximum(ngram_counts, 1)

    @classmethod
    def fit(cls, texts: Sequence[str], groups: np.ndarray) -> tuple["KnownNgrams", np.ndarray]:
        """Collect the commonest n-grams, of the length that best tells the texts from their shuffled characters.

        Args:
            texts: The labelled texts.
            groups: Each text's group, [texts].

        Returns:
            The n-grams, and each text's share of known ones as if its group had been left out, [texts].
        """
        total_characters = sum(min(len(text), MAX_CHARACTERS) for text in texts)
        step = 1 + total_characters // _MAX_COUNTED_CHARACTERS
        characters = Characters.of(texts[::step])
        shuffled = Characters(np.random.default_rng(0).permutation(characters.codes), characters.starts)
        _, group_of = np.unique(groups[::step], return_inverse=True)
        fits = [cls._count(characters, group_of, length) for length in _NGRAM_LENGTHS]
        gaps = [left_out.mean() - known._shares(shuffled).mean() for known, left_out in fits]
        known, left_out = fits[int(np.argmax(gaps))]
        batches = (texts[start : start + _TEXTS_AT_ONCE] for start in range(0, len(texts), _TEXTS_AT_ONCE))
        shares = np.concatenate([known.shares(batch) for batch in batches])
        shares[::step] = left_out
        return known, shares

    @classmethod
    def _count(
        cls, characters: Characters, group_of: np.ndarray, length: int
    ) -> tuple["KnownNgrams", np.ndarray]:
        """Keep the n-grams that occur in the most groups. Also return each text's share without its own group."""
        buckets = characters.ngrams(length, _BITS)
        is_letter = np.strings.isalpha(characters.codes.view("<U1"))
        has_letter = np.convolve(is_letter, np.ones(length, bool))[length - 1 :]
        buckets[~has_letter] = 0  # digits and punctuation alone say nothing
        owners = np.repeat(group_of.astype(np.uint64), np.diff(characters.starts))
        pairs = np.sort(buckets.astype(np.uint64) << np.uint64(32) | owners)  # (bucket, group) in one number
        is_first = np.append(True, pairs[1:] != pairs[:-1])
        once_a_group = pairs[is_first] >> np.uint64(32)
        ngrams, frequency = np.unique(once_a_group[once_a_group > 0], return_counts=True)
        min_groups = 1 if len(ngrams) <= _MAX_NGRAMS else np.sort(frequency)[-_MAX_NGRAMS - 1] + 1
        known = cls(length, ngrams[frequency >= min_groups])
        known_without_one_group = cls(length, ngrams[frequency > min_groups])
        return known, known_without_one_group._shares(characters)


def _class_centroids(vectors: np.ndarray, membership: np.ndarray) -> np.ndarray:
    """Unit centroids, [labels, width]. That of a class with no vectors is 0."""
    sums = membership.T.astype(np.float32) @ vectors
    return sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-6)


def _held_out_cosines(vectors: np.ndarray, membership: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """[vectors] each vector's cosine to the nearest class centroid of the other folds."""
    cosines = np.empty(len(vectors), np.float32)
    for fold in np.unique(folds):
        inside = folds == fold
        centroids = _class_centroids(vectors[~inside], membership[~inside])
        cosines[inside] = (vectors[inside] @ centroids.T).max(1)
    return cosines


@dataclass(frozen=True, eq=False)
class Novelty:
    """Measures a text by its share of known n-grams, and by its cosine to the nearest class centroid.

    The usual value of a measure is the one that 95% of the labelled texts reach.
    """

    ngrams: KnownNgrams
    usual_share: float
    centroids: np.ndarray
    """[labels, width], of the sentence vectors. Empty for a model without an encoder."""
    usual_cosine: float

    def familiarity(self, texts: Sequence[str], vectors: np.ndarray | None) -> np.ndarray:
        """[texts], from 0 to 1. `vectors` are the model's sentence vectors of the texts."""
        cosines = None if vectors is None else (vectors @ self.centroids.T).max(1)
        return self._familiarity(self.ngrams.shares(texts), cosines)

    def _familiarity(self, shares: np.ndarray, cosines: np.ndarray | None) -> np.ndarray:
        """1 where both measures are usual, falling evenly to 0 where either is half of that."""
        ratios = shares / self.usual_share
        if cosines is not None:
            ratios = np.minimum(ratios, cosines / self.usual_cosine)
        return np.clip(2 * ratios - 1, 0, 1)

    @classmethod
    def fit(
        cls, documents: Documents, labels: list[str], vectors: np.ndarray | None
    ) -> tuple["Novelty", np.ndarray]:
        """Measure what is usual for the labelled documents.

        Args:
            documents: The labelled documents.
            labels: The model's classes.
            vectors: Their sentence vectors, [documents, width], or None for a model without an encoder.

        Returns:
            The measures, and each document's familiarity as if its group had been left out, [documents].
        """
        ngrams, shares = KnownNgrams.fit(documents.texts, documents.groups)
        usual_share = float(np.clip(np.quantile(shares, _UNUSUAL), *_USUAL_SHARES))
        centroids, cosines, usual_cosine = np.empty((0, 0), np.float32), None, 1.0
        if vectors is not None:
            membership = indicators(documents.labels, labels)
            centroids = _class_centroids(vectors, membership)
            cosines = _held_out_cosines(vectors, membership, fold_numbers(documents.groups))
            usual_cosine = max(float(np.quantile(cosines, _UNUSUAL)), 0.01)
        novelty = cls(ngrams, usual_share, centroids, usual_cosine)
        return novelty, novelty._familiarity(shares, cosines)

    def save(self, path: Path) -> None:
        gaps = np.diff(self.ngrams.buckets.astype(np.int64), prepend=0)
        np.savez_compressed(
            path,
            length=self.ngrams.length,
            bucket_gaps=gaps.astype(np.min_scalar_type(gaps.max(initial=0))),
            centroids=self.centroids,
            usual=[self.usual_share, self.usual_cosine],
        )

    @classmethod
    def load(cls, path: Path) -> "Novelty":
        with np.load(path) as arrays:
            ngrams = KnownNgrams(int(arrays["length"]), np.cumsum(arrays["bucket_gaps"]))
            usual_share, usual_cosine = arrays["usual"].tolist()
            return cls(ngrams, usual_share, arrays["centroids"], usual_cosine)
