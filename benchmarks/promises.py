"""Whether the precision that is asked for is delivered, and whether held-out scores are true of new text.

Each run prepares a team's file, trains on it as the stages do, and then predicts rows that the file never held.
Finished runs are kept under benchmarks/work, so that an interrupted benchmark goes on where it stopped.
"""

import logging
import random
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.conditions import CONDITIONS, Sample
from benchmarks.corpora import WORK, arguments
from benchmarks.measure import print_table
from benchmarks.team import Team, write_table
from pipeline.base.console import log
from pipeline.base.files import read_json, write_json
from pipeline.models import ENSEMBLE
from pipeline.runtime.model import TrainedModel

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
            table = [[row.text, row.label, row.group] for row in sample.labelled]
            table += [[row.text, "", row.group] for row in sample.unlabelled]
            source = write_table(Path(scratch) / "rows.csv", ["text", "label", "group"], table)
            team = Team(Path(scratch), source, condition.split, encoder)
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
