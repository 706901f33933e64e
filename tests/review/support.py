"""A small workspace that is prepared and trained in this process, by the stages' own functions."""

import csv
import json
import shutil
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq
from typer.testing import CliRunner

from pipeline.base.files import atomic_folder
from pipeline.cli.app import app
from pipeline.corpus.corrections import read_corrections
from pipeline.models import model_class
from pipeline.review.advisor import Advisor
from pipeline.review.start import open_corrections, start_session
from pipeline.runtime.model import TrainedModel
from pipeline.stages import prepare, tokenize
from pipeline.stages.inputs import Inputs
from pipeline.training.saving import Provenance, save_model
from pipeline.workspace.layout import Workspace
from tests import toy

SHIPPING, RETURNS, PAYMENT = toy.CUES


def inquiries(labelled=150, unlabelled=60):
    """Model-written rows, each with a text of its own."""
    table = list(dict(toy.rows(2 * (labelled + unlabelled))).items())[: labelled + unlabelled]
    return [[text, label if number < labelled else ""] for number, (text, label) in enumerate(table)]


@dataclass
class Desk:
    root: Path

    @classmethod
    def of(cls, root, table, header=("text", "label"), **keys):
        root.mkdir(exist_ok=True)
        desk = cls(root)
        (root / "dvc.yaml").touch()
        desk.configure(**keys)
        desk.save(table, header)
        return desk

    def configure(self, **keys):
        params = {
            "datasets": {"set": {"source": "set.csv", **keys}},
            "models": {"set-linear": {"model": "linear", "dataset": "set", "features": "none"}},
        }
        (self.root / "params.yaml").write_text(json.dumps(params), encoding="utf-8")

    def save(self, table, header=("text", "label")):
        toy.write_csv(self.root / "set.csv", table, header)

    @property
    def workspace(self):
        return Workspace(self.root, self.root)

    def copy(self, target):
        return Desk(Path(shutil.copytree(self.root, target)))

    def prepare(self):
        """The documents by key."""
        prepare.run(self.workspace, "set")
        rows = pq.read_table(self.workspace.prepared("set") / "documents.parquet").to_pylist()
        return {row["key"]: row for row in rows}

    def prepared(self, name):
        return json.loads((self.workspace.prepared("set") / name).read_text(encoding="utf-8"))

    def train(self, kind="linear", **settings):
        self.prepare()
        needs = self.workspace.checked("tokenize", "set")
        needs.parent.mkdir(parents=True, exist_ok=True)
        needs.write_text('{"tokenizers": {}, "unlabelled": true}')
        tokenize.run(self.workspace, "set")
        inputs = Inputs(self.workspace, "set", "label", False)
        train, validation = inputs.part("train"), inputs.part("validation")
        settings |= {"c": 0.5, "naive_bayes": False} if kind == "linear" else {}
        model = model_class(kind)(model_class(kind).settings_class(**settings))
        model.fit(train, validation, inputs.context(train, validation))
        with atomic_folder(self.workspace.model("set-linear")) as draft:
            provenance = Provenance(inputs.other_rows(), tree=inputs.tree())
            save_model(draft, kind, model, inputs.text, train, validation, provenance)
        return self

    def corrections_file(self, name="set"):
        return open_corrections(self.workspace, name)

    def advisor(self):
        return Advisor(TrainedModel.load(self.workspace.model("set-linear")))

    def session(self, size=20):
        return start_session(self.workspace, self.corrections_file(), self.advisor(), size)

    def decide(self, labels):
        file = self.corrections_file()
        with file.edit() as corrections:
            for key, label in labels.items():
                corrections.decide(file.dataset.rows[key], label)

    def lines(self):
        path = self.workspace.corrections("set")
        return [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []

    def decided(self):
        """The label that stands for each row, or None for a skip; oldest first."""
        return {each.key: each.label for each in read_corrections(self.workspace.corrections("set"))}

    def review(self, *arguments, name="set"):
        with chdir(self.root):
            done = CliRunner().invoke(app, ["review", name, *map(str, arguments)], catch_exceptions=False)
        assert done.exit_code == 0, done.output

    def sheet(self, name="queue.csv"):
        self.review("--out", name)
        with (self.root / name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def read(self, rows, *arguments):
        toy.write_csv(self.root / "filled.csv", [row.values() for row in rows], list(rows[0]))
        self.review("--read", "filled.csv", *arguments)
