"""The stages at scale, on the 712,404 film reviews of `nsmc_raw`, through `munseo init` and `dvc repro`.

Every case runs on one thread, in a new workspace under benchmarks/work/scale. `fasttext` needs Debian's program of
that name, and trains on the same rows as `linear`, which must come before it.
"""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas
import psutil

from benchmarks.commands import run
from benchmarks.corpora import WORK, arguments
from benchmarks.measure import print_table
from benchmarks.peers import FASTTEXT
from pipeline.base.files import read_json
from pipeline.workspace.editing import set_keys

FOLDER = WORK / "scale"
MUNSEO = [sys.executable, "-m", "pipeline"]
REPRO = [sys.executable, "-m", "dvc", "repro"]
LABELLED_ROWS, UNLABELLED_ROWS = 1000, 200_000
_MIN_SECONDS_SHOWN = 2

Row = list[str]


@dataclass
class Usage:
    cpu_seconds: float = 0.0
    peak_gb: float = 0.0

    def cells(self) -> list[str]:
        return [f"{self.cpu_seconds:.0f}", f"{self.peak_gb:.2f}"]


def watched(command: list[str], folder: Path) -> tuple[Usage, dict[str, Usage]]:
    """Run a command. Returns the usage of all its processes together, and that of each stage that it starts."""
    whole, stages = Usage(), dict[str, Usage]()
    before = os.times()
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    with psutil.Popen(command, cwd=folder, env=environment, stdout=sys.stderr) as child:
        while child.poll() is None:
            with suppress(psutil.Error):
                family = [child, *child.children(recursive=True)]
                whole.peak_gb = max(whole.peak_gb, sum(each.memory_info().rss for each in family) / 1e9)
                for process in family:
                    if "stage" in (words := process.cmdline()):
                        stage = stages.setdefault(" ".join(words[words.index("stage") + 1 :]), Usage())
                        stage.cpu_seconds = max(stage.cpu_seconds, sum(process.cpu_times()[:2]))
                        stage.peak_gb = max(stage.peak_gb, process.memory_info().rss / 1e9)
            time.sleep(0.1)
    if child.returncode:
        raise SystemExit(f"{' '.join(command)} exited with {child.returncode}")
    after = os.times()
    whole.cpu_seconds = sum(after[2:4]) - sum(before[2:4])  # the children's user and system time
    return whole, stages


def new_workspace(name: str, reviews: pandas.DataFrame, models: str) -> Path:
    folder = FOLDER / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    reviews.to_csv(folder / "reviews.csv", index=False)
    options = ["--data", "reviews.csv", "--text", "review", "--label", "rating", "--models", models]
    run(folder, "pipeline", "init", ".", *options)
    return folder


def reproduce(folder: Path) -> Iterator[Row]:
    """A row for each stage that takes some time, and one for all of `dvc repro`."""
    whole, stages = watched(REPRO, folder)
    for name, usage in stages.items():
        stage, _, entry = name.partition(" ")
        metrics = folder / "reports" / "models" / entry / "metrics.json"
        accuracy = f"{read_json(metrics)['accuracy']:.4f}" if stage == "train" else ""
        if usage.cpu_seconds >= _MIN_SECONDS_SHOWN:
            yield [name, *usage.cells(), accuracy]
    yield ["all of dvc repro", *whole.cells(), ""]


def linear(reviews: pandas.DataFrame, rows: int | None = None) -> Iterator[Row]:
    """Train `linear`, and write a review sheet."""
    folder = new_workspace(f"linear-{rows or 'all'}", reviews[:rows], "linear")
    yield from reproduce(folder)
    usage, _ = watched([*MUNSEO, "review", "reviews", "--out", "sheet.csv"], folder)
    yield [f"review --out: {len(pandas.read_csv(folder / 'sheet.csv')):,} rows", *usage.cells(), ""]


def fasttext(reviews: pandas.DataFrame) -> Iterator[Row]:
    folder = FOLDER / "linear-all"
    documents = pandas.read_parquet(folder / "data/prepared/reviews/documents.parquet")
    lines = "__label__" + documents["label"] + " " + documents["text"].str.split().str.join(" ") + "\n"
    for part in ("train", "test"):
        (folder / f"{part}.txt").write_text("".join(lines[documents["split"] == part]), encoding="utf-8")
    settings = [text for key, value in FASTTEXT.items() for text in (f"-{key}", str(value))]
    command = ["fasttext", "supervised", "-input", "train.txt", "-output", "fasttext", "-thread", "1"]
    usage, _ = watched([*command, *settings, "-verbose", "0"], folder)
    tested = subprocess.check_output(["fasttext", "test", "fasttext.bin", "test.txt"], cwd=folder, text=True)
    yield ["fasttext supervised", *usage.cells(), dict(map(str.split, tested.splitlines()))["P@1"]]


def unlabelled(reviews: pandas.DataFrame) -> Iterator[Row]:
    """Few labels and many unlabelled rows, and then 1% more of those."""
    reviews = reviews.assign(rating=reviews["rating"].astype(str).where(reviews.index < LABELLED_ROWS, ""))
    rows = LABELLED_ROWS + UNLABELLED_ROWS
    folder = new_workspace("unlabelled", reviews[:rows], "linear")
    yield from reproduce(folder)
    reviews[: rows + UNLABELLED_ROWS // 100].to_csv(folder / "reviews.csv", index=False)
    yield from ([f"again: {name}", *cells] for name, *cells in reproduce(folder))


def han(reviews: pandas.DataFrame, share: float = 1.0) -> Iterator[Row]:
    """`han` with jamo vectors, for two epochs, beside `linear`."""
    folder = new_workspace(f"han-{share}", reviews[: round(share * len(reviews))], "jamo,han")
    set_keys(folder / "params.yaml", "models", "reviews-han", {"epochs": 2}, [])
    yield from reproduce(folder)


CASES: dict[str, Callable[[pandas.DataFrame], Iterator[Row]]] = {
    "linear": linear,
    "fasttext": fasttext,
    "linear-70000": partial(linear, rows=70_000),
    "unlabelled": unlabelled,
    "han-tenth": partial(han, share=0.1),
    "han": han,
}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    options = parser.parse_args()
    reviews = pandas.read_csv(options.data_dir / "ko/nsmc_raw.csv.xz", keep_default_na=False)
    rows = ([name, *row] for name in options.cases for row in CASES[name](reviews))
    print_table(["Case", "Step", "CPU seconds", "Peak GB", "Test accuracy"], rows)


if __name__ == "__main__":
    main()
