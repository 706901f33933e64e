"""The audit queue: unlabelled rows in a random order. Only such rows can measure a model."""

import math
from collections.abc import Iterable

from pipeline.corpus.audits import RandomRows
from pipeline.review.correction_log import CorrectionLog
from pipeline.review.dataset import Dataset, PreparedRow
from pipeline.review.item import Item
from pipeline.review.label_queue import unlabelled_rows

_FURTHER_AUDITS = 0.2  # for each row to label


def audit_queue(rows: Iterable[PreparedRow], wanted: int, corrections: CorrectionLog) -> list[Item]:
    """Draw a random sample of rows. It stays the same from one call to the next.

    An item has no suggestion, since people tend to agree with one, and that would raise the scores.

    Args:
        rows: The rows to draw from. None has a label in the prepared data.
        wanted: How many answers the sample should give. Another row is drawn for each one that was skipped.
        corrections: The decisions so far.
    """
    items = []
    for row in sorted(rows, key=lambda row: row.key, reverse=True):  # keys are hashes
        if wanted <= 0:
            break
        decision = corrections.decision_on(row)
        if decision and decision.task != "audit":
            continue
        items.append(Item(row, "audit", suggested=""))
        if not decision or decision.label:
            wanted -= 1
    return items


def own_audit_queue(dataset: Dataset, corrections: CorrectionLog, size: int) -> list[Item]:
    """As many of the data set's own rows as it lacks to measure a model.

    Once it has them, a data set that audits alone measure goes on getting a few with each batch of `size`.
    """
    labelled = sum(bool(row.label) for row in dataset.rows.values())
    picked, audited = len(dataset.reviewed.labelled), len(dataset.reviewed.audited)
    random_rows = audited if dataset.is_on_first_day else labelled - picked
    wanted = RandomRows.count(len(dataset.rows), random_rows).missing
    if not wanted and random_rows == audited:
        wanted = math.ceil(size * _FURTHER_AUDITS)
    if not wanted:
        return []
    requests = {*dataset.traffic.requested, *dataset.traffic.added}
    rows = [row for row in unlabelled_rows(dataset) if row.key not in requests]
    return audit_queue(rows, wanted, corrections)


def request_audit_queue(dataset: Dataset) -> list[Item]:
    """Requests that the served model automated, in random order. They measure the precision in service."""
    return [Item(dataset.rows[key], "audit", suggested="") for key in dataset.traffic.to_audit]
