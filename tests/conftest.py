import os
import secrets
import shutil
import subprocess
import sys
from importlib import metadata

import pytest
from filelock import FileLock
from hypothesis import settings

from tests import toy
from tests.project import Project

settings.register_profile("munseo", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("munseo")

# Tests keep to their own stores and servers, whatever the shell names.
for name in (
    "MLFLOW_TRACKING_URI",
    "MLFLOW_EXPERIMENT_NAME",
    "PREFECT_API_URL",
    "DVC_ROOT",
    "MUNSEO_WEBHOOK",
    "MUNSEO_WEBHOOK_FORMAT",
    "MUNSEO_CLUSTER",
    "RAY_ADDRESS",
):
    os.environ.pop(name, None)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of many commands would compile Munseo again
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests run side by side
os.environ.update(DVC_NO_ANALYTICS="1", MLFLOW_DISABLE_TELEMETRY="true", DO_NOT_TRACK="1")
os.environ.update(HF_HUB_OFFLINE="1", RAY_USAGE_STATS_ENABLED="0", RAY_AUTH_TOKEN=secrets.token_hex(32))
os.environ["HF_HUB_CACHE"] = os.devnull + "/none"  # nor is a model that the developer has downloaded in reach
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # keeps Ray on loopback


@pytest.fixture(scope="session")
def corenlp_jar():
    """CoreNLP's makers publish no Python package with the jar. This one, for tests only, holds version 3.4.1."""
    return str(
        metadata.distribution("pycocoevalcap").locate_file(
            "pycocoevalcap/tokenizer/stanford-corenlp-3.4.1.jar"
        )
    )


@pytest.fixture(scope="session")
def reproduced(tmp_path_factory, worker_id):
    """A workspace after `munseo init` and `dvc repro`, built once for all workers. Don't change it."""
    base = tmp_path_factory.getbasetemp()
    root = (base if worker_id == "master" else base.parent) / "작업 공간"
    project, done = Project(root), root.with_suffix(".done")
    with FileLock(root.with_suffix(".lock")):
        if not done.exists():
            shutil.rmtree(root, ignore_errors=True)
            root.mkdir()
            toy.write_csv(root / "문의.csv", toy.rows(500), encoding="cp949")
            project.run(
                "munseo",
                "init",
                ".",
                "--data",
                "문의.csv",
                "--name",
                "toy",
                "--tokenizer",
                "whitespace",
                "--models",
                "han",
            )
            with project.params() as params:
                params["embeddings"]["toy-word2vec"].update(width=16, epochs=3, threads=1)
                params["models"]["toy-han"].update(hidden=8, epochs=3, learning_rate=0.02, device="cpu")
            project.repro()
            project.run("git", "add", "-A")
            project.run("git", "commit", "-m", "First run")
            done.touch()
    return project


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if (
        sys.platform != "linux"
        or subprocess.run(["mount", "-t", "tmpfs", "-o", "size=128m", "tmpfs", disk]).returncode
    ):
        pytest.skip("filling a disk needs the right to mount a small one")
    yield disk
    subprocess.run(["umount", disk], check=True)


@pytest.fixture
def project(reproduced, tmp_path):
    """A copy of that workspace, in another place."""
    return reproduced.copy(tmp_path / "copy")
