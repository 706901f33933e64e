"""What the two review queues are worth, on banking77. The data set's own labels stand in for the person.

`check` swaps 5% of banking77_10shot's labels, and counts those in a queue of that length. `tail` does so
on a long tail of banking77's classes, whose sizes follow Zipf's law. `label` follows the
label queue from 300 random labels, beside random picking. It scores on 2,000 rows held out of train, and on
the test part only under --test.
"""

import argparse
import json
import lzma
import random
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from ruamel.yaml import YAML

from benchmarks.corpora import WORK, arguments
from benchmarks.measure import print_table
from pipeline.base.console import log
from pipeline.base.files import atomic_folder, write_text
from pipeline.base.locate import Locator
from pipeline.classify.base import Classifier
from pipeline.corpus.corrections import read_corrections
from pipeline.corpus.prepare import build
from pipeline.corpus.settings import DatasetSettings
from pipeline.models import model_class
from pipeline.pretrained.cache import cached_in
from pipeline.review.advisor import Advisor
from pipeline.review.check_queue import OutOfFoldPredictions, check_queue
from pipeline.review.correction_log import CorrectionsFile
from pipeline.review.dataset import Dataset
from pipeline.review.label_queue import label_queue
from pipeline.review.session import Session
from pipeline.runtime.model import TrainedModel
from pipeline.text.processor import TextProcessor
from pipeline.training.model import FitContext
from pipeline.training.saving import save_model

LARGEST_CLASS = 120
SWAPPED_SHARE = 0.05
FIRST_LABELS = 300
QUEUE_LABELS = 900
RANDOM_LABELS = (300, 600, 900, 1200, 1500)
HELD_OUT = 2000

Rows = list[dict[str, Any]]


class Trial:
    """A source and its corrections, which are prepared and trained on as `dvc repro` would."""

    def __init__(self, rows: Rows, folder: Path, options: argparse.Namespace) -> None:
        self.folder = folder
        self.options = options
        write_text(folder / "source.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
        entry = {
            "source": "source.jsonl",
            "text": "text",
            "label": "label",
            "split": "split",
            "language": "en",
        }
        self.settings = DatasetSettings.parse(entry, "banking77")
        self.text = TextProcessor("en", self.settings.clean)
        self.retrain()

    def retrain(self) -> None:
        corrections = self.folder / "corrections.jsonl"
        with atomic_folder(self.folder / "prepared") as draft:
            build(self.settings, Locator(self.folder, self.folder), draft, read_corrections(corrections))
        self.dataset = Dataset.load("banking77", self.settings, self.folder / "prepared")
        self.file = CorrectionsFile(self.dataset, corrections, self.folder / "lock")
        kind = model_class(self.options.model)
        model = kind(kind.settings_class.parse(YAML(typ="safe").load(self.options.settings), "--settings"))
        assert isinstance(model, Classifier)
        rows = self.dataset.rows.values()
        unlabelled = self.text([row.text for row in rows if not row.label])
        context = FitContext("en", unlabelled=lambda: unlabelled, cache=self.options.cache)
        model.fit(self.dataset.labelled("train"), self.dataset.labelled("validation"), context)
        self.model = model

    def accuracy(self) -> float:
        return self.model.score(self.dataset.labelled("test"))

    def advisor(self) -> Advisor:
        with atomic_folder(self.folder / "model") as draft:
            train = self.dataset.labelled("train")
            validation = self.dataset.labelled("validation")
            save_model(draft, self.options.model, self.model, self.text, train, validation)
        return Advisor(TrainedModel.load(self.folder / "model"))


def read_rows(name: str, options: argparse.Namespace) -> tuple[Rows, Rows]:
    """The train rows and the test rows."""
    with lzma.open(options.data_dir / f"en/{name}.jsonl.xz", "rt", encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    return [row for row in rows if row["split"] == "train"], [row for row in rows if row["split"] == "test"]


def check(seed: int, folder: Path, options: argparse.Namespace) -> dict[str, float]:
    train, test = read_rows("banking77_10shot", options)
    return find_swapped(train, test, sorted({row["label"] for row in train}), seed, folder, options)


def tail(seed: int, folder: Path, options: argparse.Namespace) -> dict[str, float]:
    rng = random.Random(seed)
    rows, test = read_rows("banking77", options)
    classes = sorted({row["label"] for row in rows})
    rng.shuffle(classes)
    train = []
    for rank, name in enumerate(classes, 1):
        own = [row for row in rows if row["label"] == name]
        train += rng.sample(own, min(len(own), max(2, round(LARGEST_CLASS / rank))))
    return find_swapped(train, test, [row["label"] for row in train], seed, folder, options)


def find_swapped(
    train: Rows, test: Rows, classes: list[str], seed: int, folder: Path, options: argparse.Namespace
) -> dict[str, float]:
    """Swap some labels for others drawn from `classes`, and look for them in the check queue."""
    rng = random.Random(seed)
    truth = {}
    swapped = rng.sample(train, round(SWAPPED_SHARE * len(train)))
    for row in swapped:
        truth[row["text"]] = row["label"]
        row["label"] = rng.choice([label for label in classes if label != row["label"]])
    trial = Trial(train + test, folder, options)
    right = dict(zip(trial.text(list(truth)).texts, truth.values(), strict=True))
    queue = check_queue(
        trial.dataset, OutOfFoldPredictions(trial.model.held_out, trial.model.labels, multilabel=False)
    )
    found = [item for item in queue if item.row.text in right]
    return {
        "Swapped labels in a queue of that length": sum(item in found for item in queue[: len(right)])
        / len(right),
        "Swapped labels in the whole queue": len(found) / len(right),
        "Of those, with the right suggestion": fmean(
            item.suggested == right[item.row.text] for item in found
        ),
        "Rows in the whole queue": len(queue),
        "Labelled rows": len(train),
    }


def label(seed: int, folder: Path, options: argparse.Namespace) -> dict[str, float]:
    train, test = read_rows("banking77", options)
    random.Random(seed).shuffle(train)
    if not options.test:
        test = [{**row, "split": "test"} for row in train[:HELD_OUT]]
        train = train[HELD_OUT:]

    def with_labels(count: int) -> Trial:
        rows = train[:count] + [{**row, "label": None} for row in train[count:]]
        return Trial(rows + test, folder, options)

    accuracies = {f"Random, {count:,} labels": with_labels(count).accuracy() for count in RANDOM_LABELS}
    trial = with_labels(FIRST_LABELS)
    texts = trial.text([row["text"] for row in train]).texts
    truth = dict(zip(texts, (row["label"] for row in train), strict=True))
    for count in range(FIRST_LABELS + options.size, QUEUE_LABELS + 1, options.size):
        session = Session(trial.file, [], label_queue(trial.dataset, trial.advisor()), options.size)
        with trial.file.edit() as corrections:
            for item in session.batch():
                corrections.decide(item.row, truth[item.row.text])
        trial.retrain()
        accuracies[f"Queue, {count:,} labels"] = trial.accuracy()
    return accuracies


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("queue", choices=["check", "tail", "label"])
    parser.add_argument("--model", default="best")
    parser.add_argument("--settings", default="{}", help="the model's, as YAML")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--size", type=int, default=100, help="labels between one training and the next")
    parser.add_argument("--cache", type=Path, default=WORK / "cache", help="of sentence vectors")
    parser.add_argument("--test", action="store_true")
    options = parser.parse_args()
    log.setLevel("ERROR")
    measure = {"check": check, "tail": tail, "label": label}[options.queue]
    results = []
    for seed in options.seeds:
        with TemporaryDirectory() as folder, cached_in(options.cache):
            results.append(measure(seed, Path(folder), options))
    figures = {name: np.array([result[name] for result in results]) for name in results[0]}
    print_table(
        [options.model, "Mean", "By seed"],
        ([name, f"{each.mean():.3f}", ", ".join(f"{x:.3g}" for x in each)] for name, each in figures.items()),
    )


if __name__ == "__main__":
    main()
