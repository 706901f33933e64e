"""Replays 30 nights of retraining on a growing set, with broken exports and a kill mixed in.

Each night runs the pipeline and `munseo gc`, with a webhook. The champion is then scored on rows that the
workspace never holds. With --one-process, the stages are called here and committed to DVC's cache, which
saves starting a dozen processes a night. The first night and the killed one are always `dvc repro`.
"""

import csv
import json
import logging
import lzma
import os
import random
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import chdir, redirect_stdout
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib import import_module
from pathlib import Path

import numpy as np
import psutil

import pipeline
from benchmarks.corpora import WORK, arguments
from benchmarks.measure import print_table
from flows.dvc import opened_repo, stage_graph
from flows.gc import collect_garbage
from pipeline.base.files import read_json
from pipeline.metrics.classification import mcnemar
from pipeline.stages.table import STAGES
from pipeline.tracking.registry import CHAMPION, Registry
from pipeline.workspace.layout import KEEP, Workspace

Rows = list[tuple[str, str]]
NAME = "news-linear"
FIRST_ROWS, NIGHTLY_ROWS, UNTOUCHED_ROWS = 600, 60, 3000
KILLED_NIGHT = 14


def cut_sorted(rows: Rows, share: float) -> Rows:
    return sorted(rows, key=lambda row: row[1])[: int(share * len(rows))]


def shuffle_labels(rows: Rows) -> Rows:
    labels = random.Random(0).sample([label for _, label in rows], len(rows))
    return [(text, label) for (text, _), label in zip(rows, labels, strict=True)]


def shift_labels(rows: Rows, start: float = 0.0) -> Rows:
    first = max(int(start * len(rows)), 1)
    return rows[:first] + [(rows[i][0], rows[i - 1][1]) for i in range(first, len(rows))]


FAULTS: dict[int, tuple[str, Callable[[Rows], Rows]]] = {
    4: ("sorted, cut at 30%", lambda rows: cut_sorted(rows, 0.3)),
    8: ("shuffled", shuffle_labels),
    11: ("shifted by one row", shift_labels),
    17: ("cut at 60%", lambda rows: rows[: int(0.6 * len(rows))]),
    18: ("shuffled", shuffle_labels),
    22: ("last 15% shifted", lambda rows: shift_labels(rows, 0.85)),
    27: ("sorted, cut at 85%", lambda rows: cut_sorted(rows, 0.85)),
}


class Webhook(BaseHTTPRequestHandler):
    posts = 0

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        Webhook.posts += 1
        self.send_response(204)
        self.end_headers()


def export(path: Path, rows: Rows) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows])


def run(folder: Path, module: str, *words: str) -> None:
    subprocess.run([sys.executable, "-m", module, *words], cwd=folder, check=True, stdout=sys.stderr)


def run_here(workspace: Workspace) -> None:
    with redirect_stdout(sys.stderr), chdir(workspace.root):
        for stage in stage_graph(workspace):
            kind, *name = stage.split("@")
            import_module(f"pipeline.stages.{STAGES[kind].command}").run(workspace, *name)
        with opened_repo(workspace.root) as repo:
            repo.commit(force=True)
        print(*collect_garbage(workspace, KEEP, dry_run=False), sep="\n")


def kill_during_promotion(workspace: Workspace) -> None:
    """kill -9, once the new version is registered and before it is judged."""
    registry = Registry(workspace, NAME)
    newest = registry.versions()[-1].version
    with psutil.Popen([sys.executable, "-m", "dvc", "repro"], cwd=workspace.root, stdout=sys.stderr) as dvc:
        while registry.versions()[-1].version == newest:
            if dvc.poll() is not None:
                raise SystemExit("The run ended before it could be killed.")
            time.sleep(0.01)
        for process in [dvc, *dvc.children(recursive=True)]:
            process.kill()


def megabytes(folder: Path) -> float:
    """On the disk, where hard links count once."""
    stats = [path.stat() for path in folder.rglob("*")]
    return sum({stat.st_ino: stat.st_blocks * 512 for stat in stats}.values()) / 1e6


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--nights", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0, help="of the order in which rows arrive")
    parser.add_argument("--one-process", action="store_true")
    options = parser.parse_args()
    with lzma.open(options.data_dir / "ko" / "ynat.jsonl.xz", "rt", encoding="utf-8") as file:
        rows = [(row["text"], row["label"]) for row in map(json.loads, file)]
    random.Random(options.seed).shuffle(rows)
    texts, truth = zip(*rows[-UNTOUCHED_ROWS:], strict=True)

    logging.getLogger("dvc").setLevel(logging.ERROR)
    server = HTTPServer(("127.0.0.1", 0), Webhook)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ["MUNSEO_WEBHOOK"] = f"http://127.0.0.1:{server.server_port}"
    folder = WORK / "nights"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    export(folder / "news.csv", rows[:FIRST_ROWS])
    run(folder, "pipeline", "init", ".", "--data", "news.csv", "--name", "news", "--models", "linear")
    workspace = Workspace.find(folder)
    registry = Registry(workspace, NAME)

    table, falls, missed, false_alerts = [], [], 0, 0
    before = np.zeros(UNTOUCHED_ROWS, bool)
    for night in range(1, options.nights + 1):
        fault, spoil = FAULTS.get(night, ("killed" if night == KILLED_NIGHT else "", list))
        export(folder / "news.csv", exported := spoil(rows[: FIRST_ROWS + NIGHTLY_ROWS * (night - 1)]))
        posts = Webhook.posts
        if night == KILLED_NIGHT:
            kill_during_promotion(workspace)
        if options.one_process and night not in (1, KILLED_NIGHT):
            run_here(workspace)
        else:
            run(folder, "dvc", "repro")
            run(folder, "pipeline", "gc")
        alerted = Webhook.posts > posts
        missed += night in FAULTS and not alerted
        false_alerts += night not in FAULTS and alerted

        champion = registry.resolve(CHAMPION)
        said = pipeline.load(registry.fetch(champion)).predict(texts)
        right = np.array([answer["label"] for answer in said]) == np.array(truth)
        if right.mean() < before.mean():
            falls.append((before.mean() - right.mean(), mcnemar(right, before), night))
        before = right
        promoted = read_json(workspace.report("models", NAME) / "promotion.json")["promoted"]
        outcome = "promoted" if promoted else "held" if alerted else "refused"
        table.append(
            [
                night,
                fault,
                len(exported),
                outcome,
                champion,
                f"{right.mean():.4f}",
                f"{megabytes(folder):.1f}",
            ]
        )

    print_table(["Night", "Fault", "Rows", "Outcome", "Champion", "Its accuracy", "Disk, MB"], table)
    print(f"Bad nights without an alert: {missed}. Good nights with one: {false_alerts}.")
    for fall, chance, night in sorted(falls, reverse=True):
        print(f"On night {night} the accuracy fell by {fall:.4f} (McNemar's p = {chance:.3f}).")


if __name__ == "__main__":
    main()
