"""The figures of a model's evaluation."""

from pathlib import Path

import numpy as np
from matplotlib.ticker import MaxNLocator

from pipeline.report.canvas import canvas
from pipeline.report.confusion import most_confused

_BLUE, _ORANGE = "#2563a8", "#d9822b"
_LONGEST_LABEL = 20


def draw_curve(path: Path, curve: list[dict[str, float]]) -> None:
    """Save the validation score of each epoch, or of each candidate that was tried."""

    def series(key: str) -> tuple[list[float], list[float]]:
        return [row["epoch"] for row in curve if key in row], [row[key] for row in curve if key in row]

    trains_in_epochs = bool(series("train_loss")[0])
    with canvas(path, "Learning curve" if trains_in_epochs else "Settings tried") as axes:
        style = "o-" if trains_in_epochs else "o"
        axes.plot(*series("validation_score"), style, color=_BLUE, markersize=4)
        axes.set_xlabel("epoch" if trains_in_epochs else "candidate")
        axes.set_ylabel("validation score", color=_BLUE)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        if trains_in_epochs:
            losses = axes.twinx()
            losses.plot(*series("train_loss"), color=_ORANGE)
            losses.set_ylabel("training loss", color=_ORANGE)


def draw_confusion(path: Path, labels: list[str], counts: np.ndarray) -> None:
    """Save the matrix `counts` [true, predicted]. Of many classes, it shows the most confused pairs."""
    shown, shares = most_confused(counts)
    names = [_shortened(labels[i]) for i in shown]
    title = "Confusion matrix"
    if len(shown) < len(labels):
        title += f" (the {len(shown)} most confused classes)"
    side = 4 + len(shown) / 6
    with canvas(path, title, (side + 0.5, side)) as axes:
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
        axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
        axes.set_yticks(range(len(names)), names)
        axes.set(xlabel="predicted", ylabel="true")
        size = 10 if len(names) < 12 else 8
        for row, column in np.argwhere(shares):
            colour = "white" if shares[row, column] > 0.5 else "black"
            count = counts[shown[row], shown[column]]
            axes.text(column, row, count, ha="center", va="center", color=colour, size=size, in_layout=False)


def _shortened(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 1] + "…"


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
    with canvas(path, f"Attention on “{word[:_LONGEST_LABEL]}”, by true class") as axes:
        names = [f"{label[:_LONGEST_LABEL]} (n = {len(weights[label])})" for label in labels]
        axes.boxplot([weights[label] for label in labels], orientation="horizontal", tick_labels=names)
        axes.set_xlabel("weight within its sentence")
