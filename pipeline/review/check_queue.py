"""The check queue: labelled rows that are probably wrong."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np

from pipeline.review.dataset import Dataset, PreparedRow, unspaced
from pipeline.review.item import Item, likeliest, without_typos
from pipeline.review.ranking import doubt_labels
from pipeline.runtime.record import HeldOut
from pipeline.text.labels import indicators, join_labels, label_cells, split_labels

CHECK_BATCH = 500
"""How many rows to check are offered at a time: a day's work for one person."""
_MAX_DOUBTED = 10 * CHECK_BATCH


@dataclass(frozen=True, eq=False)
class OutOfFoldPredictions:
    """Out-of-fold predictions, with the names of their columns."""

    held_out: HeldOut
    labels: list[str]
    multilabel: bool


def check_queue(dataset: Dataset, predictions: OutOfFoldPredictions | None = None) -> list[Item]:
    """List the labelled rows that are probably wrong. Each text comes once.

    Args:
        dataset: The prepared data set.
        predictions: A model's out-of-fold predictions. Without them only the data's own faults are listed.

    Returns:
        First rows whose source label changed, misspelt classes and conflicting copies, and then the labels
        that the model doubts, least plausible first. Where there are many, each `CHECK_BATCH` has some of both.
    """
    doubts = _doubted(dataset, predictions) if predictions else iter(())
    doubted = list(islice((item for item in doubts if not dataset.is_settled(item.row)), _MAX_DOUBTED))
    preferred = {unspaced(item.row.text): item.suggested for item in doubted}
    items: dict[str, Item] = {}
    for item in chain(_changed(dataset), _misspelt(dataset), _conflicting(dataset, preferred), doubted):
        if not dataset.is_settled(item.row):
            items.setdefault(unspaced(item.row.text), item)
    queue = [replace(item, votes=_votes(dataset.copies_of(item.row))) for item in items.values()]
    return list(_in_batches(queue))


def _in_batches(queue: list[Item]) -> Iterator[Item]:
    """Reorder the queue so that the data's own faults leave up to half of each batch to the model's doubts."""
    faults = [item for item in queue if item.reason != "doubted"]
    doubts = [item for item in queue if item.reason == "doubted"]
    while faults or doubts:
        fault_count = min(len(faults), max(CHECK_BATCH // 2, CHECK_BATCH - len(doubts)))
        doubt_count = CHECK_BATCH - fault_count
        yield from faults[:fault_count] + doubts[:doubt_count]
        faults, doubts = faults[fault_count:], doubts[doubt_count:]


def _votes(copies: list[PreparedRow]) -> dict[str, int]:
    """How many copies of a text have each label, most first. Empty if they agree."""
    votes = Counter(sorted(copy.label or "" for copy in copies))
    return dict(votes.most_common()) if len(votes) > 1 else {}


def _changed(dataset: Dataset) -> Iterator[Item]:
    for key, decided in dataset.reviewed.changed.items():
        yield Item(dataset.rows[key], "changed", decided)


def _misspelt(dataset: Dataset) -> Iterator[Item]:
    for row in dataset.rows.values() if dataset.typos else ():
        labels = split_labels(row.label)
        if not dataset.typos.keys().isdisjoint(labels):
            yield Item(row, "typo", join_labels(dataset.typos.get(label, label) for label in labels))


def _conflicting(dataset: Dataset, preferred: dict[str, str]) -> Iterator[Item]:
    """For each text with several labels, a copy that is outvoted, commonest text first.

    The model breaks ties, outside test.
    """
    repeated = [(text, copies) for text, copies in dataset.labelled_copies.items() if len(copies) > 1]
    for text, copies in sorted(repeated, key=lambda pair: -len(pair[1])):
        votes = _votes(copies)
        # A correction leaves a copy in a given test part as it is, and that is no reason to queue it.
        if not votes or len(set(map(dataset.source_label, copies))) == 1:
            continue
        in_test = any(copy.split == "test" for copy in copies)
        tie_breaker = None if in_test else preferred.get(text)
        winner = max(votes, key=lambda label: (votes[label], label == tie_breaker))
        if waiting := [copy for copy in copies if not dataset.is_settled(copy)]:
            outvoted = min(waiting, key=lambda copy: (copy.label == winner, copy.split == "test"))
            yield Item(outvoted, "conflict", winner)


def _doubted(dataset: Dataset, predictions: OutOfFoldPredictions) -> Iterator[Item]:
    labels = predictions.labels
    # No fold that holds out a class's only row can know that class.
    learnt = {label for label in labels if dataset.class_sizes[label] > 1}
    rows = [
        row
        for key in predictions.held_out.keys
        if (row := dataset.rows.get(key))
        and row.label
        and row.split != "test"
        and learnt.issuperset(split_labels(row.label))
    ]
    if not rows:
        return
    scores = without_typos(predictions.held_out.scores_of([row.key for row in rows]), labels, dataset.typos)
    given = indicators([row.label for row in rows], labels)
    plausibility, suggested = doubt_labels(scores, given, predictions.multilabel)
    cells = label_cells(suggested, labels).tolist()
    for i in np.argsort(plausibility, kind="stable").tolist():
        if cells[i] != rows[i].label:
            yield Item(rows[i], "doubted", cells[i], likeliest(scores[i], labels))
