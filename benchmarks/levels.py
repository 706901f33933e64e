"""What a tree of labels is worth on hwu64_10shot: 18 scenarios above 64 intents, with 10 labels an intent.

Two workspaces are made by `munseo init` with default settings: one with `levels`, and one in which each pair of
scenario and intent is a flat class. They share one cache of sentence vectors.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

import pipeline
from benchmarks.corpora import WORK, arguments, read_rows
from benchmarks.measure import print_table
from pipeline.base.files import write_text
from pipeline.metrics.classification import accuracy_interval
from pipeline.pretrained.cache import cached_in
from pipeline.runtime.prediction import Prediction

FOLDER = WORK / "levels"
CACHE = FOLDER / "cache"
LEVELS = ("scenario", "intent")


def trained(name: str, rows: list[dict[str, Any]], options: list[str], model: str) -> Path:
    """The folder of a model that `dvc repro` trained in a workspace of this name."""
    folder = FOLDER / name
    if not (folder / "params.yaml").exists():
        write_text(folder / "rows.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
        command = [sys.executable, "-m", "pipeline", "init", ".", "--data", "rows.jsonl", "--name", "hwu"]
        subprocess.run([*command, "--models", model, *options], cwd=folder, check=True)
        CACHE.mkdir(exist_ok=True)
        (folder / ".munseo").mkdir(exist_ok=True)
        (folder / ".munseo" / "cache").symlink_to(CACHE)
    command = [sys.executable, "-m", "dvc", "repro", f"train@hwu-{model}"]
    subprocess.run(command, cwd=folder, check=True, stdout=sys.stderr)
    return folder / "models" / f"hwu-{model}"


def table_row(name: str, correct: list[bool], is_sure: list[bool]) -> list[str]:
    """Accuracy, coverage, and the precision of the sure answers with its interval."""
    sure = np.array(correct)[is_sure]
    precision = "{:.3f} ({:.3f}–{:.3f})".format(sure.mean(), *accuracy_interval(sure)) if len(sure) else ""
    return [name, f"{np.mean(correct):.3f}", f"{np.mean(is_sure):.3f}", precision]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--model", default="best")
    parser.add_argument("--precision", type=float, default=0.95)
    options = parser.parse_args()
    rows = read_rows(options.data_dir / "en/hwu64_10shot.jsonl.xz")
    for row in rows:
        row["pair"] = row["intent"] and f"{row['scenario']}/{row['intent']}"
    test = [row for row in rows if row["split"] == "test"]

    def answers(name: str, *init_options: str) -> list[tuple[dict[str, Any], Prediction]]:
        model = pipeline.load(
            trained(name, rows, list(init_options), options.model), precision=options.precision
        )
        with cached_in(CACHE):
            return list(zip(test, model.predict([row["text"] for row in test]), strict=True))

    tree = answers("tree", "--level", LEVELS[0], "--level", LEVELS[1])
    flat = answers("flat", "--label", "pair")
    correct = [answer["label"] == row["pair"] for row, answer in flat]
    table = [table_row("Flat", correct, [not answer["needs_review"] for _, answer in flat])]
    for length, level in enumerate(LEVELS, 1):
        correct = [answer["path"][:length] == [row[name] for name in LEVELS[:length]] for row, answer in tree]
        table.append(table_row(level, correct, [len(answer["sure_path"]) >= length for _, answer in tree]))
    print_table(["Level", "Accuracy", f"Automated at {options.precision:g}", "Their precision"], table)


if __name__ == "__main__":
    main()
