"""The figures of a model's evaluation."""

from pathlib import Path

import numpy as np
from matplotlib.ticker import MaxNLocator

from pipeline.report.canvas import canvas
from pipeline.report.confusion import shown_matrix
from pipeline.report.phrases import excerpt
from pipeline.report.trials import varied_settings

_BLUE, _ORANGE = "#2563a8", "#d9822b"
_MAX_LABEL = 60  # characters
_INCHES_PER_CHARACTER = 0.1


def draw_curve(path: Path, curve: list[dict[str, float]]) -> None:
    """Save the validation score and the loss of each epoch, or the score of each setting that was tried."""

    def series(key: str) -> tuple[list[float], list[float]]:
        return [row["epoch"] for row in curve if key in row], [row[key] for row in curve if key in row]

    if not any("train_loss" in row for row in curve):
        _draw_settings_tried(path, [row for row in curve if "validation_score" in row])
        return
    with canvas(path, "Learning curve") as axes:
        axes.plot(*series("validation_score"), "o-", color=_BLUE, markersize=4)
        axes.set_xlabel("epoch")
        axes.set_ylabel("validation score", color=_BLUE)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        losses = axes.twinx()
        losses.plot(*series("train_loss"), color=_ORANGE)
        losses.set_ylabel("training loss", color=_ORANGE)


def _draw_settings_tried(path: Path, curve: list[dict[str, float]]) -> None:
    """A model reports what it chose last."""
    names = []
    for number, settings in enumerate(varied_settings(curve), 1):
        listed = ", ".join(f"{name}: {value}" for name, value in settings.items())
        names.append(listed or f"candidate {number}")
    names[-1] += " (chosen)"
    with canvas(path, "Settings tried", (7, 1.5 + 0.3 * len(curve))) as axes:
        colours = [_BLUE] * (len(curve) - 1) + [_ORANGE]
        axes.scatter([row["validation_score"] for row in curve], range(len(curve)), color=colours)
        axes.set_yticks(range(len(curve)), names)
        axes.set_xlabel("validation score")


def draw_confusion(path: Path, labels: list[str], counts: np.ndarray) -> None:
    """Save the matrix `counts` [true, predicted]. Of many classes, it shows the weakest."""
    matrix = shown_matrix(labels, counts)
    shares = matrix.shares
    title = "Confusion matrix" if matrix.is_whole else "Confusion matrix (the weakest classes)"
    # A column is named by its row's number, so that only the rows need room for whole names.
    names = [f"{excerpt(label, _MAX_LABEL)}  {number}" for number, label in enumerate(matrix.labels, 1)]
    side = 3.5 + len(names) / 6
    with canvas(path, title, (side + _INCHES_PER_CHARACTER * max(map(len, names)), side)) as axes:
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="nearest", aspect="auto")
        axes.set_xticks(range(len(names)), [str(number + 1) for number in range(len(names))])
        axes.set_yticks(range(len(names)), names)
        axes.set(xlabel="predicted", ylabel="true")
        size = 10 if len(names) < 12 else 8
        for row, column in np.argwhere(shares):
            colour = "white" if shares[row, column] > 0.5 else "black"
            count = matrix.counts[row, column]
            axes.text(column, row, count, ha="center", va="center", color=colour, size=size, in_layout=False)


def draw_accuracy_by_length(path: Path, bins: list[dict[str, float]]) -> None:
    """Save the accuracy in each of `accuracy_by_length`'s bins."""
    with canvas(path, "Accuracy by length") as axes:
        axes.plot([each["accuracy"] for each in bins], "o-", color=_BLUE)
        axes.set_xticks(
            range(len(bins)),
            [f"{b['shortest']}–{b['longest']}\nn = {b['documents']:,}" for b in bins],
            size=8,
        )
        axes.set(xlabel="tokens", ylabel="accuracy")


def draw_word_attention(path: Path, word: str, weights: dict[str, list[float]]) -> None:
    """Save a box plot of a word's attention weights in the 12 classes that have it most."""
    labels = sorted(sorted(weights, key=lambda label: -len(weights[label]))[:12], reverse=True)
    names = [f"{excerpt(label, _MAX_LABEL)} (n = {len(weights[label])})" for label in labels]
    width = 4.5 + _INCHES_PER_CHARACTER * max(map(len, names), default=0)
    with canvas(path, f"Attention on “{excerpt(word, 20)}”, by true class", (width, 4)) as axes:
        axes.boxplot([weights[label] for label in labels], orientation="horizontal", tick_labels=names)
        axes.set_xlabel("weight within its sentence")
