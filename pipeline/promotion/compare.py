"""Compare the challenger's score with the champion's, on the same rows."""

from dataclasses import dataclass

import numpy as np

from pipeline.base.messages import join_messages, message
from pipeline.promotion.scores import RowScores

_MAX_TOLERANCE = 0.03
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Comparison:
    passed: bool
    reason: str
    shortfall: float = 0.0
    """By how much the challenger scored below the champion."""


def compare(challenger: RowScores, champion: RowScores, min_rows: int, tolerant: bool) -> Comparison:
    """Decide whether the challenger is as good as the champion.

    Args:
        challenger: Its scores on rows that it did not train on.
        champion: Likewise.
        min_rows: The fewest rows that a score may rest on, `promotion_documents`.
        tolerant: Whether to accept a loss of up to one standard error of the paired difference.
    """
    shared = np.intersect1d(challenger.rows, champion.rows)
    if len(shared) < min_rows:
        return _compare_apart(challenger, champion, len(shared), min_rows)
    challenger, champion = challenger.on(shared), champion.on(shared)
    gain = challenger.score() - champion.score()
    standard_error = float(np.std(challenger.bootstrap() - champion.bootstrap()))
    tolerance = min(standard_error, _MAX_TOLERANCE) if tolerant else 0.0
    passed = gain >= -tolerance - _ROUNDING
    return Comparison(passed, _reason(gain, len(shared), passed), shortfall=max(-gain, 0.0))


def _reason(gain: float, rows: int, passed: bool) -> str:
    if abs(gain) <= _ROUNDING:
        return message("scores_level", "It is level with the champion on {rows:,} held-out rows.", rows=rows)
    if gain > 0:
        return message(
            "scores_above",
            "It scores {points:.2f} points above the champion on {rows:,} held-out rows.",
            points=100 * gain,
            rows=rows,
        )
    return message(
        "scores_below",
        "It scores {points:.2f} points below the champion on {rows:,} held-out rows{within}.",
        points=-100 * gain,
        rows=rows,
        within=message("within_chance", ", which is within chance") if passed else "",
    )


def _compare_apart(challenger: RowScores, champion: RowScores, shared: int, min_rows: int) -> Comparison:
    """Score each model on rows of its own. After a new split, one has trained on most that the other held out."""
    too_few = message(
        "few_shared_rows",
        "Only {rows} held-out rows are new to both; `promotion_documents` is {minimum}.",
        rows=shared,
        minimum=min_rows,
    )
    if min(len(challenger.rows), len(champion.rows)) < min_rows:
        return Comparison(False, too_few)
    apart = message(
        "scored_apart",
        "So each was scored on rows that it never trained on: {ours:.4f} on {our_rows:,}, "
        "to the champion's {theirs:.4f} on {their_rows:,}.",
        ours=challenger.score(),
        our_rows=len(challenger.rows),
        theirs=champion.score(),
        their_rows=len(champion.rows),
    )
    return Comparison(challenger.score() >= champion.score(), join_messages([too_few, apart]))
