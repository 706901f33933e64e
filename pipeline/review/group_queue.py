"""The label queue of the first day: the most typical row of each group of texts that has no answer yet."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from pipeline.discover.clustering import TextMap
from pipeline.discover.groups import typical_examples
from pipeline.review.advisor import Advisor
from pipeline.review.dataset import PreparedRow
from pipeline.review.item import Item, likeliest


def group_queue(
    rows: list[PreparedRow],
    vectors: np.ndarray,
    eligible: Collection[str],
    size: int,
    advisor: Advisor | None = None,
    rows_per_sampled_row: float = 1.0,
    seed: int = 0,
) -> Iterator[Item]:
    """Yield typical rows, those of the largest groups first.

    This is TypiClust (Hacohen et al. 2022). The texts are divided into `size` more groups than there are answers,
    so at least `size` groups have none. When those are used up, the texts are divided more finely.

    Args:
        rows: The data set's rows outside test, labelled or not, or a sample of them.
        vectors: [rows, width]
        eligible: The keys of the rows that may be asked about.
        size: The number of rows in a batch.
        advisor: A model whose opinion is shown with each row, if there is one yet.
        rows_per_sampled_row: How many of the data set's rows each of `rows` stands for.
        seed: Seeds k-means.
    """
    text_map = TextMap.of(vectors)
    texts = [row.text for row in rows]
    is_eligible = np.array([row.key in eligible for row in rows])
    is_asked = np.array([bool(row.label) for row in rows])
    count = int(is_asked.sum())
    while count < len(rows):
        count += size
        batch: list[Item] = []
        for members in text_map.groups(count, seed):
            candidates = members[is_eligible[members]]
            is_full = len(batch) == size and count < len(rows)  # the last batch has all that are left
            if is_full or is_asked[members].any() or not len(candidates):
                continue
            typical = candidates[0]
            is_asked[typical] = True
            stands_for = round(len(members) * rows_per_sampled_row)
            examples = tuple(typical_examples(texts, members[members != typical]))
            batch.append(Item(rows[typical], "typical", "", stands_for=stands_for, examples=examples))
        yield from _with_suggestions(batch, advisor) if advisor and batch else batch


def _with_suggestions(items: list[Item], advisor: Advisor) -> list[Item]:
    scores = advisor.scores([item.row.text for item in items])
    suggestions = advisor.model.model.decide(scores).tolist()
    return [
        replace(item, suggested=suggested, likely=likeliest(own, advisor.labels))
        for item, suggested, own in zip(items, suggestions, scores, strict=True)
    ]
