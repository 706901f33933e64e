"""Whether the precision that is asked for is delivered, and whether held-out scores are true of new text.

Each run prepares a team's file, trains on it as the stages do, and then predicts rows that the file never held.
Finished runs are kept under benchmarks/work, so that an interrupted benchmark goes on where it stopped.
"""

import csv
import logging
import random
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.conditions import CONDITIONS, Condition, Sample
from benchmarks.corpora import WORK, arguments
from benchmarks.measure import print_table
from pipeline.base.console import log
from pipeline.base.files import read_json, write_json
from pipeline.base.locate import Locator
from pipeline.classify.base import Classifier
from pipeline.classify.ensemble import Ensemble, EnsembleSettings, TrainedMember
from pipeline.corpus.prepare import prepare
from pipeline.corpus.settings import DatasetSettings
from pipeline.models import ENSEMBLE, model_class
from pipeline.runtime.model import TrainedModel
from pipeline.text.parquet import read_documents
from pipeline.text.processor import TextProcessor
from pipeline.text.tokenize_file import tokenize_file
from pipeline.training.model import FitContext
from pipeline.training.saving import save_model

SEEDS = {"linear": 20, "best": 3, ENSEMBLE: 3, "student": 3}
SURE = 0.95


@dataclass(frozen=True)
class Outcome:
    """What one model promised, and what it did with the new rows."""

    held_out_accuracy: float
    true_accuracy: float
    accepted: int
    """The answers that needed no review."""
    accepted_right: int
    sure: int
    """The answers with a confidence of `SURE` or more."""
    sure_right: int
    rows: int


class Team:
    """One prepared sample, and the models that are trained on it."""

    def __init__(self, folder: Path, sample: Sample, condition: Condition, encoder: str) -> None:
        self.folder = folder
        self.encoder = encoder
        self.models: dict[str, Classifier] = {}
        with (folder / "rows.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["text", "label", "group"])
            writer.writerows([row.text, row.label, row.group] for row in sample.labelled)
            writer.writerows([row.text, "", row.group] for row in sample.unlabelled)
        entry = {"source": "rows.csv", "text": "text", "label": "label", "split": condition.split}
        settings = DatasetSettings.parse(entry, "team")
        card = prepare(settings, Locator(folder, folder), folder)
        path = folder / "tokenized.parquet"
        tokenize_file(folder / "documents.parquet", path, None)
        self.text = TextProcessor(card["language"], settings.clean)
        self.train = read_documents(path, ["train"], "label", tokenized=False)
        self.validation = read_documents(path, ["validation"], "label", tokenized=False)
        rows = read_documents(path, ["train"], tokenized=False)
        unlabelled = rows.take([row for row, label in enumerate(rows.labels) if label is None])
        self.context = FitContext(card["language"], unlabelled=lambda: unlabelled, cache=WORK / "cache")

    def trained(self, kind: str) -> Classifier:
        """The model of this kind, trained and saved at the first call. The ensemble is of `best` and `linear`."""
        if kind in self.models:
            return self.models[kind]
        teacher = None
        if kind == ENSEMBLE:
            model = Ensemble(EnsembleSettings())
            model.members = [TrainedMember(name, name, self.trained(name)) for name in ("best", "linear")]
        else:
            settings = {"encoder": self.encoder} if kind == "best" else {}
            model = model_class(kind)(model_class(kind).settings_class.parse(settings, kind))  # type: ignore[assignment]
        if kind == "student":
            self.trained("best")
            teacher = self.folder / "best"
        model.fit(self.train, self.validation, replace(self.context, features=teacher))
        (self.folder / kind).mkdir()
        save_model(self.folder / kind, kind, model, self.text, self.train, self.validation, teacher=teacher)
        self.models[kind] = model
        return model


def measure(model: TrainedModel, sample: Sample, precision: float) -> Outcome:
    answers = model.predict([row.text for row in sample.new], precision)
    right = np.array([answer["label"] == row.label for answer, row in zip(answers, sample.new, strict=True)])
    accepted = np.array([not answer["needs_review"] for answer in answers])
    sure = np.array([answer["confidence"] >= SURE for answer in answers])
    assert model.held_out_answers
    return Outcome(
        held_out_accuracy=float(model.held_out_answers.correct().mean()),
        true_accuracy=float(right.mean()),
        accepted=int(accepted.sum()),
        accepted_right=int(right[accepted].sum()),
        sure=int(sure.sum()),
        sure_right=int(right[sure].sum()),
        rows=len(right),
    )


def run(name: str, seed: int, kinds: list[str], data_dir: Path, encoder: str) -> dict[str, Outcome]:
    """The outcome of each kind of model on one draw of a condition."""
    paths = {
        kind: WORK / "promises" / encoder.replace("/", "-") / f"{name} {kind} {seed}.json" for kind in kinds
    }
    missing = [kind for kind in kinds if not paths[kind].exists()]
    if missing:
        condition = CONDITIONS[name]
        sample = condition.draw(data_dir, random.Random(seed))
        with TemporaryDirectory() as scratch:
            team = Team(Path(scratch), sample, condition, encoder)
            for kind in missing:
                team.trained(kind)
                outcome = measure(TrainedModel.load(team.folder / kind), sample, condition.precision)
                write_json(paths[kind], asdict(outcome))
    return {kind: Outcome(**read_json(path)) for kind, path in paths.items()}


def summary(outcomes: list[Outcome], asked: float) -> list[str]:
    """A run that automates nothing breaks no promise. It shows in the coverage."""
    delivered = [each.accepted_right / each.accepted for each in outcomes if each.accepted]
    missed = sum(precision < asked for precision in delivered)
    sure = sum(each.sure for each in outcomes)
    return [
        f"{asked:.2f}",
        f"{np.mean(delivered):.3f} ({min(delivered):.3f})" if delivered else "–",
        f"{len(outcomes) - missed} of {len(outcomes)}",
        f"{np.mean([each.accepted / each.rows for each in outcomes]):.0%}",
        f"{np.mean([each.held_out_accuracy for each in outcomes]):.3f}",
        f"{np.mean([each.true_accuracy for each in outcomes]):.3f}",
        f"{sum(each.sure_right for each in outcomes) / sure:.3f}" if sure else "–",
    ]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--conditions", nargs="+", choices=list(CONDITIONS), default=list(CONDITIONS))
    parser.add_argument("--models", nargs="+", choices=list(SEEDS), default=list(SEEDS))
    parser.add_argument("--encoder", default="none", help="the sentence encoder of `best`")
    options = parser.parse_args()
    log.setLevel(logging.ERROR)
    table = []
    for name in options.conditions:
        runs = []
        for seed in range(max(SEEDS[kind] for kind in options.models)):
            kinds = [kind for kind in options.models if seed < SEEDS[kind]]
            runs.append(run(name, seed, kinds, options.data_dir, options.encoder))
        for kind in options.models:
            outcomes = [each[kind] for each in runs if kind in each]
            table.append([name, kind, *summary(outcomes, CONDITIONS[name].precision)])
    columns = ["Asked", "Delivered (worst)", "Met", "Coverage", "Held out", "True", f"Right at {SURE}"]
    print_table(["Condition", "Model", *columns], table)


if __name__ == "__main__":
    main()
