"""`munseo init` and `dvc repro` on all of NSMC: time, peak memory and scores, and a second run's time."""

import subprocess
import sys

from benchmarks.corpora import WORK, arguments
from benchmarks.measure import print_table, timed
from pipeline.base.files import read_json


def main() -> None:
    options = arguments(__doc__).parse_args()
    folder = WORK / "nsmc"
    data = [f"--data={options.data_dir}/ko/ratings_{part}.txt.xz" for part in ("train", "test")]
    subprocess.run(
        [sys.executable, "-m", "pipeline", "init", str(folder), "--name", "nsmc", "--models", "han", *data],
        check=True,
    )
    runs = [timed([sys.executable, "-m", "dvc", "repro"], cwd=folder, stdout=sys.stderr) for _ in range(2)]
    print_table(
        ["Run", "Seconds", "Peak memory, GB"],
        ([name, f"{s:.0f}", f"{gb:.2f}"] for name, (s, gb) in zip(("first", "second"), runs, strict=True)),
    )
    models = [entry for entry in read_json(folder / "reports" / "summary.json") if "interval" in entry]
    print_table(
        ["Entry", "Accuracy", "95% interval"],
        (
            [m["name"], f"{m['metrics']['accuracy']:.4f}", "{:.4f}–{:.4f}".format(*m["interval"])]
            for m in models
        ),
    )


if __name__ == "__main__":
    main()
