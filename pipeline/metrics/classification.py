"""Scores of a classifier. Labels may be strings or indices."""

from collections import Counter
from itertools import product
from typing import Any

import numpy as np

from pipeline.metrics import multi_label
from pipeline.text.labels import is_multilabel, split_labels


def confusion(truth: np.ndarray, predicted: np.ndarray) -> tuple[list[Any], np.ndarray]:
    """The labels that occur on either side, and [true, predicted] counts."""
    labels, codes = np.unique(np.concatenate([truth, predicted]), return_inverse=True)
    cells = codes[: len(truth)] * len(labels) + codes[len(truth) :]
    return labels.tolist(), np.bincount(cells, minlength=len(labels) ** 2).reshape(len(labels), -1)


def accuracy(truth: np.ndarray, predicted: np.ndarray) -> float:
    """The share of answers that equal the truth."""
    return float(np.mean(truth == predicted))


def per_class(truth: np.ndarray, predicted: np.ndarray) -> dict[Any, dict[str, float]]:
    """Each label's precision, recall, F1 and support."""
    labels, counts = confusion(truth, predicted)
    return class_scores(labels, counts.diagonal(), counts.sum(0), counts.sum(1))


def class_scores(
    labels: list[Any], hits: np.ndarray, given: np.ndarray, supports: np.ndarray
) -> dict[Any, dict[str, float]]:
    """`per_class` from how often each label was rightly given, was given, and was true."""
    return {
        label: {
            "precision": float(right / max(said, 1)),
            "recall": float(right / max(support, 1)),
            "f1": float(2 * right / (said + support)),
            "support": int(support),
        }
        for label, right, said, support in zip(labels, hits, given, supports, strict=True)
    }


def macro_f1(truth: np.ndarray, predicted: np.ndarray) -> float:
    """The mean F1 of the labels that occur on either side."""
    return float(np.mean([scores["f1"] for scores in per_class(truth, predicted).values()]))


MONITORS = {"accuracy": accuracy, "micro_f1": accuracy, "macro_f1": macro_f1}


def monitored(monitor: str, truth: np.ndarray, predicted: np.ndarray) -> float:
    """One of `MONITORS`, on strings that may each hold several labels."""
    if is_multilabel([*truth, *predicted]):
        return multi_label.MONITORS[monitor](*multi_label.tables(truth, predicted)[1:])
    return MONITORS[monitor](truth, predicted)


def standard_error(share: float, count: int) -> float:
    """The standard error of a share of `count` rows, such as an accuracy."""
    return (share * (1 - share) / count) ** 0.5


def wilson_interval(right: Any, count: Any, z: float = 1.959964) -> tuple[Any, Any]:
    """Wilson's interval of the share `right / count`, by default 95%. Takes numbers or arrays."""
    middle = right + z**2 / 2
    reach = z * np.sqrt(right * (count - right) / count + z**2 / 4)
    low = np.where(right == 0, 0.0, (middle - reach) / (count + z**2))
    high = np.where(right == count, 1.0, (middle + reach) / (count + z**2))
    return low, high


def design_effect(values: np.ndarray, groups: np.ndarray | None) -> float:
    """How many times the variance of the values' mean exceeds what independent rows would give (Kish 1965).

    It is measured from the groups' sums, and is at least 1. One further error is assumed that takes a whole
    group with it, so that a few groups without any error don't pass for many independent rows.
    """
    if groups is None or not len(values):
        return 1.0
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    residuals = values - values.mean()
    typical_size = (sizes**2).sum() / sizes.sum()
    grouped_variance = (np.bincount(group_of, residuals) ** 2).sum() + typical_size
    independent_variance = (residuals**2).sum() + 1
    return max(float(grouped_variance / independent_variance), 1.0)


def accuracy_interval(correct: np.ndarray, groups: np.ndarray | None = None) -> tuple[float, float]:
    """The 95% interval of the share of true values. It is wider where the rows of a group err together."""
    effect = design_effect(correct, groups)
    low, high = wilson_interval(correct.sum() / effect, len(correct) / effect)
    return float(low), float(high)


def classification_scores(
    truth: np.ndarray, predicted: np.ndarray, multilabel: bool, groups: np.ndarray | None
) -> dict[str, Any]:
    """The `metrics`, the main one's 95% `interval`, and the scores of the `classes`.

    If multi-label, `accuracy` is the share of documents with all labels right, and the interval is micro-F1's.
    """
    share_right = accuracy(truth, predicted)
    if not multilabel:
        return {
            "metrics": {"accuracy": share_right, "macro_f1": macro_f1(truth, predicted)},
            "interval": accuracy_interval(truth == predicted, groups),
            "classes": per_class(truth, predicted),
        }
    labels, wanted, given = multi_label.tables(truth, predicted)
    return {
        "metrics": {
            "micro_f1": multi_label.micro_f1(wanted, given),
            "macro_f1": multi_label.macro_f1(wanted, given),
            "accuracy": share_right,
        },
        "interval": multi_label.micro_f1_interval(wanted, given),
        "classes": class_scores(labels, (wanted & given).sum(0), given.sum(0), wanted.sum(0)),
    }


def mcnemar(first: np.ndarray, second: np.ndarray) -> float:
    """The exact two-sided p-value that two models, right or wrong on the same documents, are equally good."""
    wins, losses = int((first & ~second).sum()), int((second & ~first).sum())
    tosses, heads = wins + losses, np.arange(min(wins, losses))
    log_binomials = np.append(0, np.cumsum(np.log((tosses - heads) / (heads + 1))))
    return min(2 * float(np.exp(log_binomials - tosses * np.log(2)).sum()), 1.0)


def confused_pairs(truth: np.ndarray, predicted: np.ndarray) -> list[tuple[tuple[str, str], int]]:
    """Each true label with a label that was given in its place, and how often, the commonest first."""
    pairs: Counter[tuple[str, str]] = Counter()
    for (cell, answer), count in Counter(zip(truth.tolist(), predicted.tolist(), strict=True)).items():
        wanted, given = set(split_labels(cell)), set(split_labels(answer))
        pairs.update(dict.fromkeys(product(wanted - given, given - wanted), count))
    return sorted(pairs.items(), key=lambda item: (-item[1], item[0]))


def calibration_error(confidence: np.ndarray, correct: np.ndarray, bins: int = 10) -> float:
    """Expected calibration error: the mean gap between confidence and accuracy, over bins of confidence."""
    which = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(which, confidence - correct, bins)).sum() / len(correct))


def accuracy_by_length(lengths: np.ndarray, correct: np.ndarray, bins: int = 6) -> list[dict[str, float]]:
    """Accuracy within bins of about equally many documents."""
    which = np.digitize(
        lengths, np.unique(np.quantile(lengths, np.linspace(0, 1, bins + 1)[1:-1])), right=True
    )
    return [
        {
            "shortest": int(lengths[inside].min()),
            "longest": int(lengths[inside].max()),
            "documents": int(inside.sum()),
            "accuracy": float(correct[inside].mean()),
        }
        for inside in (which == bin_ for bin_ in np.unique(which))
    ]
