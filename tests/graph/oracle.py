"""The paper's graph and network, written out densely and without any of the package's code."""

import math

import numpy as np
import sklearn.preprocessing

from pipeline.text.documents import Tokens


def tokens_of(documents):
    return Tokens.from_lists([[document] for document in documents])


def pmi(documents, words, window, min_windows=1, min_pmi=0.0, neighbours=None):
    kept = [[word for word in document if word in words] for document in documents]
    windows = [set(d[i : i + window]) for d in kept if d for i in range(max(len(d) - window + 1, 1))]

    def holding(*some):
        return sum(set(some) <= one for one in windows)

    matrix = np.zeros((len(words), len(words)))
    for i, a in enumerate(words):
        for j, b in enumerate(words):
            if i != j and holding(a, b) >= min_windows:
                value = math.log(holding(a, b) * len(windows) / (holding(a) * holding(b)))
                matrix[i, j] = value if value > min_pmi else 0
    if neighbours:
        for row in matrix:
            row[sorted(range(len(words)), key=lambda j: -row[j])[neighbours:]] = 0
    return np.maximum(matrix, matrix.T)


def tfidf(documents, words, corpus):
    idf = [math.log(len(corpus) / sum(word in document for document in corpus)) for word in words]
    return np.array([[document.count(word) for word in words] for document in documents]) * idf


def unit_rows(documents, words, corpus):
    idf = tfidf([words], words, corpus)[0]
    damped = [[1 + math.log(d.count(word)) if word in d else 0 for word in words] for d in documents]
    return sklearn.preprocessing.normalize(np.array(damped) * idf)


def adjacency(documents, words, window, **pruning):
    """Â, words first, and the degrees."""
    edges = tfidf(documents, words, documents)
    whole = np.block(
        [[pmi(documents, words, window, **pruning), edges.T], [edges, np.zeros((len(documents),) * 2)]]
    )
    whole += np.eye(len(whole))
    degrees = whole.sum(1)
    return whole / np.sqrt(np.outer(degrees, degrees)), degrees
