"""From a file with no labels to a measured model, through the real stages."""

import csv
from contextlib import chdir
from dataclasses import dataclass

import pytest
from typer.testing import CliRunner

from pipeline.base.errors import MunseoError
from pipeline.cli.app import app
from pipeline.runtime.model import TrainedModel
from tests import toy
from tests.project import Project

ROWS = toy.rows(160)
TRUTH = dict(ROWS)
AUDITS = len(TRUTH) // 4
NEW = toy.rows(60, seed=1)


@dataclass
class Team:
    """Runs commands and stages in this process, which spares each its imports."""

    project: Project

    @classmethod
    def start(cls, root, *options):
        root.mkdir()
        toy.write_csv(root / "문의.csv", [[text] for text in TRUTH], header=["문의내용"])
        team = cls(Project(root))
        team.munseo("init", ".", "--data", "문의.csv", "--name", "toy", *options)
        return team

    def munseo(self, *words):
        with chdir(self.project.root):
            result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    def run_stages(self):
        self.project.run_stages()
        return {entry["name"]: entry for entry in self.project.json("reports/summary.json")}

    def table(self, name):
        with (self.project.root / name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def answer(self, task, size):
        """Fill in one task's rows of a sheet, and return all its rows."""
        (self.project.root / "sheet.csv").unlink(missing_ok=True)
        self.munseo("review", "toy", "--out", "sheet.csv", "--size", size)
        rows = self.table("sheet.csv")
        filled = [{**row, "correct_label": TRUTH[row["text"]]} for row in rows if row["task"] == task]
        toy.write_csv(self.project.root / "sheet.csv", [row.values() for row in filled], filled[0].keys())
        self.munseo("review", "toy", "--read", "sheet.csv")
        return rows

    def accuracy(self):
        said = TrainedModel.load(self.project.root / "models/toy-best@champion").predict(
            text for text, _ in NEW
        )
        return sum(answer["label"] == label for answer, (_, label) in zip(said, NEW, strict=True)) / len(NEW)

    @property
    def page(self):
        return (self.project.root / "reports/index.html").read_text(encoding="utf-8")


def test_from_no_labels_to_a_measured_model(tmp_path):
    team = Team.start(tmp_path / "첫날")
    with team.project.params() as params:
        assert list(params["models"]) == ["toy-best"]
        params["models"]["toy-best"].update(encoder="none", minutes=0.3)
        params["models"]["toy-linear"] = {"model": "linear", "dataset": "toy", "features": "none"}
        params["ensembles"]["both"] = {"members": ["toy-best", "toy-linear"]}

    printed = team.munseo("discover", "toy", "--groups", 3, "--out", "groups.csv")
    grouped = team.table("groups.csv")
    assert [row["text"] for row in grouped] == list(TRUTH)
    assert len({(row["group"], TRUTH[row["text"]]) for row in grouped}) <= 5
    assert all(any(word in printed for word in cues) for cues in toy.CUES.values())

    summary = team.run_stages()
    assert not any(entry["metrics"] or entry["first_day"]["trained"] for entry in summary.values())
    assert (
        team.page.index("munseo review toy")
        < team.page.index("groups in the text")
        < team.page.index("Details")
    )
    with pytest.raises(MunseoError, match="waits for labels"):
        team.munseo("predict", "toy-best", "문의.csv")

    first = team.answer("label", 6)
    assert [row["task"] for row in first] == ["label"] * 6
    summary = team.run_stages()
    assert team.accuracy() > 0.85
    assert summary["toy-best"]["metrics"] == {}
    assert "held_out" not in summary["toy-best"]
    assert not summary["toy-linear"]["first_day"]["trained"]
    assert f"Label {AUDITS} more random rows" in team.page
    model = TrainedModel.load(team.project.root / "models/toy-best")
    assert sum(map(bool, model.rows.labels)) == 6  # spreading made no labels
    assert all(answer["needs_review"] for answer in model.predict(TRUTH, precision=0.5))

    second = team.answer("audit", AUDITS)
    audited = [row for row in second if row["task"] == "audit"]
    assert len(audited) == AUDITS
    assert not any(row["suggested"] for row in audited)
    summary = team.run_stages()
    assert not any("first_day" in entry for entry in summary.values())
    assert (
        summary["toy-best"]["promotion"]["reason"]
        == "It is the first version that is measured on random rows."
    )
    model = TrainedModel.load(team.project.root / "models/toy-best@champion")
    tested = {key for key, part in zip(model.rows.keys, model.rows.parts, strict=True) if part == "test"}
    assert set(model.held_out_answers.keys) == {row["key"] for row in audited} - tested
    assert (
        model.curve.rows
        == summary["toy-best"]["held_out"]["rows"]
        == AUDITS - summary["toy-best"]["test_documents"]
    )
    assert "spread" in [
        trial["name"] for trial in team.project.json("models/toy-best/candidates.json") if trial["score"]
    ]

    (team.project.root / "corrections/toy.jsonl").unlink()
    with pytest.raises(MunseoError, match="The champion is kept"):
        team.run_stages()


def test_a_model_that_reads_no_unlabelled_rows_follows_a_first_day_champion(tmp_path):
    team = Team.start(tmp_path / "첫날")
    with team.project.params() as params:
        params["models"]["toy-best"].update(encoder="none", minutes=0.1)
    team.run_stages()
    team.answer("label", 6)
    team.run_stages()
    team.answer("audit", AUDITS)
    with team.project.params() as params:
        params["models"]["toy-best"] = {"model": "linear", "dataset": "toy", "features": "none"}
    assert team.run_stages()["toy-best"]["promotion"]["promoted"]


def test_class_names_are_enough_for_dvc_to_train_a_first_model(tmp_path):
    classes = {label: " ".join(cues[:2]) for label, cues in toy.CUES.items()} | {"C9": ""}
    toy.write_csv(tmp_path / "classes.csv", classes.items(), ["이름", "설명"])
    team = Team.start(tmp_path / "names", "--classes", tmp_path / "classes.csv")
    with team.project.params() as params:
        params["models"]["toy-linear"] = {"model": "linear", "dataset": "toy", "features": "none"}
    printed = team.project.run("dvc", "repro").stdout
    assert "munseo review toy" in printed
    assert "need a description or an answer: C9" in printed
    assert team.accuracy() > 0.7  # each description has half of its class's words
    assert TrainedModel.load(team.project.root / "models/toy-best").model.labels == sorted(classes)
    assert "<script>결제" not in team.page

    sheet = team.answer("label", 3)
    assert [row["task"] for row in sheet] == ["label"] * 3 + ["audit"] * 3
    assert all(row["suggested"] in classes for row in sheet[:3])
    promotion = team.run_stages()["toy-best"]["promotion"]
    assert (promotion["champion"], promotion["promoted"]) == (2, True)
    assert "too few random rows to compare" in promotion["reason"]
