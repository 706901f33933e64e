"""A classifier's mistakes on held-out rows: its weakest classes, and an example of each confusion."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

from pipeline.runtime.record import HeldOutAnswers
from pipeline.text.labels import split_labels

MAX_WEAK_CLASSES = 10


@dataclass(frozen=True)
class Mistake:
    key: str
    label: str
    predicted: str
    confidence: float
    text: str = ""


def weakest_classes(classes: Mapping[str, Mapping[str, float]]) -> list[str]:
    """The classes that have rows, by rising F1. Of equals, the larger comes first."""
    present = [label for label, scores in classes.items() if scores["support"]]
    return sorted(present, key=lambda label: (classes[label]["f1"], -classes[label]["support"], label))


def find_mistakes(answers: HeldOutAnswers) -> list[Mistake]:
    """Each missed label, with each label that was given in its place. The most confident come first."""
    mistakes = []
    for key, truth, predicted, confidence in zip(
        answers.keys, answers.truth, answers.predicted, answers.confidence, strict=True
    ):
        if truth != predicted:
            wanted, given = set(split_labels(truth)), set(split_labels(predicted))
            for label, other in product(sorted(wanted - given), sorted(given - wanted)):
                mistakes.append(Mistake(key, label, other, confidence))
    return sorted(mistakes, key=lambda mistake: -mistake.confidence)


def example_of(mistakes: list[Mistake], label: str, predicted: str | None = None) -> Mistake | None:
    """The most confident mistake on a class; with `predicted`, the one that took it for that class."""
    return next(
        (each for each in mistakes if each.label == label and predicted in (None, each.predicted)), None
    )


def weak_class_examples(mistakes: list[Mistake], classes: Mapping[str, Mapping[str, float]]) -> list[Mistake]:
    """A mistake for each of the weakest classes."""
    examples = (example_of(mistakes, label) for label in weakest_classes(classes)[:MAX_WEAK_CLASSES])
    return [example for example in examples if example]
