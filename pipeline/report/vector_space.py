"""A picture of word vectors: frequent words on a plane, near the words that they are near to."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import cast

import numpy as np
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from pipeline.report.canvas import PADDING, canvas
from pipeline.report.projection import flatten

MAX_WORDS = 300
_SKIPPED_WORDS = 50  # the commonest words are grammar
_MAX_WORD_LENGTH = 14


def words_to_draw(vocabulary: Sequence[str]) -> list[str]:
    """Pick frequent words from a vocabulary that is ordered by frequency, without punctuation and numbers."""
    alphabetic = (word for word in vocabulary if len(word) > 1 and word.isalpha())
    words = list(islice(alphabetic, _SKIPPED_WORDS + MAX_WORDS))
    return words[-MAX_WORDS:] if len(words) > 1 else list(vocabulary[:MAX_WORDS])


def draw_vector_space(path: Path, title: str, words: Sequence[str], vectors: np.ndarray) -> None:
    """Save a t-SNE map of `vectors` [words, width] as a PNG. A label that would cover another is left out."""
    points = flatten(vectors - vectors.mean(axis=0), neighbours=15)
    with canvas(path, title, (11, 8)) as axes:
        axes.set_axis_off()
        axes.scatter(points[:, 0], points[:, 1], s=9, color="#3b76af", alpha=0.6, linewidths=0)
        axes.autoscale_view()  # labels are measured where they will be drawn
        cast(Figure, axes.figure).tight_layout(pad=PADDING)
        taken: list[Bbox] = []
        for word, point in zip(words, points, strict=True):
            label = axes.annotate(
                word[:_MAX_WORD_LENGTH], point, (2, 1), textcoords="offset points", fontsize=8
            )
            label.set_in_layout(False)
            box = label.get_window_extent()
            if box.count_overlaps(taken):
                label.remove()
            else:
                taken.append(box)
