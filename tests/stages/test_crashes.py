"""kill -9 and a full disk lose nothing."""

import shutil
import sys

from tests import toy
from tests.project import Project, kill_family, wait_for


def assert_whole(project):
    assert project.sql("SELECT name FROM runs WHERE status = 'RUNNING'") == []
    assert project.predict("toy-linear@champion", ["택배 도착"])[0]["label"] == "배송,지연"
    assert [
        path
        for folder in ("data", "models", "reports")
        for path in (project.root / folder).rglob(".partial-*")
    ] == []


def test_training_resumes_to_the_same_weights(project):
    with project.params() as params:
        params["models"]["toy-han"].update(checkpoint_seconds=0)
    weights = project.root / "models/toy-han/weights.safetensors"
    unbroken = weights.read_bytes()
    with project.started("dvc", "repro", "--force", "--single-item", "train@toy-han") as (process, output):
        wait_for(lambda: "Epoch 1:" in output(), pause=0.005)
        kill_family(process)
    assert not weights.exists()
    assert (
        "Resuming from the checkpoint"
        in project.run("dvc", "repro", "--force", "--single-item", "train@toy-han").stderr
    )
    assert weights.read_bytes() == unbroken
    statuses = project.sql("SELECT status FROM runs WHERE name LIKE 'toy-han%' ORDER BY start_time")
    assert statuses == [("FINISHED",), ("KILLED",), ("FINISHED",)]


# Runs a stage, and stops dead just before its first finished output is moved into place.
DIES = """
import os, sys
from pathlib import Path
from pipeline.cli import main

replace = Path.replace
def die_or_replace(self, target):
    if ".munseo" not in Path(target).parts:
        os._exit(9)
    return replace(self, target)
Path.replace = die_or_replace
main()
"""


def test_a_death_in_each_kind_of_stage(project):
    toy.write_csv(project.root / "문의.csv", toy.rows(560), encoding="cp949")
    with project.params() as params:
        params["crawls"]["news"] = {"source": "sample:korean"}
        params["graphs"]["toy-graph"] = {"dataset": "toy"}
        del params["models"]["toy-han"]
    stages = [
        "check",
        "crawl@news",
        "collect",
        "prepare@toy",
        "tokenize@toy",
        "embed@toy-word2vec",
        "graph@toy-graph",
    ]
    stages += ["train@toy-linear", "evaluate@toy-linear", "promote@toy-linear", "report"]
    for stage in stages:
        assert (
            project.run(sys.executable, "-c", DIES, "stage", *stage.split("@"), ok=False).returncode == 9
        ), stage
        assert project.repro("--single-item", stage) == {stage}
    assert project.repro() <= {"check", "crawl@news", "collect", "report"}
    assert project.sql("SELECT count(*) FROM model_versions WHERE name = 'toy-linear'") == [(2,)]
    assert_whole(project)


def test_a_full_disk(reproduced, small_disk):
    project: Project = reproduced.copy(small_disk / "copy")
    with project.params() as params:
        params["models"]["toy-linear"]["c"] = 1.0
    project.repro("evaluate@toy-linear")
    filler = small_disk / "filler"
    filler.write_bytes(bytes(shutil.disk_usage(small_disk).free - 200_000))
    assert (
        "disk is full" in project.run("dvc", "repro", "--single-item", "promote@toy-linear", ok=False).stderr
    )
    filler.unlink()
    assert project.repro() == {"check", "promote@toy-linear", "report"}
    assert_whole(project)
