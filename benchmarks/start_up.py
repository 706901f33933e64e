"""What a user waits for, in CPU seconds on one thread, and beside another checkout of Munseo if one is named."""

import json
import os
import resource
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corpora import arguments
from benchmarks.few_labels import SETS
from benchmarks.measure import print_table
from pipeline.base.files import read_json, write_text

HERE = Path(__file__).parents[1]


def cpu_seconds(checkout: Path, folder: Path, *command: str, stdin: str = "") -> float:
    """Of a command and all its children, run with the checkout's code."""
    environment = {**os.environ, "PYTHONPATH": str(checkout), "OMP_NUM_THREADS": "1", "DVC_NO_ANALYTICS": "1"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        command, cwd=folder, env=environment, input=stdin, capture_output=True, encoding="utf-8"
    )
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def small_workspace(checkout: Path, folder: Path, data_dir: Path) -> dict[str, float]:
    rows = SETS["ynat_500_labelled"].rows(data_dir)
    write_text(folder / "ynat.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    init = cpu_seconds(checkout, folder, "munseo", "init", ".", "--data", "ynat.jsonl", "--models", "linear")
    first = cpu_seconds(checkout, folder, "dvc", "repro")
    predict = ("munseo", "predict", "ynat-linear")
    return {
        "`init --models linear` and `dvc repro`": init + first,
        "`dvc repro` with nothing changed": cpu_seconds(checkout, folder, "dvc", "repro"),
        "`munseo predict` of one line": min(
            cpu_seconds(checkout, folder, *predict, stdin="첫눈\n") for _ in range(3)
        ),
    }


def default_run(checkout: Path, folder: Path, data_dir: Path) -> dict[str, float]:
    for name in ("dvc.yaml", "params.yaml", ".gitignore"):
        shutil.copy(checkout / name, folder)
    cpu_seconds(checkout, folder, "git", "init")
    cpu_seconds(checkout, folder, "dvc", "init")
    seconds = cpu_seconds(checkout, folder, "dvc", "repro")
    for entry in read_json(folder / "reports" / "summary.json"):
        print(checkout.name, entry["name"], {key: round(value, 4) for key, value in entry["metrics"].items()})
    return {"The default run": seconds}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--baseline", type=Path, help="another checkout, to compare with")
    parser.add_argument("--small", action="store_true", help="leave the default run out")
    options = parser.parse_args()
    checkouts = [HERE, options.baseline.resolve()] if options.baseline else [HERE]
    columns: list[dict[str, float]] = [{} for _ in checkouts]
    for measure in [small_workspace] if options.small else [small_workspace, default_run]:
        for checkout, column in zip(checkouts, columns, strict=True):
            with TemporaryDirectory() as folder:
                column.update(measure(checkout, Path(folder), options.data_dir))
    rows = ([name, *(f"{column[name]:.2f}" for column in columns)] for name in columns[0])
    print_table(["CPU seconds", *(checkout.name for checkout in checkouts)], rows)


if __name__ == "__main__":
    main()
