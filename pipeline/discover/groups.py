"""The groups in some texts, as people read them: sizes, keywords, examples and classes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pipeline.corpus.values import fold
from pipeline.discover.clustering import TextMap
from pipeline.discover.keywords import keywords
from pipeline.text.labels import split_labels
from pipeline.text.normalize import Language

EXAMPLES = 3
_MAX_EXAMPLE_CHARACTERS = 200
_MAX_KEYWORD_TEXTS = 100  # of each group
_CATCH_ALL_CLASSES = {"other", "others", "etc", "misc", "unknown", "oos", "기타", "기타문의", "미분류"}
_MIN_EXPECTED_LABELS = 3
_MIN_SHARE_OF_EXPECTED = 0.2
_MIN_LABELS_TO_JUDGE, _MIN_CLASS_SHARE = 10, 1 / 3


@dataclass(frozen=True, eq=False)
class Group:
    rows: np.ndarray
    """Positions among the texts, the most typical first."""
    keywords: list[str]
    examples: list[str]
    """The beginnings of a few typical texts."""
    classes: dict[str, int]
    """The number of its rows with each label, the commonest first."""
    uncovered: bool
    """Whether the texts have labels, and no class covers this group."""

    def summary(self, rows_per_text: float = 1.0) -> dict[str, Any]:
        """The fields of a `GroupSummary`. If the texts were a sample, each stands for `rows_per_text` rows."""
        fields = {name: value for name, value in vars(self).items() if name != "rows"}
        return {"size": round(len(self.rows) * rows_per_text), **fields}


def find_groups(
    texts: Sequence[str],
    vectors: np.ndarray,
    language: Language,
    count: int | None = None,
    labels: Sequence[str | None] | None = None,
    seed: int = 0,
) -> list[Group]:
    """Group texts by their meaning.

    Args:
        texts: Cleaned texts. Of very many, the first shape the groups, so their order should be random.
        vectors: [texts, width], in which texts of similar meaning are close.
        language: The language of the texts.
        count: How many groups to make. By default the number that separates them best.
        labels: Each text's label or None, in the form of `Documents.labels`. They don't affect the groups.
        seed: Seeds k-means.

    Returns:
        The groups, the largest first. Each text is in one.
    """
    text_map = TextMap.of(vectors)
    members = text_map.groups(count or text_map.natural_count(seed), seed)
    samples = [[texts[row] for row in np.sort(rows)[:_MAX_KEYWORD_TEXTS]] for rows in members]
    labels = labels or [None] * len(texts)
    labelled_share = sum(map(bool, labels)) / len(texts)
    groups = []
    for rows, words in zip(members, keywords(samples, language), strict=True):
        cells = [labels[row] for row in rows if labels[row]]
        classes = dict(Counter(label for cell in cells for label in split_labels(cell)).most_common())
        uncovered = _is_uncovered(classes, len(cells), expected=labelled_share * len(rows))
        groups.append(Group(rows, words, typical_examples(texts, rows), classes, uncovered))
    return groups


def typical_examples(texts: Sequence[str], rows: np.ndarray) -> list[str]:
    """A few of a group's texts, spaced over its more typical half, since the most typical are nearly alike."""
    stride = max(len(rows) // (2 * EXAMPLES), 1)
    lines = (" ".join(texts[row].split()) for row in rows[::stride][:EXAMPLES])
    return list(dict.fromkeys(_shortened(line) for line in lines))


def _shortened(text: str) -> str:
    return text if len(text) <= _MAX_EXAMPLE_CHARACTERS else text[: _MAX_EXAMPLE_CHARACTERS - 1] + "…"


def _is_uncovered(classes: dict[str, int], labelled: int, expected: float) -> bool:
    """A group is uncovered if its rows went unlabelled, or into a catch-all class, or all over the classes."""
    if expected >= _MIN_EXPECTED_LABELS and labelled <= _MIN_SHARE_OF_EXPECTED * expected:
        return True
    proper = [count for label, count in classes.items() if fold(label) not in _CATCH_ALL_CLASSES]
    return labelled >= _MIN_LABELS_TO_JUDGE and max(proper, default=0) < _MIN_CLASS_SHARE * labelled
