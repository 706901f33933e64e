"""Which epoch's weights to keep."""

from collections.abc import Sequence

from pipeline.metrics.classification import standard_error


def kept_epoch(history: Sequence[dict[str, float]], validation_rows: int = 0) -> int:
    """Choose among the epochs so far, as each came, so that only one copy of the weights need be kept.

    One validation document is enough to make an early epoch the best by score. So of the epochs whose score is
    within a standard error of the highest, the one with the least loss is kept.

    Args:
        history: Each epoch's `validation_score`, and its `calibrated_loss` or `validation_loss` if it has one.
        validation_rows: The number of rows, if the score is a share such as an accuracy. With 0, the loss only
            settles ties.

    Returns:
        An index into `history`.
    """
    scores = [row["validation_score"] for row in history]
    losses = [row.get("calibrated_loss", row.get("validation_loss", 0.0)) for row in history]
    kept = 0
    for epoch in range(1, len(history)):
        highest = max(scores[: epoch + 1])
        min_score = highest - (standard_error(highest, validation_rows) if validation_rows else 0)
        if scores[kept] < min_score or (scores[epoch] >= min_score and losses[epoch] < losses[kept]):
            kept = epoch
    return kept
