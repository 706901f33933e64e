"""Guards: signs that the data is broken, so that no score on it can be trusted. Each yields what it finds."""

from collections.abc import Iterator

import numpy as np

from pipeline.base.messages import join_messages, message
from pipeline.promotion.diff import DataDiff, some_of
from pipeline.promotion.scores import Predictions, cautious_error

_SHRINKAGE, _CLASS_SHRINKAGE = 0.2, 0.5
_MIN_ROWS = 20  # so few may come and go in the ordinary course of things
_MIN_CLASS_ROWS = 5
_FAR_BELOW = 0.65  # of the expected score
_MIN_SKILL = 3  # standard errors above chance
_SPOILED_SHARE, _RELABELLED_SHARE = 0.03, 0.25


def shrinkage(diff: DataDiff) -> Iterator[str]:
    before, now = diff.examples
    if before - now >= max(_SHRINKAGE * before, _MIN_ROWS):
        yield message(
            "data_shrunk",
            "The data has shrunk from {before:,} rows to learn from to {now:,}.",
            before=before,
            now=now,
        )


def lost_classes(diff: DataDiff) -> Iterator[str]:
    """Rows that have moved to another class are not lost, unless most classes have gone that way."""
    before, now = diff.classes
    lost = []
    for label, count in sorted(before.items()):
        missing = count - now.get(label, 0) - diff.moved.get(label, 0)
        if missing > _CLASS_SHRINKAGE * count and missing >= (_MIN_ROWS if label in now else _MIN_CLASS_ROWS):
            lost.append(
                message(
                    "class_lost",
                    "'{label}' ({before:,} rows, now {now:,})",
                    label=label,
                    before=count,
                    now=now.get(label, 0),
                )
            )
    earlier = diff.earlier_classes
    left = len(before.keys() & now.keys())
    if lost:
        yield message("classes_lost", "Classes are lost, or mostly so: {classes}.", classes=some_of(lost))
    elif 2 * left < earlier:
        yield message(
            "few_classes_left",
            "Only {left:,} of the champion's {before:,} classes are left.",
            left=left,
            before=earlier,
        )


def spoiled_labels(diff: DataDiff, today: Predictions, earlier: np.ndarray) -> Iterator[str]:
    """Corrections bring labels nearer to what a model predicts. A shuffled or slipped column takes them away.

    `earlier` is the labels that the rows of `today` had in the champion's data, [rows, classes] bool.
    """
    known = earlier.any(1)
    gains = (today.chosen == today.truth).sum(1)[known] - (today.chosen == earlier).sum(1)[known]
    better, worse = int((gains > 0).sum()), int((gains < 0).sum())
    moved = sum(diff.moved.values()) / max(sum(diff.classes[0].values()), 1)
    if worse - better >= max(_SPOILED_SHARE * known.sum(), 3.5 * (worse + better) ** 0.5, 1):
        yield message(
            "labels_shuffled",
            "Labels look shuffled or shifted: of {rows:,} rows, {worse:,} were changed away from "
            "what the champion predicts, and {better:,} towards it.",
            rows=known.sum(),
            worse=worse,
            better=better,
        )
    elif moved >= _RELABELLED_SHARE and worse > better:
        yield message(
            "many_relabelled",
            "Labels look shuffled or shifted: {share:.0%} of them were changed.",
            share=moved,
        )


def below_record(champion: Predictions, record: float | None) -> Iterator[str]:
    """Check the champion on all of today's rows against `record`, its held-out score on its own data."""
    if len(champion) < _MIN_ROWS:
        return
    expected = _expected_score(champion, record)
    if _is_far_below(champion, expected):
        yield far_below(champion.score(), expected, message("todays_labels", "today's labels"))


def unlearnable_rows(champion: Predictions, challenger: Predictions, record: float | None) -> Iterator[str]:
    """Check the two models' predictions for the rows that the champion lacked.

    A new kind of text differs from wrong labels in that the challenger learns it.
    """
    if len(champion) < _MIN_ROWS:
        return
    expected = _expected_score(champion, record)
    if _is_far_below(champion, expected) and _is_far_below(challenger, expected):
        found = far_below(champion.score(), expected, message("added_rows", "the added rows"))
        fails_too = message("challenger_fails_too", "The challenger can't learn them either.")
        yield join_messages([found, fails_too])


def _expected_score(predictions: Predictions, record: float | None) -> float:
    """Hard rows are no sign of broken data, so a model is held only to what its own confidence expects."""
    return min(predictions.expected_score(), 1.0 if record is None else record)


def _is_far_below(predictions: Predictions, expected: float) -> bool:
    if len(predictions) < _MIN_ROWS:
        return False
    beyond_chance = expected - 4 * cautious_error(expected, len(predictions))
    return predictions.score() < min(_FAR_BELOW * expected, beyond_chance)


def titles_below_record(score: float, record: float | None, count: int) -> Iterator[str]:
    if record and count >= _MIN_ROWS and score < min(record / 2, record - 2 * cautious_error(record, count)):
        yield far_below(score, record, message("todays_titles", "today's titles"))


def far_below(score: float, record: float, where: str) -> str:
    return message(
        "far_below_record",
        "The champion scores {score:.2f} on {where}, far below its own record of {record:.2f}.",
        score=score,
        where=where,
        record=record,
    )


def no_skill(challenger: Predictions) -> Iterator[str]:
    """On skewed data a useful model may be less accurate than the commonest class, but it still beats chance."""
    count = len(challenger.rows)
    if count < _MIN_ROWS or challenger.skill() > _MIN_SKILL:
        return
    score, commonest = challenger.score(), challenger.majority_score()
    if score <= commonest + 2 * cautious_error(commonest, count):
        yield message(
            "no_skill",
            "The challenger scores {score:.2f}, no better than the commonest class at {commonest:.2f}.",
            score=score,
            commonest=commonest,
        )
