"""Replays 30 nights of retraining on a growing set, with broken exports mixed in.

Every night's model is scored on rows that no export holds, which tells what promoting it truly gains or loses.
By default only the training and the decision run. --pipeline runs `dvc repro` and `munseo gc` with a webhook,
and kills one night's run.
"""

import logging
import shutil
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from benchmarks.corpora import WORK, arguments
from benchmarks.exports import FAULTS, Exports
from benchmarks.measure import print_table
from benchmarks.nightly_runs import Decisions, Pipeline
from pipeline.base.console import log
from pipeline.base.files import read_json, write_json

CLEAR_GAIN = 0.01


@dataclass(frozen=True)
class Result:
    night: int
    promoted: bool
    held: bool
    accuracy: float
    """The challenger's, on the untouched rows."""
    gain: float
    """Over the champion's."""


def replay(exports: Exports, nights: int, folder: Path, whole_pipeline: bool) -> list[Result]:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    source = folder / "news.csv"
    runner = (Pipeline if whole_pipeline else Decisions)(folder, source)
    truth = np.array([row.label for row in exports.untouched])
    results, champion_accuracy = [], 0.0
    for night in range(1, nights + 1):
        rows = exports.write(night, source)
        outcome = runner.run(night)
        answers = outcome.challenger.predict([row.text for row in exports.untouched])
        accuracy = float(np.mean(np.array([answer["label"] for answer in answers]) == truth))
        results.append(Result(night, outcome.promoted, outcome.held, accuracy, accuracy - champion_accuracy))
        print(
            f"{rows} rows, {FAULTS[night].name if night in FAULTS else 'sound'}: {results[-1]}",
            file=sys.stderr,
        )
        if outcome.promoted:
            champion_accuracy = accuracy
    return results


def summary(results: list[Result]) -> list[str]:
    bad = [each for each in results if each.night in FAULTS]
    good = [each for each in results[1:] if each.night not in FAULTS]
    gaining = [each for each in good if each.gain >= CLEAR_GAIN]
    promoted = [each for each in results if each.promoted]
    return [
        f"{sum(each.promoted for each in bad)} of {len(bad)}",
        f"{sum(each.held for each in bad)}",
        f"{sum(each.promoted for each in good)} of {len(good)}",
        f"{sum(each.held for each in good)}",
        f"{sum(each.promoted for each in gaining)} of {len(gaining)}",
        f"{max(0.0, -100 * min(each.gain for each in promoted)):.1f}",
        f"{promoted[0].accuracy:.3f} to {promoted[-1].accuracy:.3f}",
    ]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--nights", type=int, default=30)
    parser.add_argument(
        "--seeds", type=int, nargs="+", default=[0, 1, 2], help="of the order in which rows arrive"
    )
    parser.add_argument("--pipeline", action="store_true")
    options = parser.parse_args()
    log.setLevel(logging.ERROR)
    table = []
    for seed in options.seeds:
        for with_ids in (True, False):
            name = f"{options.nights} {seed} {with_ids} {options.pipeline}"
            path = WORK / "nights" / f"{name}.json"  # an interrupted benchmark goes on from here
            if not path.exists():
                exports = Exports(options.data_dir, seed, with_ids)
                results = replay(exports, options.nights, WORK / "nights" / "workspace", options.pipeline)
                write_json(path, [asdict(result) for result in results])
            results = [Result(**each) for each in read_json(path)]
            table.append([str(seed), "yes" if with_ids else "no", *summary(results)])
    columns = ["Bad nights promoted", "Held", "Good nights promoted", "Held", "Of those that gain a point"]
    print_table(["Seed", "Ids", *columns, "Largest fall, points", "Champion's accuracy"], table)


if __name__ == "__main__":
    main()
