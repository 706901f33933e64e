"""`munseo predict` from file to file, beside fastText's command, on 712,404 film reviews in 10 classes.

The case `prepare` times that stage's work on the same file, through `munseo inspect`.

Each figure is a whole command, start-up included. It needs the program `fasttext` (Debian's package of that
name). The first run trains both models on nine tenths of the rows, and keeps them under benchmarks/work.
"""

import os
import resource
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas

from benchmarks.corpora import WORK, arguments
from benchmarks.measure import print_table, timed
from benchmarks.peers import FASTTEXT
from pipeline.base.files import write_json

FOLDER = WORK / "predict"
MUNSEO = [sys.executable, "-m", "pipeline", "predict", "model"]
IN_PYTHON = """
import munseo
munseo.load("model").predict(open("reviews.txt", encoding="utf-8").read().split("\\n")[:-1])
"""


@dataclass(frozen=True)
class Case:
    """A command that runs in `FOLDER`."""

    command: list[str]
    cores: int = 1
    reads_standard_input: bool = False
    folder: str = "."


CASES = {
    "fasttext": Case(["fasttext", "predict-prob", "fasttext.bin", "reviews.txt"]),
    "csv": Case([*MUNSEO, "reviews.csv", "--out", "o.csv", "--no-scores"]),
    "csv-scores": Case([*MUNSEO, "reviews.csv", "--out", "o.csv"]),
    "parquet": Case([*MUNSEO, "reviews.parquet", "--out", "o.parquet", "--no-scores"]),
    "jsonl": Case([*MUNSEO, "reviews.jsonl", "--out", "o.jsonl", "--no-scores"]),
    "stdin": Case([*MUNSEO, "--no-scores"], reads_standard_input=True),
    "python": Case([sys.executable, "-c", IN_PYTHON]),
    "prepare": Case([*MUNSEO[:-2], "inspect", "reviews.csv", "--text", "review", "--label", "rating"]),
    "csv-two-cores": Case([*MUNSEO, "reviews.csv", "--out", "o.csv", "--no-scores"], cores=2),
    "csv-ray": Case(
        [*MUNSEO[:-1], "../model", "../reviews.csv", "--out", "o.csv", "--no-scores"], 2, folder="ray"
    ),
}


def write_inputs(reviews: pandas.DataFrame) -> None:
    """The same rows in each format, and a workspace that names a local Ray cluster."""
    (FOLDER / "ray").mkdir(parents=True, exist_ok=True)
    (FOLDER / "ray" / "dvc.yaml").touch()
    write_json(FOLDER / "ray" / "params.yaml", {"cluster": {"address": "local"}})
    reviews.to_csv(FOLDER / "reviews.csv", index=False)
    reviews.to_parquet(FOLDER / "reviews.parquet", index=False)
    reviews.to_json(FOLDER / "reviews.jsonl", orient="records", lines=True, force_ascii=False)
    lines = reviews["review"].str.split().str.join(" ") + "\n"
    (FOLDER / "reviews.txt").write_text("".join(lines), encoding="utf-8")
    labelled = "__label__" + reviews["rating"].astype(str) + " " + lines
    (FOLDER / "train.txt").write_text("".join(labelled[reviews.index % 10 > 0]), encoding="utf-8")


def train(reviews: pandas.DataFrame) -> None:
    """Train both models. The speed of predicting doesn't depend on `linear`'s settings, so they are not searched."""
    import munseo

    settings = [text for key, value in FASTTEXT.items() for text in (f"-{key}", str(value))]
    command = ["fasttext", "supervised", "-input", "train.txt", "-output", "fasttext", "-thread", "1"]
    subprocess.run([*command, *settings, "-verbose", "0"], cwd=FOLDER, check=True)
    rows = reviews[reviews.index % 10 > 0]
    classifier = munseo.TextClassifier("linear", {"c": 0.125, "naive_bayes": False})
    classifier.fit(rows["review"], rows["rating"]).save(FOLDER / "model")


def measure(case: Case) -> tuple[float, float, float]:
    """CPU seconds of the command and its children, seconds on the clock, and peak GB.

    Ray's workers are not the command's own children, so only the clock counts their time.
    """
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    environment = os.environ | {"OMP_NUM_THREADS": str(case.cores)}
    piped = FOLDER / "reviews.txt" if case.reads_standard_input else Path(os.devnull)
    with piped.open("rb") as lines, (FOLDER / "printed").open("wb") as printed:
        seconds, peak = timed(
            case.command, cwd=FOLDER / case.folder, env=environment, stdin=lines, stdout=printed
        )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, seconds, peak


def table_rows(names: list[str]) -> Iterator[list[str]]:
    """A row for fastText, and then for each case. Speeds compare CPU time on one core, and else the clock."""
    measured = {}
    for name in dict.fromkeys(["fasttext", *names]):
        cpu, clock, peak = measured[name] = measure(CASES[name])
        speed = measured["fasttext"][0] / cpu if CASES[name].cores == 1 else measured["fasttext"][1] / clock
        yield [name, f"{cpu:.1f}", f"{clock:.1f}", f"{speed:.2f}", f"{peak:.2f}"]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    options = parser.parse_args()
    if not (FOLDER / "model").exists():
        reviews = pandas.read_csv(options.data_dir / "ko/nsmc_raw.csv.xz", keep_default_na=False)
        write_inputs(reviews)
        train(reviews)
    header = ["Command", "CPU seconds", "Seconds", "Speed against fastText", "Peak GB"]
    print_table(header, table_rows(options.cases))


if __name__ == "__main__":
    main()
