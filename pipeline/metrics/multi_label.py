"""Scores of a classifier that may give a document several labels."""

import numpy as np

from pipeline.text.labels import indicators, split_labels

_RESAMPLES = 1000


def tables(truth: np.ndarray, predicted: np.ndarray) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The labels that occur on either side, and each side as [documents, labels] bool."""
    labels = sorted(
        {label for cell in {*truth.tolist(), *predicted.tolist()} for label in split_labels(cell)}
    )
    return labels, indicators(truth, labels), indicators(predicted, labels)


def micro_f1(truth: np.ndarray, predicted: np.ndarray) -> float:
    """F1 over all labels of all documents. With one label for each document, this is the accuracy."""
    return float(2 * (truth & predicted).sum() / max(truth.sum() + predicted.sum(), 1))


def macro_f1(truth: np.ndarray, predicted: np.ndarray) -> float:
    """The mean F1 of the labels that occur on either side."""
    both = truth.sum(0) + predicted.sum(0)
    return float(np.mean(2 * (truth & predicted).sum(0)[both > 0] / both[both > 0]))


MONITORS = {"accuracy": micro_f1, "micro_f1": micro_f1, "macro_f1": macro_f1}


def micro_f1_interval(truth: np.ndarray, predicted: np.ndarray) -> tuple[float, float]:
    """The 95% interval of micro-F1, by the bootstrap over documents."""
    counts = np.column_stack([2 * (truth & predicted).sum(1), truth.sum(1) + predicted.sum(1)])
    kinds, sizes = np.unique(counts, axis=0, return_counts=True)
    sums = np.random.default_rng(0).multinomial(len(counts), sizes / len(counts), _RESAMPLES) @ kinds
    low, high = np.quantile(sums[:, 0] / sums[:, 1], [0.025, 0.975])
    return float(low), float(high)
