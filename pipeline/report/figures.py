"""The figures of a model's evaluation."""

from pathlib import Path

import numpy as np
from matplotlib.ticker import MaxNLocator

from pipeline.report.canvas import canvas

_BLUE, _ORANGE = "#2563a8", "#d9822b"
_LONGEST_LABEL, _MOST_CLASSES = 20, 60


def draw_curve(path: Path, curve: list[dict[str, float]]) -> None:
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
    shown = np.sort(np.argsort(-counts.sum(1), kind="stable")[:_MOST_CLASSES])
    shares = (counts / np.maximum(counts.sum(1, keepdims=True), 1))[np.ix_(shown, shown)]
    names, side = [labels[i][:_LONGEST_LABEL] for i in shown], min(4 + len(shown) / 5, 13)
    title = "Confusion matrix" + f" (the {len(shown)} largest classes)" * (len(shown) < len(labels))
    with canvas(path, title, (side + 0.5, side)) as axes:
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
        axes.set_yticks(range(len(names)), names)
        axes.set(xlabel="predicted", ylabel="true")
        for row, column in zip(*np.nonzero(shares), strict=True):
            colour, size = "white" if shares[row, column] > 0.5 else "black", 10 if len(names) < 12 else 7
            axes.text(
                column,
                row,
                counts[shown[row], shown[column]],
                ha="center",
                va="center",
                color=colour,
                size=size,
            )


def draw_accuracy_by_length(path: Path, bins: list[dict[str, float]]) -> None:
    with canvas(path, "Accuracy by length") as axes:
        axes.plot([each["accuracy"] for each in bins], "o-", color=_BLUE)
        axes.set_xticks(
            range(len(bins)),
            [f"{b['shortest']}–{b['longest']}\nn = {b['documents']:,}" for b in bins],
            size=8,
        )
        axes.set(xlabel="tokens", ylabel="accuracy")


def draw_word_attention(path: Path, word: str, weights: dict[str, list[float]]) -> None:
    labels = sorted(sorted(weights, key=lambda label: -len(weights[label]))[:12], reverse=True)
    with canvas(path, f"Attention on “{word[:_LONGEST_LABEL]}”, by true class") as axes:
        names = [f"{label[:_LONGEST_LABEL]} (n = {len(weights[label])})" for label in labels]
        axes.boxplot([weights[label] for label in labels], orientation="horizontal", tick_labels=names)
        axes.set_xlabel("weight within its sentence")
