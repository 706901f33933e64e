"""Eight weeks in service on CLINC150, through the real package, log, review sheet and `munseo flow`.

The model starts with 120 of the intents. From week 3, a fifth of the traffic is of the other 30. Each week the
champion is packaged and serves the traffic, the data's labels answer the review sheet, and the flow trains again.
"""

import csv
import json
import random
import shutil
import sys
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.clinc import DOMAIN_OF, Row, in_scope
from benchmarks.commands import listen_as_webhook, run
from benchmarks.corpora import WORK, arguments
from benchmarks.load import started
from benchmarks.measure import print_table
from benchmarks.team import write_table
from pipeline.base.files import read_json
from pipeline.metrics.promise import PrecisionCheck
from pipeline.text.clean import clean
from pipeline.text.settings import CleanSettings
from pipeline.traffic import in_service
from pipeline.traffic.audits import audit_order, below_cutoff
from pipeline.traffic.log import Request, log_files, read_log
from pipeline.workspace.editing import edited_yaml
from pipeline.workspace.layout import Workspace

DATASET, MODEL = "clinc", "clinc-linear"
PRECISION = 0.9
UNSEEN_INTENTS, ROWS_AN_INTENT = 30, 40
REQUESTS_A_WEEK, CHANGE_WEEK, UNSEEN_SHARE = 1000, 3, 0.2
QUEUE_SIZE = 75
"""Of the label queue and of the audit queue: 150 answers a week."""
AUDIT_SEEDS = 200


@dataclass(frozen=True)
class Scenario:
    labelled: list[Row]
    weeks: list[list[Row]]

    @classmethod
    def draw(cls, rows: list[Row], weeks: int, seed: int) -> "Scenario":
        """Pool the data's splits, so that the quiet weeks are like the labelled rows. No text comes twice."""
        chance = random.Random(seed)
        unseen = set(chance.sample(sorted(DOMAIN_OF), UNSEEN_INTENTS))
        rows = list({row["text"]: row for row in rows}.values())
        chance.shuffle(rows)
        known = [row for row in rows if row["label"] not in unseen]
        new = [row for row in rows if row["label"] in unseen]
        labelled = [known.pop() for _ in range(ROWS_AN_INTENT * (len(DOMAIN_OF) - UNSEEN_INTENTS))]
        traffic = []
        for week in range(1, weeks + 1):
            new_count = round(UNSEEN_SHARE * REQUESTS_A_WEEK) if week >= CHANGE_WEEK else 0
            requests = [(new if number < new_count else known).pop() for number in range(REQUESTS_A_WEEK)]
            traffic.append(chance.sample(requests, len(requests)))
        return cls(labelled, traffic)


def start_workspace(folder: Path, labelled: list[Row]) -> Workspace:
    """Train the first model, and keep its package for the run without the loop."""
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "log").mkdir(parents=True)
    write_table(folder / "clinc.csv", ["text", "label"], [[row["text"], row["label"]] for row in labelled])
    run(folder, "pipeline", "init", ".", "--data", "clinc.csv", "--name", DATASET, "--models", "linear")
    with edited_yaml(folder / "params.yaml") as params:
        params["datasets"][DATASET]["traffic"] = "log"
        params["models"][MODEL]["precision"] = PRECISION
    run(folder, "pipeline", "flow")
    run(folder, "pipeline", "package", f"{MODEL}@champion", "--out", "first")
    return Workspace.find(folder)


def serve(package: Path, rows: list[Row], *options: str) -> list[str]:
    """Send the rows to a package. Returns the share automated, and the true precision of that share."""
    body = json.dumps({"inputs": [row["text"] for row in rows], "params": {"top": 1}})
    with started([sys.executable, str(package / "serve.py"), *options]) as server:
        with closing(server.connect()) as connection:
            connection.request("POST", "/invocations", body, {"Content-Type": "application/json"})
            answers = json.load(connection.getresponse())["predictions"]
        server.process.terminate()
        server.process.wait()
    pairs = zip(answers, rows, strict=True)
    correct = [answer["label"] == row["label"] for answer, row in pairs if not answer["needs_review"]]
    return [f"{len(correct) / len(rows):.1%}", f"{np.mean(correct):.1%}"]


def review(folder: Path, truth: dict[str, str]) -> None:
    """Answer the sheet's rows to label and to audit, but not the text with which the server was pinged."""
    sheet = folder / "sheet.csv"
    run(folder, "pipeline", "review", DATASET, "--out", sheet.name, "--size", str(QUEUE_SIZE))
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["task"] != "check"]
    answered = [{**row, "correct_label": truth[row["text"]]} for row in rows if row["text"] in truth]
    write_table(sheet, list(answered[0]), [list(row.values()) for row in answered])
    new_classes = [f"--new-class={label}" for label in {row["correct_label"] for row in answered}]
    run(folder, "pipeline", "review", DATASET, "--read", sheet.name, *new_classes)
    sheet.unlink()


def covered_share(requests: list[Request], truth: dict[str, str]) -> float:
    """Over seeds of the random draw, how often one week's audits give an interval that has the true precision."""
    is_right = {each.text: each.label == truth[each.text] for each in requests}
    true_precision = np.mean([is_right[each.text] for each in requests if each.automated])
    key_of = {each.text: each.text for each in requests}
    covered = 0
    for seed in range(AUDIT_SEEDS):
        drawn = [replace(each, id=f"{seed}-{number}") for number, each in enumerate(requests)]
        audited_at = dict.fromkeys(audit_order(drawn, key_of)[:QUEUE_SIZE], drawn[-1].at)
        correct = np.array([is_right[each.text] for each in below_cutoff(drawn, key_of, audited_at)])
        low, high = PrecisionCheck.of(correct, PRECISION).interval or (0, 0)
        covered += bool(low <= true_precision <= high)
    return covered / AUDIT_SEEDS


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--weeks", type=int, default=8)
    parser.add_argument("--seed", type=int, default=0, help="of the unseen intents and the order of the rows")
    options = parser.parse_args()
    scenario = Scenario.draw(in_scope(options.data_dir), options.weeks, options.seed)
    truth = {clean(row["text"], CleanSettings()): row["label"] for week in scenario.weeks for row in week}
    folder = WORK / "weeks"
    log = folder / "log"

    table, coverages = [], []
    posts = listen_as_webhook()
    workspace = start_workspace(folder, scenario.labelled)
    for week, rows in enumerate(scenario.weeks, 1):
        posts.clear()
        earlier_files = set(log_files(log))
        run(folder, "pipeline", "package", f"{MODEL}@champion", "--out", "service")
        version = read_json(folder / "service" / "service.json")["version"]
        with_loop = serve(folder / "service", rows, "--log", str(log))
        without_loop = serve(folder / "first", rows)

        run(folder, "dvc", "repro", f"prepare@{DATASET}")
        review(folder, truth)
        run(folder, "pipeline", "flow")

        summary = in_service.load(workspace.prepared(DATASET))
        assert summary
        audit = summary["versions"][-1]["audit"]
        audited = "{:.1%} ({:.1%}–{:.1%})".format(audit["precision"], *audit["interval"])
        table.append([week, version, *with_loop, audited, len(posts), *without_loop])
        print(*table[-1], *(post["text"] for post in posts), sep=" | ", file=sys.stderr)
        requests = read_log(set(log_files(log)) - earlier_files).requests
        coverages.append(covered_share([each for each in requests if each.text in truth], truth))

    header = ["Week", "Version", "Automated", "True precision", "Audited precision", "Alerts"]
    print_table([*header, "Automated, without the loop", "True precision, without the loop"], table)
    print(
        f"Over {AUDIT_SEEDS} draws of each week's audits, the interval has the true precision "
        f"{np.mean(coverages):.1%} of the time, and {min(coverages):.1%} in the worst week."
    )


if __name__ == "__main__":
    main()
