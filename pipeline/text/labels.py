"""A document's labels as one string, a label on each line. No label holds a line break itself."""

from collections.abc import Iterable, Sequence

import numpy as np

SEPARATOR = "\n"


def join_labels(labels: Iterable[str]) -> str:
    """The same string whatever their order."""
    return SEPARATOR.join(sorted(set(labels) - {""}))


def split_labels(cell: str | None) -> list[str]:
    """The inverse of `join_labels`. None and the empty string have no labels."""
    return cell.split(SEPARATOR) if cell else []


def is_multilabel(cells: Iterable[str | None]) -> bool:
    """Whether any document has several labels."""
    return any(cell and SEPARATOR in cell for cell in cells)


def label_cells(chosen: np.ndarray, labels: Sequence[str]) -> np.ndarray:
    """The inverse of `indicators`: [documents] strings from [documents, labels] bool."""
    if (chosen.sum(1) == 1).all():
        return np.array(labels)[chosen.argmax(1)]
    return np.array([join_labels(labels[i] for i in np.flatnonzero(row).tolist()) for row in chosen])


def indicators(cells: Iterable[str | None], labels: Sequence[str]) -> np.ndarray:
    """[documents, labels] bool. Labels outside `labels` are passed over."""
    index = {label: i for i, label in enumerate(labels)}
    cells = list(cells)
    table = np.zeros((len(cells), len(labels)), bool)
    for row, cell in enumerate(cells):
        table[row, [index[label] for label in split_labels(cell) if label in index]] = True
    return table


def in_label_order(
    table: np.ndarray, own: Sequence[str], wanted: Sequence[str], missing: float = 0
) -> np.ndarray:
    """Rearrange a table's columns, which are the labels `own`, as the labels `wanted`.

    A label that it lacks gets the value `missing`.
    """
    if own == wanted:
        return table
    column = {label: i for i, label in enumerate(own)}
    padded = np.pad(table, [(0, 0), (0, 1)], constant_values=missing)
    return padded[:, [column.get(label, -1) for label in wanted]]
