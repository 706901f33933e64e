"""The part of a confusion matrix that is shown."""

from dataclasses import dataclass

import numpy as np

_MAX_CLASSES = 20  # more can't be read, and take seconds to draw


@dataclass(frozen=True, eq=False)
class ShownMatrix:
    labels: list[str]
    counts: np.ndarray
    """[true, predicted]."""
    totals: np.ndarray
    """[true] all the rows of each class, with those that were taken for a class that is not shown."""
    is_whole: bool

    @property
    def shares(self) -> np.ndarray:
        """Each cell's share of its true class, [true, predicted]."""
        return self.counts / np.maximum(self.totals[:, None], 1)

    @property
    def elsewhere(self) -> np.ndarray:
        """[true] the rows that were taken for a class that is not shown."""
        return self.totals - self.counts.sum(1)


def shown_matrix(labels: list[str], counts: np.ndarray) -> ShownMatrix:
    """Cut `counts` [true, predicted] down to the classes of lowest F1, each beside the one it is most taken for."""
    totals = counts.sum(1)
    if len(labels) <= _MAX_CLASSES:
        return ShownMatrix(labels, counts, totals, is_whole=True)
    f1 = 2 * counts.diagonal() / np.maximum(totals + counts.sum(0), 1)
    errors = counts - np.diag(counts.diagonal())
    ranked: list[int] = []
    for true in sorted(np.flatnonzero(totals).tolist(), key=lambda row: (f1[row], -totals[row])):
        ranked.append(true)
        if errors[true].any():
            ranked.append(int(errors[true].argmax()))
    shown = list(dict.fromkeys(ranked))[:_MAX_CLASSES]
    return ShownMatrix(
        [labels[i] for i in shown], counts[np.ix_(shown, shown)], totals[shown], is_whole=False
    )
