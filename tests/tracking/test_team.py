"""A team's MLflow server with accounts: refusals, and files that it has lost."""

import secrets
import shutil

import httpx
import pytest

from pipeline.base.errors import USER_ERROR_EXIT, MunseoError
from pipeline.base.ports import free_port
from pipeline.stages import promote
from pipeline.tracking import store
from pipeline.tracking.outbox import send_waiting
from pipeline.tracking.registry import Registry
from pipeline.tracking.runs import tracked
from pipeline.tracking.view import prepare_views
from pipeline.workspace.layout import Workspace
from tests.project import Project, wait_for
from tests.tracking.test_outage import answers

NAME = "toy-linear"
PASSWORD = secrets.token_hex(16)
ACCOUNTS = f"""[mlflow]
default_permission = READ
database_uri = sqlite:///accounts.db
admin_username = admin
admin_password = {PASSWORD}
auth_cache_ttl_seconds = 600
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The folder and the address of a server with the users `first` and `second`."""
    folder, port = tmp_path_factory.mktemp("team"), free_port()
    address = f"http://127.0.0.1:{port}"
    (folder / "accounts.ini").write_text(ACCOUNTS)
    environment = {
        "MLFLOW_AUTH_CONFIG_PATH": "accounts.ini",
        "MLFLOW_FLASK_SERVER_SECRET_KEY": secrets.token_hex(16),
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
    }
    options = ["--backend-store-uri", "sqlite:///team.db", "--port", port, "--workers", 1]
    with Project(folder, environment).started("mlflow", "server", "--app-name", "basic-auth", *options):
        wait_for(lambda: answers(address), pause=0.5)
        for user in ("first", "second"):
            account = {"username": user, "password": PASSWORD}
            url = f"{address}/api/2.0/mlflow/users/create"
            httpx.post(url, json=account, auth=("admin", PASSWORD), timeout=60).raise_for_status()
        yield folder, address


@pytest.fixture
def workspace(project, server, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server[1])
    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "first")
    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", PASSWORD)
    monkeypatch.setattr(store, "_PROBE_SECONDS", 60)  # checking a password is slow on a busy machine
    with project.params() as params:
        del params["models"]["toy-han"]
    return Workspace.find(project.root)


def test_refusals_are_the_users_to_mend_and_a_refused_run_blocks_no_other(workspace, monkeypatch, caplog):
    def refusal(match):
        with pytest.raises(MunseoError, match=match) as raised:
            promote.run(workspace, NAME)
        assert raised.value.exit_code == USER_ERROR_EXIT

    def runs_in(experiment):
        with store.opened(workspace) as client:
            found = client.search_runs([client.get_experiment_by_name(experiment).experiment_id])
        return {run.info.run_name: (run.info.status, run.data.metrics.get("loss")) for run in found}

    promote.run(workspace, NAME)  # the experiment `toy` and the model are now `first`'s
    with monkeypatch.context() as forgetful:
        forgetful.delenv("MLFLOW_TRACKING_PASSWORD")
        refusal("HTTP 401.*MLFLOW_TRACKING_PASSWORD")

    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "second")
    refusal("experiment 'toy'.*HTTP 403.*MLFLOW_EXPERIMENT_NAME")
    with tracked(workspace, "refused", "toy") as run:
        run.epoch({"loss": 3})
    assert "kept in the workspace" in caplog.text
    with tracked(workspace, "later", "another") as run:
        run.epoch({"loss": 2})
    assert runs_in("another") == {"later": ("FINISHED", 2)}
    assert "toy" in prepare_views(workspace)

    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "toy-second")
    send_waiting(workspace)
    assert runs_in("toy-second") == {"refused": ("FINISHED", 3)}
    with pytest.raises(MunseoError, match=f"registered model '{NAME}'.*another name"):
        Registry(workspace, NAME).record(1, note="mine")


def test_files_that_the_server_has_lost_are_restored_from_the_workspace(workspace, server):
    def lose_files():
        for folder in server[0].glob("mlartifacts/*/*/artifacts/model"):
            shutil.rmtree(folder)
        shutil.rmtree(registry.files.downloads(), ignore_errors=True)

    promote.run(workspace, NAME)
    registry = Registry(workspace, NAME)
    lose_files()
    with pytest.raises(MunseoError, match=f"lost the files.*munseo promote {NAME}@champion") as raised:
        registry.fetch(1)
    assert raised.value.exit_code == USER_ERROR_EXIT

    registry.choose(registry.resolve("champion"))
    shutil.rmtree(registry.files.downloads())
    assert registry.version(1).is_in(registry.fetch(1))

    lose_files()
    shutil.rmtree(workspace.root / "models")
    shutil.rmtree(workspace.root / "mlartifacts")
    assert registry.fetch_intact(1) is None
