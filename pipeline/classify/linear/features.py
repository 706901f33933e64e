"""Choosing the linear model's features, and its training matrix.

Each counts the n-grams for itself, a batch at a time. Keeping the counts would take more memory than the matrix.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from pipeline.base.errors import MunseoError
from pipeline.classify.linear.solver import in_steps
from pipeline.runtime.linear import Features
from pipeline.runtime.ngrams import BUCKETS, Counts, Ngrams
from pipeline.text.documents import Documents, offsets

_IDF_STEP = 1 / 16  # an IDF is stored in one byte, as a multiple of this


def choose_features(
    ngrams: Ngrams, parts: Sequence[Documents], min_documents: int, max_features: int
) -> Features:
    """Choose the commonest n-grams of each kind as features, and compute their IDF.

    Args:
        ngrams: The kinds of n-gram.
        parts: The training documents.
        min_documents: An n-gram must occur in at least this many documents.
        max_features: The maximum number of features of each kind.
    """
    frequencies = np.zeros((len(ngrams.shares), BUCKETS), np.int32)  # [kinds, buckets], in documents
    for kinds in _batches(ngrams, parts):
        for frequency, found in zip(frequencies, kinds, strict=True):
            np.add.at(frequency, found.buckets, np.int32(1))
    kept = np.zeros(BUCKETS, bool)
    for frequency in frequencies:
        common = np.flatnonzero(frequency >= min_documents)
        if len(common) > max_features:
            common = common[np.argsort(-frequency[common], kind="stable")[:max_features]]
        kept[common] = True
    buckets = np.flatnonzero(kept)
    if not len(buckets):
        raise MunseoError(
            f"No n-gram occurs in {min_documents} training documents.",
            "Check the data set's `text` column with `munseo inspect`, or lower `min_documents`.",
        )
    documents = sum(map(len, parts))
    # All other n-grams, feature 0, count as having occurred once.
    document_frequency = np.append(1, frequencies[:, buckets].sum(0)).clip(max=documents)  # [features]
    idf = np.log((1 + documents) / (1 + document_frequency)) + 1
    idf_steps = np.round(idf / _IDF_STEP).clip(max=255).astype(np.uint8)
    return Features(ngrams, buckets, idf_steps)


def tfidf_matrix(features: Features, parts: Sequence[Documents]) -> sparse.csr_matrix:
    """[documents, features], `in_steps`. Column 0, of the n-grams that are no features, is empty."""
    # A bytearray grows in place, while stacking the batches would need the matrix's memory twice.
    values, columns, row_lengths = bytearray(), bytearray(), []
    for kinds in _batches(features.ngrams, parts):
        block = in_steps(_tfidf_block(features, kinds))
        values += block.data.tobytes()
        columns += block.indices.astype(np.int32).tobytes()
        row_lengths.append(np.diff(block.indptr))
    starts = offsets(np.concatenate(row_lengths))
    arrays = np.frombuffer(values, np.int16), np.frombuffer(columns, np.int32), starts
    return sparse.csr_matrix(arrays, shape=(len(starts) - 1, len(features.idf_steps)))


def _batches(ngrams: Ngrams, parts: Sequence[Documents]) -> Iterator[list[Counts]]:
    for documents in filter(len, parts):
        yield from ngrams.count(documents)


def _tfidf_block(features: Features, kinds: list[Counts]) -> sparse.csr_matrix:
    """The rows of one batch, [documents, features] float32."""
    matrices = []
    for found, share in zip(kinds, features.ngrams.shares, strict=True):
        columns, values, factors = features.tfidf(found, share)
        values *= np.repeat(factors, np.diff(found.starts))
        known = np.flatnonzero(columns)
        row_starts = np.searchsorted(known, found.starts).astype(np.int32)
        shape = len(factors), len(features.idf_steps)
        matrices.append(sparse.csr_matrix((values[known], columns[known], row_starts), shape))
    return sum(matrices[1:], matrices[0])
