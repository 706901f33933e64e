"""Choosing the linear model's features, and its training matrix."""

import numpy as np
from scipy import sparse

from pipeline.base.errors import MunseoError
from pipeline.runtime.linear import Features
from pipeline.runtime.ngrams import BUCKETS, Counts, Ngrams
from pipeline.text.documents import Documents

_IDF_STEP = 1 / 16  # an IDF is stored in one byte, as a multiple of this

Batches = list[list[Counts]]


def count_ngrams(ngrams: Ngrams, documents: Documents) -> Batches:
    """`Ngrams.count`, kept in six bytes an n-gram."""
    return [
        [Counts(kind.starts, kind.buckets, kind.counts.astype(np.uint16)) for kind in kinds]
        for kinds in ngrams.count(documents)
    ]


def choose_features(ngrams: Ngrams, batches: Batches, min_documents: int, max_features: int) -> Features:
    """Choose the commonest n-grams of each kind as features, and compute their IDF.

    Args:
        ngrams: The kinds of n-gram that were counted.
        batches: The training documents' counts, from `count_ngrams`.
        min_documents: An n-gram must occur in at least this many documents.
        max_features: The maximum number of features of each kind.
    """
    documents = sum(len(kinds[0].starts) - 1 for kinds in batches)
    frequency, kept = np.zeros(BUCKETS, np.int32), np.zeros(BUCKETS, bool)
    for of_kind in zip(*batches, strict=True):
        own = np.zeros(BUCKETS, np.int32)
        for found in of_kind:
            np.add.at(own, found.buckets, np.int32(1))
        common = np.flatnonzero(own >= min_documents)
        if len(common) > max_features:
            common = common[np.argsort(-own[common], kind="stable")[:max_features]]
        kept[common] = True
        frequency += own
    buckets = np.flatnonzero(kept)
    if not len(buckets):
        raise MunseoError(
            f"No n-gram occurs in {min_documents} training documents.",
            "Check the data set's `text` column with `munseo inspect`, or lower `min_documents`.",
        )
    # All other n-grams, feature 0, count as having occurred once.
    document_frequency = np.append(1, frequency[buckets]).clip(max=documents)  # [features]
    idf = np.log((1 + documents) / (1 + document_frequency)) + 1
    idf_steps = np.round(idf / _IDF_STEP).clip(max=255).astype(np.uint8)
    return Features(ngrams, buckets, idf_steps)


def tfidf_matrix(features: Features, batches: Batches) -> sparse.csr_matrix:
    """[documents, features] float32. Column 0, of the n-grams that are no features, is empty."""
    width, blocks = len(features.idf_steps), []
    for kinds in batches:
        parts = []
        for found, share in zip(kinds, features.ngrams.shares, strict=True):
            columns, values, factors = features.tfidf(found, share)
            values *= np.repeat(factors, np.diff(found.starts))
            known = np.flatnonzero(columns)
            row_starts = np.searchsorted(known, found.starts).astype(np.int32)
            parts.append(
                sparse.csr_matrix((values[known], columns[known], row_starts), (len(factors), width))
            )
        blocks.append(sum(parts[1:], parts[0]))
    return sparse.vstack(blocks, format="csr")
