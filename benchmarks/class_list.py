"""Whether the report's proposals find classes that are one class in truth.

Ten of banking77's classes are split in two at random, and `linear` learns from 20 labels a class. The halves
have 20 labels each, or share their class's 20. The proposals come from held-out rows, and are checked on test.
"""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from benchmarks.corpora import arguments, read_rows
from benchmarks.measure import print_table
from munseo import TextClassifier
from pipeline.report.class_advice import merge_advice
from pipeline.report.class_list import propose
from pipeline.report.held_out import read_predictions
from pipeline.runtime.model import TrainedModel

LABELS_PER_CLASS = 20
SPLIT_CLASSES = 10
PRECISION = 0.95
CONDITIONS = {"20 labels a half": 20, "10 labels a half": 10, "not split": 0}

Texts = dict[str, list[str]]


def read_texts(data_dir: Path, part: str) -> Texts:
    """The texts of one part, by class."""
    texts: Texts = {}
    for row in read_rows(data_dir / "en/banking77.jsonl.xz"):
        if row["split"] == part:
            texts.setdefault(row["label"], []).append(row["text"])
    return texts


def labelled(texts: Texts, split: set[str]) -> tuple[list[str], list[str]]:
    """All the texts and their labels. Those of a split class go to its halves in turn."""
    rows = [
        (text, f"{label}#{row % 2}" if label in split else label)
        for label, own in texts.items()
        for row, text in enumerate(own)
    ]
    return [text for text, _ in rows], [label for _, label in rows]


def accuracy_on_test(
    model: TrainedModel, texts: list[str], labels: list[str], group_of: dict[str, str]
) -> float:
    """The accuracy when each class's probability goes to its group."""
    groups = [group_of.get(label, label) for label in model.model.labels]
    names = np.unique(groups)
    summed = model.predict_proba(texts) @ (np.array(groups)[:, None] == names)  # [texts, groups]
    return float(np.mean(names[summed.argmax(1)] == [group_of.get(label, label) for label in labels]))


def trial(train: Texts, test: Texts, labels_per_half: int, seed: int) -> list[object]:
    """One row of the table."""
    rng = np.random.default_rng(seed)
    split = (
        set(rng.choice(sorted(train), SPLIT_CLASSES, replace=False).tolist()) if labels_per_half else set()
    )
    sample = {
        label: rng.permutation(own).tolist()[: 2 * labels_per_half if label in split else LABELS_PER_CLASS]
        for label, own in sorted(train.items())
    }
    classifier = TextClassifier("linear").fit(*labelled(sample, split))
    model = classifier.model_
    assert model.held_out
    assert model.held_out_answers
    predictions = read_predictions(model.folder, model.held_out_answers)
    proposals = propose(predictions, PRECISION, predictions.classes)
    assert proposals.parents
    found = sum(merge.label.partition("#")[0] == merge.into.partition("#")[0] for merge in proposals.merges)
    result = {"class_list": asdict(proposals), "held_out": {"learning_curve": model.held_out.learning_curve}}
    parent_of = {
        child: parent for parent, children in proposals.parents.children.items() for child in children
    }
    # A class with twice the labels counts twice on test too.
    weighted = {label: own * (len(sample[label]) // LABELS_PER_CLASS) for label, own in test.items()}
    today, merged, grouped = (
        accuracy_on_test(model, *labelled(weighted, split), groups)
        for groups in ({}, proposals.rename, parent_of)
    )
    return [
        f"{found} of {len(proposals.merges)}",
        "yes" if merge_advice(result) else "no",
        f"{proposals.merged.accuracy - proposals.today.accuracy:+.3f} / {merged - today:+.3f}",
        f"{proposals.today.coverage:.0%} to {proposals.merged.coverage:.0%}",
        f"{proposals.parents.outcome.accuracy:.3f} / {grouped:.3f}",
    ]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    train, test = read_texts(options.data_dir, "train"), read_texts(options.data_dir, "test")
    header = ["Split classes found", "Blames the class list", "Gain in accuracy, told / on test"]
    header += ["Automation", "Parents' accuracy, told / on test"]
    rows = (
        [condition, seed, *trial(train, test, labels_per_half, seed)]
        for condition, labels_per_half in CONDITIONS.items()
        for seed in range(options.seeds)
    )
    print_table(["Condition", "Seed", *header], rows)


if __name__ == "__main__":
    main()
