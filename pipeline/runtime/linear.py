"""Scores the linear model: TF-IDF of hashed n-grams, times a weight for each n-gram and class.

A Korean model may add a weight for each morpheme and class, which came from pretrained vectors.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.base.files import read_json
from pipeline.runtime.morpheme_weights import MorphemeWeights
from pipeline.runtime.ngrams import BUCKETS, Counts, Ngrams
from pipeline.runtime.scorer import Scorer
from pipeline.text.documents import Documents, offsets, ranges

_FEW_COLUMNS = 16


def sum_runs(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The sum of `values[starts[i] : starts[i + 1]]` for each i. An empty run gives 0."""
    filled = starts[1:] > starts[:-1]
    sums = np.zeros((len(filled), *values.shape[1:]), values.dtype)
    sums[filled] = np.add.reduceat(values, starts[:-1][filled])
    return sums


@dataclass(frozen=True, eq=False)
class Features:
    """Which buckets are features. Feature 0 stands for all the others: it has no weight, but has a length."""

    ngrams: Ngrams
    buckets: np.ndarray
    """[features - 1], ascending."""
    idf_steps: np.ndarray
    """[features] uint8."""

    @cached_property
    def _blocks(self) -> np.ndarray:
        """For each 32 buckets: a bit for each that is a feature, and above those the features before them.

        This stays in the processor's cache, where a table of every bucket's feature would not.
        """
        present = np.zeros(BUCKETS, bool)
        present[self.buckets] = True
        bits = np.packbits(present, bitorder="little").view("<u4")
        before = offsets(np.bitwise_count(bits))[:-1]
        return np.column_stack([bits, before.astype(np.uint32)])

    def _of_buckets(self, buckets: np.ndarray) -> np.ndarray:
        """Each bucket's feature, or 0."""
        bits, before = self._blocks.take(buckets >> 5, axis=0).T  # each [buckets] uint32
        up_to = bits << (~buckets & 31)  # the bucket's own bit is then the highest
        is_feature = up_to >> 31
        numbers = before + np.bitwise_count(up_to)
        return (numbers * is_feature).astype(np.intp)

    def tfidf(self, found: Counts, share: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Weigh one kind of n-gram by TF-IDF.

        Args:
            found: The n-grams of a batch of documents.
            share: This kind's part of a document's squared length.

        Returns:
            Each n-gram's feature, [n-grams]; its (1 + ln count) × IDF, [n-grams]; and the factor that brings
            each document's squared length to `share`, [documents]. Unknown n-grams count in that length, so
            unfamiliar text gets small logits.
        """
        features = self._of_buckets(found.buckets)
        values = self.idf_steps.take(features).astype(np.float32)  # their unit cancels in the factor
        repeated = np.flatnonzero(found.counts > 1)
        values[repeated] *= 1 + np.log(found.counts[repeated])
        squared_lengths = sum_runs(values * values, found.starts)  # [documents]
        factors = np.sqrt(share / np.maximum(squared_lengths, 1e-12))
        return features, values, factors


class DenseWeights:
    def __init__(self, weights: np.ndarray) -> None:
        """`weights` is [features, columns], as stored. Fetching a feature's row is most of a prediction's time."""
        self.columns = weights.shape[1]
        if self.columns <= _FEW_COLUMNS:  # NumPy fetches a row in one step if its size is a power of two
            padded_columns = 1 << (self.columns - 1).bit_length()
            self.weights = np.pad(weights, [(0, 0), (0, padded_columns - self.columns)])
        else:
            self.weights = weights.astype(np.float32)

    def times(self, starts: np.ndarray, features: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The product of a sparse matrix and the weights, [documents, columns]."""
        if self.columns <= _FEW_COLUMNS:
            rows = self.weights.take(features, axis=0)  # [n-grams, padded columns]
            terms = rows.T[: self.columns].astype(np.float32, order="C")  # [columns, n-grams]
            terms *= values
            return sum_runs(terms.T, starts)
        spans = zip(starts[:-1].tolist(), starts[1:].tolist(), strict=True)
        return np.array([values[a:b] @ self.weights.take(features[a:b], axis=0) for a, b in spans])


@dataclass(frozen=True, eq=False)
class SparseWeights:
    """Weights as compressed sparse rows, one row a feature. With many classes, a feature matters to few of them."""

    columns: int
    starts: np.ndarray
    indices: np.ndarray
    weights: np.ndarray

    def times(self, starts: np.ndarray, features: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The product of a sparse matrix and the weights, [documents, columns]."""
        product = np.empty((len(starts) - 1, self.columns))
        firsts = self.starts[features]
        lengths = self.starts[features + 1] - firsts
        for row, span in enumerate(map(slice, starts[:-1].tolist(), starts[1:].tolist())):
            cells = ranges(firsts[span], lengths[span])
            terms = self.weights[cells] * np.repeat(values[span], lengths[span])
            product[row] = np.bincount(self.indices[cells], terms, self.columns)
        return product


class LinearScorer(Scorer):
    thread_safe = True
    occlusion_work = 3_000_000
    features: Features
    weights: DenseWeights | SparseWeights
    scale: np.ndarray
    """[columns], the unit of each column's stored weights."""
    bias: np.ndarray
    """[columns]. Two exclusive classes have one column, for the second."""
    morpheme_weights: MorphemeWeights | None

    @classmethod
    def open(cls, folder: Path, settings: dict[str, Any]) -> Any:
        if (folder / "vocabulary.json").exists():
            from pipeline.runtime.vocabulary_linear import VocabularyScorer

            return VocabularyScorer.open(folder, settings)
        return super().open(folder, settings)

    def read(self, folder: Path) -> None:
        with np.load(folder / "weights.npz") as arrays:
            self.unpack(Ngrams(**read_json(folder / "ngrams.json")), dict(arrays))

    def unpack(self, ngrams: Ngrams, arrays: dict[str, np.ndarray]) -> None:
        """Set the features and the weights from the arrays of weights.npz."""
        self.features = Features(ngrams, np.cumsum(arrays["bucket_gaps"]), arrays["idf_steps"])
        self.reads_tokens = ngrams.morphemes
        self.scale, self.bias = arrays["scale"], arrays["bias"]
        self.morpheme_weights = MorphemeWeights.among(arrays)
        weights = arrays["weights"]
        if "indices" in arrays:
            self.weights = SparseWeights(len(self.bias), arrays["starts"], arrays["indices"], weights)
        else:
            self.weights = DenseWeights(weights)

    def logits(self, documents: Documents) -> np.ndarray:
        batches = [np.empty((0, len(self.bias)))]
        for kinds in self.features.ngrams.count(documents):
            margins = np.zeros((len(kinds[0].starts) - 1, len(self.bias)))
            for found, share in zip(kinds, self.features.ngrams.shares, strict=True):
                features, values, factors = self.features.tfidf(found, share)
                margins += self.weights.times(found.starts, features, values) * factors[:, None]
            batches.append(margins)
        margins = np.concatenate(batches) * self.scale + self.bias
        if self.morpheme_weights:
            margins += self.morpheme_weights.margins(documents.texts)
        return as_logits(margins, len(self.labels))


def as_logits(margins: np.ndarray, labels: int) -> np.ndarray:
    """Give the first of two exclusive classes, which has no column of its own, a logit of 0."""
    return margins if margins.shape[1] == labels else np.column_stack([np.zeros(len(margins)), margins])
