"""A log that is written by hand, and a workspace that only prepares."""

import shutil
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from pipeline.base.files import read_json, write_json
from pipeline.review.start import open_corrections
from pipeline.stages import prepare
from pipeline.traffic import in_service
from pipeline.traffic.log import Feedback, Request
from pipeline.workspace.layout import Workspace
from tests import toy

START = datetime(2020, 1, 1, tzinfo=UTC)


@dataclass
class Shop:
    root: Path
    settings: dict = field(default_factory=dict)
    ticks: count = field(default_factory=count)

    def __post_init__(self):
        toy.write_csv(self.root / "문의.csv", toy.rows(150))

    def _append(self, record):
        (self.root / "log").mkdir(exist_ok=True)
        with (self.root / "log" / "lines.jsonl").open("a", encoding="utf-8") as file:
            file.write(record.line())

    def request(self, text, label, id_=None, version="1", needs_review=False):
        tick = next(self.ticks)
        at, id_ = START + timedelta(seconds=tick), id_ or f"r{tick}"
        self._append(Request(id_, at, text, "toy-linear", version, label, 0.95, False, 0.9, needs_review))
        return id_

    def feedback(self, id_, label):
        self._append(Feedback(id_, START + timedelta(seconds=next(self.ticks)), label))

    def rotate(self):
        shutil.rmtree(self.root / "log")
        (self.root / "log").mkdir()

    def prepare(self):
        """Run the stage, and return the data set as review sees it."""
        entry = {"source": "문의.csv", "traffic": "log", **self.settings}
        write_json(self.root / "params.yaml", {"datasets": {"toy": entry}, "models": {}, "ensembles": {}})
        workspace = Workspace(self.root, self.root)
        prepare.run(workspace, "toy")
        self.corrections_file = open_corrections(workspace, "toy")
        self.warnings = " ".join(read_json(workspace.prepared("toy") / "card.json")["warnings"])
        self.in_service = in_service.load(workspace.prepared("toy"))
        return self.corrections_file.dataset

    def labels(self):
        """The label of each row that comes from the log, by its text."""
        dataset = self.prepare()
        return {dataset.rows[key].text: dataset.rows[key].label for key in dataset.traffic.added}

    def decide(self, labels, task=None):
        """Answer rows, by their text."""
        rows = {row.text: row for row in self.corrections_file.dataset.rows.values()}
        with self.corrections_file.edit() as corrections:
            for text, label in labels.items():
                corrections.decide(rows[text], label, task)
