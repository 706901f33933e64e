"""Whether the challenger is as good as the champion, within chance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.base.messages import join_messages, message
from pipeline.promotion.marks import Marks, cautious_error

_MOST_TOLERANCE = 0.03
_PATIENCE = (
    2  # a lower score is more often a worse model than bad luck, so it is refused this many times first
)


@dataclass(frozen=True)
class Rules:
    least_rows: int
    """`promotion_documents`."""
    tried: Sequence[float] = ()
    """The validation score of each epoch or setting that the challenger chose from."""
    shortfall: float = 0.0
    """By how much the champion was itself promoted below an earlier one."""
    title_record: float | None = None
    """The validation ROUGE-L of a champion that writes titles."""
    refused: int = 0
    """How many versions have lost to this champion already."""


@dataclass(frozen=True)
class Comparison:
    passed: bool
    reason: str
    shortfall: float = 0.0


def compare(ours: Marks, theirs: Marks, rules: Rules, tuned_on: np.ndarray, cautious: bool) -> Comparison:
    """`tuned_on` is the rows on which the champion chose its settings. If `cautious`, no loss is tolerated."""
    shared = np.intersect1d(ours.rows, theirs.rows)
    if len(shared) < rules.least_rows:
        return _compare_apart(ours, theirs, len(shared), rules.least_rows)
    luck = selection_luck(rules.tried, len(ours.rows)) * np.mean(~np.isin(shared, tuned_on))
    ours, theirs = ours.on(shared), theirs.on(shared)
    chance = min(float(np.std(ours.resampled() - theirs.resampled())), _MOST_TOLERANCE)
    tolerance = max(chance - float(luck) - rules.shortfall, 0.0)
    if cautious or rules.refused < _PATIENCE:
        tolerance = 0.0
    loss = theirs.score() - ours.score()
    passed = loss <= tolerance + 1e-9
    reason = message(
        "scores_compared",
        "It scores {ours:.4f} to the champion's {theirs:.4f} on {rows:,} held-out rows{within}.",
        ours=ours.score(),
        theirs=theirs.score(),
        rows=len(shared),
        within=message("within_chance", ", which is within chance") if passed and loss > 1e-9 else "",
    )
    return Comparison(passed, reason, max(rules.shortfall + loss, 0.0))


def selection_luck(tried: Sequence[float], rows: int) -> float:
    """How much of the best validation score comes from its having been picked as the best.

    Those within one standard error of it are as good, so its lead over their mean is luck.
    """
    if not tried:
        return 0.0
    best = max(tried)
    return best - float(np.mean([score for score in tried if score >= best - cautious_error(best, rows)]))


def _compare_apart(ours: Marks, theirs: Marks, shared: int, least: int) -> Comparison:
    """After a new split, one has trained on most of what the other held out."""
    few = message(
        "few_shared_rows",
        "Only {rows} validation documents are new to both; `promotion_documents` is {minimum}.",
        rows=shared,
        minimum=least,
    )
    if min(len(ours.rows), len(theirs.rows)) < least:
        return Comparison(False, few)
    apart = message(
        "scored_apart",
        "So each was scored on rows that it never trained on: {ours:.4f} on {our_rows:,}, "
        "to the champion's {theirs:.4f} on {their_rows:,}.",
        ours=ours.score(),
        our_rows=len(ours.rows),
        theirs=theirs.score(),
        their_rows=len(theirs.rows),
    )
    return Comparison(ours.score() >= theirs.score(), join_messages([few, apart]))
