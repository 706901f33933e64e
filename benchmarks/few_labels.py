"""`munseo init` and `dvc repro` with default settings on sets with few labels: `best` beside `linear`.

Each set gets a workspace under benchmarks/work/few-labels. Remove it to time a run with no vectors cached.
"""

import json
import random
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pipeline
from benchmarks.commands import run
from benchmarks.corpora import WORK, arguments, read_nsmc, read_rows
from benchmarks.measure import print_table
from pipeline.base.files import read_json, write_text
from pipeline.records import ModelResult

Row = dict[str, Any]


@dataclass(frozen=True)
class FewLabels:
    source: str
    """A .jsonl.xz file under --data-dir, or `nsmc`."""
    labelled: int | None = None
    """Keep a random sample of this many labelled training rows, and no other training rows."""
    test: int | None = None
    options: tuple[str, ...] = ("--models", "best")

    def rows(self, data_dir: Path) -> list[Row]:
        """Each with `split`, `text` and `label`."""
        rows = _read(data_dir, self.source)
        train = [row for row in rows if row["split"] == "train" and (row["label"] or not self.labelled)]
        test = [row for row in rows if row["split"] == "test"]
        rng = random.Random(0)
        train = rng.sample(train, self.labelled) if self.labelled else train
        return train + (rng.sample(test, self.test) if self.test else test)


def _read(data_dir: Path, source: str) -> list[Row]:
    if source == "nsmc":
        return [
            {"split": part, "text": text, "label": label}
            for part in ("train", "test")
            for text, label in zip(*read_nsmc(data_dir, part), strict=True)
        ]
    rows = read_rows(data_dir / source)
    return [{"split": row["split"], "text": row["text"], "label": row.get("label") or None} for row in rows]


NSMC = FewLabels("nsmc")
SETS = {
    "banking77_10shot": FewLabels("en/banking77_10shot.jsonl.xz"),
    "ynat_500": FewLabels("ko/ynat_500.jsonl.xz", options=("--models", "student")),
    "ynat_500_labelled": FewLabels("ko/ynat_500.jsonl.xz", labelled=500),
    "banking77": FewLabels("en/banking77.jsonl.xz"),
    "kote": FewLabels("ko/kote.jsonl.xz", options=("--models", "best", "--label-separator", ",")),
    "nsmc_1000": FewLabels(NSMC.source, labelled=1000, test=3000),
    "aclimdb_500": FewLabels("en/aclimdb.jsonl.xz", labelled=500, test=1500),
}


def workspace(name: str, data_dir: Path, sets: dict[str, FewLabels] = SETS) -> Path:
    """Make the set's workspace, unless it is there."""
    folder = WORK / "few-labels" / name
    if not (folder / "params.yaml").exists():
        lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in sets[name].rows(data_dir))
        write_text(folder / "rows.jsonl", "".join(lines))
        run(folder, "pipeline", "init", ".", "--data", "rows.jsonl", "--name", name, *sets[name].options)
    return folder


def _texts_per_cpu_second(folder: Path, name: str) -> float:
    """From raw test texts to answers with their confidence. Batches grow until one takes half a second."""
    rows = map(json.loads, (folder / "rows.jsonl").read_text(encoding="utf-8").rstrip("\n").split("\n"))
    texts = [row["text"] for row in rows if row["split"] == "test"]
    model = pipeline.load(folder / "models" / name)
    model.predict(texts[:2])
    size = 32
    while True:
        batch, began = texts[:size], time.process_time()
        model.predict(batch)
        seconds = time.process_time() - began
        if seconds > 0.5 or size >= len(texts):
            return len(batch) / seconds
        size *= 4


def _table_rows(folder: Path) -> Iterator[list[str]]:
    for path in sorted(folder.glob("reports/models/*/details/result.json")):
        result = ModelResult.read(path)
        members = path.with_name("members.json")
        shares = read_json(members) if members.exists() else {}
        yield [
            result.name,
            f"{result.metrics.get('micro_f1', result.metrics['accuracy']):.4f}",
            "{:.3f}–{:.3f}".format(*result.interval),
            f"{result.costs.train_seconds:.0f}",
            f"{_texts_per_cpu_second(folder, result.name):,.0f}",
            f"{result.costs.size_mb:.1f}",
            ", ".join(f"{member} {share:.2f}" for member, share in shares.items()),
        ]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("sets", nargs="*", default=list(SETS))
    options = parser.parse_args()
    folders = [workspace(name, options.data_dir) for name in options.sets]
    for folder in folders:
        run(folder, "dvc", "repro")
    print_table(
        ["Entry", "Accuracy or micro-F1", "95% interval", "Training, s", "Texts a CPU second", "MB", "Kept"],
        (row for folder in folders for row in _table_rows(folder)),
    )


if __name__ == "__main__":
    main()
