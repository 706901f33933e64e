"""A team's MLflow server that is down, comes back and freezes."""

import sqlite3
import time
from contextlib import closing, contextmanager

import httpx
import psutil
import pytest

from pipeline.base.errors import TransientError
from pipeline.base.ports import free_port
from pipeline.tracking import runs, store
from pipeline.tracking.outbox import send_waiting
from pipeline.tracking.registry import Registry
from pipeline.tracking.retention import Garbage
from pipeline.workspace.layout import Workspace
from tests.project import Project, wait_for


def answers(address):
    try:
        return httpx.get(f"{address}/health").is_success
    except httpx.HTTPError:
        return False


@contextmanager
def frozen(process):
    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    for member in family:
        member.suspend()
    yield
    for member in family:
        member.resume()


def test_training_outlasts_an_outage_and_nothing_is_lost(project, tmp_path, monkeypatch):
    port, workspace = free_port(), Workspace.find(project.root)
    address = f"http://127.0.0.1:{port}"
    (team := tmp_path / "team").mkdir()
    server = Project(team, {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_TRACKING_URI": ""})
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address)

    def sql(query):
        with closing(sqlite3.connect(team / "team.db")) as db:
            return db.execute(query).fetchall()

    with project.params() as params:
        params["models"]["toy-linear"]["c"] = 1.0
        del params["models"]["toy-han"]
    assert "kept in the workspace" in project.run("dvc", "repro", "train@toy-linear").stderr
    assert (project.root / "models/toy-linear/munseo.json").exists()

    options = [
        "--backend-store-uri",
        "sqlite:///team.db",
        "--host",
        "127.0.0.1",
        "--port",
        port,
        "--workers",
        1,
    ]
    with server.started("mlflow", "server", *options) as (process, _):
        wait_for(lambda: answers(address), pause=0.5)
        project.repro("promote@toy-linear")
        assert sql("SELECT DISTINCT status FROM runs") == [("FINISHED",)]
        assert sql("SELECT value FROM params WHERE key = 'c' AND value = '1.0'") == [("1.0",)]
        assert sql("SELECT count(*) FROM latest_metrics WHERE key = 'accuracy'") == [(1,)]
        assert sql("SELECT name FROM datasets") == [("toy",)]
        assert "/runs?viewStateShareKey=munseo" in project.run("munseo", "ui").stdout
        registry = Registry(workspace, "toy-linear")
        # The first is from its own store.
        assert [version.version for version in registry.versions()] == [1, 2]
        assert registry.version(1).is_in(registry.fetch(1))

        monkeypatch.setattr(runs, "_SECONDS_BETWEEN_SENDS", 0)
        with runs.tracked(workspace, "long", "toy") as run:
            run.epoch({"loss": 3})
            assert sql("SELECT step FROM metrics WHERE key = 'loss'") == [(1,)]
            with frozen(process), monkeypatch.context() as hurried:
                hurried.setattr(store, "_PROBE_SECONDS", 2)
                hurried.setattr(store, "_REQUEST_SECONDS", 2)
                began = time.monotonic()
                run.epoch({"loss": 2})
                run.epoch({"loss": 1})
                with pytest.raises(TransientError, match="does not answer"):
                    registry.resolve("champion")
                assert time.monotonic() - began < 30
        send_waiting(workspace)
        assert sql("SELECT step, value FROM metrics WHERE key = 'loss' ORDER BY step") == [
            (1, 3),
            (2, 2),
            (3, 1),
        ]
        assert sql("SELECT status FROM runs WHERE name = 'long'") == [("FINISHED",)]

        registry.choose(2)
        registry.record(2, replaced=None)
        Garbage.find(workspace, keep=1).delete()
        assert [version.version for version in registry.versions()] == [2]
        assert len(list(team.rglob("weights.npz"))) == 1
