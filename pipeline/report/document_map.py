"""A picture of documents: their embeddings on a plane, coloured by class."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps

from pipeline.report.canvas import canvas
from pipeline.report.phrases import excerpt
from pipeline.report.projection import flatten

MAX_DOCUMENTS = 1000  # t-SNE takes seconds for these, and more dots show nothing more
_COLOURS = [colormaps["tab20"](i) for i in (*range(0, 20, 2), *range(1, 20, 2))]
_MAX_LABEL = 40  # characters


class _Group(NamedTuple):
    name: str
    members: np.ndarray
    """[documents] bool."""
    colour: tuple[float, float, float, float]


def draw_document_map(path: Path, title: str, vectors: np.ndarray, labels: Sequence[str | None]) -> None:
    """Save a t-SNE map of `vectors` [documents, width] as a PNG. The 20 largest classes get a colour."""
    rows = np.sort(np.random.default_rng(0).permutation(len(vectors))[:MAX_DOCUMENTS])
    if len(rows) < len(vectors):
        title += f" ({len(rows):,} of {len(vectors):,})"
    shown = np.array([labels[row] for row in rows], dtype=object)
    points = flatten(vectors[rows], neighbours=30) if len(rows) else np.empty((0, 2))
    classes = Counter(label for label in shown if label is not None).most_common(len(_COLOURS))
    groups = [
        _Group(excerpt(label, _MAX_LABEL), shown == label, colour)
        for (label, _), colour in zip(classes, _COLOURS, strict=False)
    ]
    rest = ~sum((group.members for group in groups), np.zeros(len(rows), bool))
    if rest.any():
        groups.append(_Group("(other)", rest, (0.0, 0.0, 0.0, 1.0)))
    with canvas(path, title, (9, 6.5)) as axes:
        axes.set_axis_off()
        size = 12 if len(rows) > 200 else 40
        dots = [
            axes.scatter(
                points[members, 0], points[members, 1], s=size, color=colour, alpha=0.8, linewidths=0
            )
            for _, members, colour in groups
        ]
        names = [group.name for group in groups]
        axes.legend(dots, names, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize=9)
