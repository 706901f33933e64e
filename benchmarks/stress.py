"""Every stage on some NSMC reviews, and on ten times as many: CPU seconds and peak memory.

Each stage's time includes starting its process. The crawl reads a saved page for each 50 reviews, and the title
model gets a tenth of the reviews, with their first words as titles.
"""

import csv
import html
import lzma
import os
import subprocess
import sys
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corpora import arguments
from benchmarks.measure import print_table, timed
from pipeline.workspace.create import create_workspace
from pipeline.workspace.plan import params_text, plan

STAGES = [
    *("check", "crawl pages", "prepare set", "tokenize set", "embed set-word2vec", "graph set-graph"),
    *(f"{stage} set-{model}" for model in ("linear", "han", "textgcn") for stage in ("train", "evaluate")),
    *("gather set-ensemble", "combine set-ensemble", "promote set-ensemble"),
    *("prepare titled", "tokenize titled", "train titles", "evaluate titles"),
]


def fill(folder: Path, reviews: list[list[str]]) -> None:
    def write(name: str, rows: list[list[str]]) -> None:
        with (folder / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)

    params = plan("set", {"source": "set.csv"}, ["han", "textgcn", "ensemble"])
    params["crawls"]["pages"] = {"source": "pages"}
    params["datasets"]["titled"] = {"source": "titled.csv", "tokenizer": "simple"}
    params["models"]["titles"] = {"model": "titles", "dataset": "titled", "features": "none", "epochs": 1}
    params["embeddings"]["set-word2vec"]["epochs"] = 2
    params["models"]["set-han"] |= {"epochs": 1, "batch_size": 64}
    params["models"]["set-textgcn"]["epochs"] = 3
    params["models"]["set-linear"] |= {"c": 0.5, "naive_bayes": True}
    create_workspace(folder, params_text(params))
    write("set.csv", [["text", "label"], *reviews])
    write(
        "titled.csv", [["text", "title"], *([text, " ".join(text.split()[:3])] for text, _ in reviews[::10])]
    )
    (folder / "pages").mkdir()
    for start in range(0, len(reviews), 50):
        lines = [html.escape(text) for text, _ in reviews[start : start + 50]]
        page = f"<meta charset=utf-8><article><h1>감상 {start}</h1><p>{'.<p>'.join(lines)}</article>"
        (folder / "pages" / f"{start}.html").write_text(page, encoding="utf-8")


def costs(reviews: list[list[str]]) -> dict[str, tuple[float, float]]:
    found = {}
    with TemporaryDirectory() as folder:
        fill(Path(folder), reviews)
        for stage in STAGES:
            before = os.times()
            command = [sys.executable, "-m", "pipeline", "stage", *stage.split()]
            _, peak = timed(command, cwd=folder, stdout=subprocess.DEVNULL)
            found[stage] = sum(os.times()[2:4]) - sum(before[2:4]), peak
    return found


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--rows", type=int, default=10_000, help="in the smaller run")
    options = parser.parse_args()
    with lzma.open(options.data_dir / "ko/ratings_train.txt.xz", "rt", encoding="utf-8") as file:
        reviews = [line.rstrip("\n").split("\t")[1:] for line in islice(file, 1, 10 * options.rows + 1)]
    small, large = costs(reviews[: options.rows]), costs(reviews)
    print_table(
        ["Stage", "Seconds", "At ten times", "GB", "At ten times"],
        (
            [s, f"{small[s][0]:.1f}", f"{large[s][0]:.1f}", f"{small[s][1]:.2f}", f"{large[s][1]:.2f}"]
            for s in STAGES
        ),
    )


if __name__ == "__main__":
    main()
