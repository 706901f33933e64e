"""Promotion while there are too few random rows to measure a model.

Picked rows can't tell which of two models is better, so no scores are compared. The version that was made from
today's answers and classes becomes the champion, unless the data looks damaged.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from pipeline.base.messages import join_messages, message
from pipeline.promotion import guards
from pipeline.promotion.decision import Decision
from pipeline.promotion.diff import diff_rows
from pipeline.runtime.model import TrainedModel
from pipeline.text.garbled import looks_garbled
from pipeline.text.identity import text_hashes

_MAX_GARBLED_SHARE = 0.03
_MIN_ROWS_LEFT_SHARE = 0.5


def decide_unmeasured(challenger: TrainedModel, champion: TrainedModel, texts: Sequence[str]) -> Decision:
    """Decide between two classifiers of which at least one `is_unmeasured`.

    Args:
        challenger: The new version.
        champion: The version in use.
        texts: Today's texts outside test, labelled or not.
    """
    held = message("champion_held", "The champion is held.")
    if not champion.is_unmeasured:
        lost = message(
            "random_rows_lost",
            "The champion was measured on held-out rows, and today's data has too few such rows.",
        )
        return Decision(False, join_messages([held, lost]), [lost])

    assert challenger.rows
    assert champion.rows
    diff = diff_rows(challenger.rows, champion.rows, labelled=True)
    tripped = [*guards.shrinkage(diff), *guards.lost_classes(diff)]
    tripped = tripped or list(_damaged_texts(champion, texts))
    if tripped:
        return Decision(False, join_messages([held, *tripped]), tripped, diff.sentences())
    if challenger.is_unmeasured:
        reason = message(
            "newest_unmeasured",
            "There are too few random rows to compare versions, so the newest is used.",
        )
    else:
        reason = message("first_measured", "It is the first version that is measured on random rows.")
    return Decision(True, reason, changes=diff.sentences())


def _damaged_texts(champion: TrainedModel, texts: Sequence[str]) -> Iterator[str]:
    """Such a model learns mostly from the unlabelled rows, so the guards look at those too."""
    assert champion.rows
    before = sum(part != "test" for part in champion.rows.parts)
    now = len(texts)
    if now < _MIN_ROWS_LEFT_SHARE * before:
        yield message(
            "data_shrunk",
            "The data has shrunk from {before:,} rows to learn from to {now:,}.",
            before=before,
            now=now,
        )
    suspects = [text for text in texts if looks_garbled(text)]
    garbled = int((~np.isin(text_hashes(suspects), champion.rows.hashes)).sum())
    if garbled > _MAX_GARBLED_SHARE * len(texts):
        yield message(
            "texts_garbled",
            "{count:,} new or changed texts look garbled, as if read in the wrong encoding.",
            count=garbled,
        )
