"""The registry, the champion's folder, MLflow's runs and the report name one champion."""

import sys

import pytest
from lxml import html

from pipeline.stages import check, evaluate, promote, report, train
from pipeline.workspace.layout import Workspace
from tests import toy

NAME, PROMOTION = "toy-linear", "reports/models/toy-linear/promotion.json"

# Runs a command, and stops dead just before the new champion's folder is moved into place.
DIES = """
import os
from pipeline.base import files
from pipeline.cli import main

def die_or_swap(draft, path, swap=files._swap):
    if path.name == "toy-linear@champion":
        os._exit(9)
    swap(draft, path)
files._swap = die_or_swap
main()
"""


@pytest.fixture
def project(project):
    with project.params() as params:
        del params["models"]["toy-han"], params["embeddings"]["toy-word2vec"]
    return project


def champions(project):
    """The champion's version according to the registry, its folder, and the summary."""
    alias = project.sql("SELECT version FROM registered_model_aliases WHERE name = ?", NAME)[0][0]
    folder = project.json(f"models/{NAME}@champion/.registry.json")["champion"]
    return alias, folder, project.json("reports/summary.json")[0]["promotion"]["champion"]


def outcome(project, version):
    """A version's `promotion` and `reason`. Its run must have the same."""
    keys = "key IN ('promotion', 'reason') ORDER BY key"
    of_version = f"SELECT value FROM model_version_tags WHERE name = ? AND version = ? AND {keys}"
    of_run = f"SELECT value FROM tags JOIN runs USING (run_uuid) WHERE name = ? AND {keys}"
    tags = project.sql(of_version, NAME, version)
    assert project.sql(of_run, f"{NAME} v{version}") == tags
    return tuple(value for (value,) in tags)


def test_the_next_command_finishes_a_change_of_champion_that_was_killed(project):
    half = sorted(toy.rows(500), key=lambda row: row[1])[:200]
    toy.write_csv(project.root / "문의.csv", half, encoding="cp949")
    project.repro()
    assert outcome(project, 2)[0] == "held"

    assert project.run(sys.executable, "-c", DIES, "promote", f"{NAME}@2", ok=False).returncode == 9
    assert champions(project) == (2, 1, 1)
    assert "was interrupted" in project.run("munseo", "results").stderr
    assert champions(project) == (2, 2, 2)
    assert outcome(project, 2) == ("promoted", "It was promoted by hand.")

    assert project.run(sys.executable, "-c", DIES, "rollback", NAME, ok=False).returncode == 9
    assert project.repro() == {"check", f"promote@{NAME}", "report"}
    assert champions(project) == (1, 1, 1)
    assert outcome(project, 2) == ("rolled back", "This version was rolled back.")
    texts = ["환불 취소"]
    assert project.predict(f"models/{NAME}@champion", texts) == project.predict(f"{NAME}@1", texts)


def test_the_same_weights_are_no_new_version_and_a_loss_is_no_hold(project):
    def retrain(**settings):
        with project.params() as params:
            params["models"][NAME].update(settings)
        workspace = Workspace.find(project.root)
        check.run(workspace)
        for stage in (train, evaluate, promote):
            stage.run(workspace, NAME)
        return project.json(PROMOTION)

    entries = project.json("reports/summary.json")
    [champion_metrics] = [entry["metrics"] for entry in entries if entry["name"] == NAME]
    before = project.json(f"models/{NAME}/munseo.json")
    same = retrain(max_features=1_234_567)  # more than there are
    assert project.json(f"models/{NAME}/munseo.json") != before
    assert (same["version"], same["champion"]) == (1, 1)

    worse = retrain(max_features=19, letter_ngrams=0, kiwi_vectors=False)
    assert outcome(project, 2) == ("refused", worse["reason"])

    report.run(Workspace.find(project.root))
    page = html.fromstring((project.root / "reports/index.html").read_bytes())
    lead = " ".join(page.xpath("//dl")[0].text_content().split())
    assert f"Version 2 was refused; 1 stays champion. {worse['reason']}" in lead
    assert "최신 버전(v2)은 승격되지 않았습니다. 챔피언은 그대로 v1입니다." in lead
    assert f"munseo promote {NAME}@2" not in lead
    [entry] = project.json("reports/summary.json")
    assert entry["metrics"] == champion_metrics != entry["latest"]["metrics"]
