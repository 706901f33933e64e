"""Opens the MLflow store: `mlflow.db` in the workspace, or the server that MLFLOW_TRACKING_URI names."""

import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from filelock import FileLock

from pipeline.base.console import log
from pipeline.base.files import digest
from pipeline.tracking.address import team_store
from pipeline.tracking.database import Database, sqlite_uri
from pipeline.tracking.errors import StoreUnavailable, translated_errors
from pipeline.workspace.layout import Workspace

if TYPE_CHECKING:
    from mlflow import MlflowClient

_TIMEOUT = "MLFLOW_HTTP_REQUEST_TIMEOUT"
_USER_SET_TIMEOUT = _TIMEOUT in os.environ
_PROBE_SECONDS = 5
_REQUEST_SECONDS = 20
_MLFLOW_SETTINGS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",  # Munseo retries, and says so; MLflow would be silent for minutes
    "MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool",  # a pooled connection would outlive a deleted file
}
_clients: dict[str, "MlflowClient"] = {}


def tracking_uri(workspace: Workspace) -> str:
    """Return the URI of the store that this workspace logs to."""
    return team_store() or sqlite_uri(Database(workspace).path)


def artifact_root(workspace: Workspace) -> str | None:
    """Return where new experiments keep their files, or None if a server decides that."""
    is_local = tracking_uri(workspace).startswith("sqlite:")
    return Database(workspace).artifacts.as_uri() if is_local else None


def store_identity(workspace: Workspace) -> str:
    """Return an id that changes when the store becomes another one, which then lacks the workspace's models."""
    team = team_store()
    return digest(team.rpartition("@")[2]) if team else Database(workspace).identity()


@contextmanager
def opened(workspace: Workspace, seconds: int | None = None) -> Iterator["MlflowClient"]:
    """Yield MLflow's client. Its errors in the block are raised as those of `tracking.errors`.

    Args:
        workspace: The workspace whose store is opened. Its own store is created or migrated if need be.
        seconds: How long a server may be silent on one request, in place of the usual 20.
    """
    for key, value in _MLFLOW_SETTINGS.items():
        os.environ.setdefault(key, value)
    try:
        with translated_errors():
            client = _connect(workspace)
            _set_timeout(seconds or _REQUEST_SECONDS)
            yield client
    except StoreUnavailable:
        _clients.pop(tracking_uri(workspace), None)
        if not team_store():
            Database(workspace).require_readable()
        raise
    finally:
        _set_timeout(_REQUEST_SECONDS)


def wait_for_store(workspace: Workspace, seconds: float) -> None:
    """Open the store, and give a team's server this many seconds to come back from an outage."""
    deadline = time.monotonic() + seconds
    warned = False
    while True:
        try:
            with opened(workspace):
                return
        except StoreUnavailable:
            if not team_store() or time.monotonic() > deadline:
                raise
        if not warned:
            log.warning("The MLflow server does not answer. Trying for %.0f s.", seconds)
            warned = True
        time.sleep(1)


def ui_command(workspace: Workspace, host: str, port: int) -> list[str]:
    """Return the command that serves MLflow's pages for the workspace's store."""
    wait_for_store(workspace, 0)
    options = ["--backend-store-uri", tracking_uri(workspace), "--host", host, "--port", str(port)]
    return [sys.executable, "-m", "mlflow", "server", *options, "--workers", "1"]


def _set_timeout(seconds: int) -> None:
    if not _USER_SET_TIMEOUT:
        os.environ[_TIMEOUT] = str(seconds)


def _connect(workspace: Workspace) -> "MlflowClient":
    import mlflow

    uri = tracking_uri(workspace)
    team = team_store()
    database = Database(workspace)
    if uri in _clients and (team or database.path.exists()):
        return _clients[uri]
    for name in ("mlflow", "alembic", "urllib3"):
        logging.getLogger(name).setLevel(logging.ERROR)
    workspace.state.mkdir(exist_ok=True)
    with FileLock(workspace.state / "mlflow.lock"):  # processes that race to create a store break it
        mlflow.set_tracking_uri(uri)
        if not team:
            os.environ.pop("MLFLOW_TRACKING_URI", None)  # MLflow has just set it, and here it means a team's
            database.prepare()
        client = mlflow.MlflowClient(uri)
    _set_timeout(_PROBE_SECONDS)
    client.search_experiments(max_results=1)
    _clients[uri] = client
    return client
