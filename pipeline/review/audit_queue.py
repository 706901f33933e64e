"""The audit queue: unlabelled rows in a random order. Only such rows can measure a model."""

from collections.abc import Iterable

from pipeline.review.dataset import Dataset, PreparedRow
from pipeline.review.item import Item
from pipeline.review.journal import CorrectionLog


def audit_queue(rows: Iterable[PreparedRow], wanted: int, journal: CorrectionLog) -> list[Item]:
    """Draw a random sample of rows. It stays the same from one call to the next.

    An item has no suggestion, since people tend to agree with one, and that would raise the scores.

    Args:
        rows: The rows to draw from. None has a label in the prepared data.
        wanted: How many answers the sample should give. Another row is drawn for each one that was skipped.
        journal: The decisions so far.
    """
    items = []
    for row in sorted(rows, key=lambda row: row.key, reverse=True):  # keys are hashes
        if wanted <= 0:
            break
        decision = journal.decision_on(row)
        if decision and decision.task != "audit":
            continue
        items.append(Item(row, "audit", suggested=""))
        if not decision or decision.label:
            wanted -= 1
    return items


def request_audit_queue(dataset: Dataset) -> list[Item]:
    """Requests that the served model automated, in random order. They measure the precision in service."""
    return [Item(dataset.rows[key], "audit", suggested="") for key in dataset.traffic.to_audit]
