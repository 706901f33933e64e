"""Time and peak memory of prepare on a small and a ten times larger CSV of short Korean rows.

    python -m benchmarks.prepare [--rows 200000]

The rows are NSMC's words drawn at random, with 2% repeats and 2% near-copies, saved as CP949.
"""

import argparse
import csv
import json
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corpora import read_nsmc
from benchmarks.measure import peak_bytes, print_table


def write_rows(path: Path, count: int, words: list[str]) -> None:
    """Write a CSV of `count` rows made from `words`, some of which repeat or nearly repeat the row before."""
    rng = random.Random(0)
    text, label = "처음", "가"
    with path.open("w", encoding="cp949", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["번호", "내용", "유형"])
        for number in range(count):
            kind = rng.random()
            if kind > 0.04:
                text = " ".join(rng.choices(words, k=rng.randint(4, 20)))
                label = rng.choice("가나다라마")
            writer.writerow([number, f"{text} 끝" if kind < 0.02 else text, label])


def measure(path: Path) -> None:
    """Runs in a process of its own. Imports are left out of the time, since they would flatter the ratio."""
    import scipy.sparse.csgraph  # noqa: F401

    from pipeline.base.locate import Locator
    from pipeline.corpus.prepare import prepare
    from pipeline.corpus.settings import DatasetSettings

    with TemporaryDirectory() as folder:
        wall, cpu = time.perf_counter(), time.process_time()
        card = prepare(DatasetSettings(source=str(path)), Locator(path.parent, path.parent), Path(folder))
        times = {"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu}
    print(json.dumps({**card["counts"], **times, "peak": peak_bytes()}))


def main() -> None:
    """Measure both sizes, each in a process of its own, and print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, default=Path("../shared/data"))
    parser.add_argument("--rows", type=int, default=200_000, help="rows in the smaller file")
    parser.add_argument("--measure", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        measure(options.measure)
        return
    reviews, _ = read_nsmc(options.data_dir, "test")
    words = [word for review in reviews for word in review.split()]
    results = []
    with TemporaryDirectory() as folder:
        for count in (options.rows, 10 * options.rows):
            write_rows(path := Path(folder) / "rows.csv", count, words)
            command = [sys.executable, "-m", "benchmarks.prepare", "--measure", str(path)]
            results.append(json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout))
    print_table(
        ["Rows", "Documents", "Seconds", "CPU seconds", "Peak memory (MB)"],
        (
            [
                f"{r['rows']:,}",
                f"{r['documents']:,}",
                f"{r['wall']:.1f}",
                f"{r['cpu']:.1f}",
                f"{r['peak'] / 1e6:,.0f}",
            ]
            for r in results
        ),
    )


if __name__ == "__main__":
    main()
