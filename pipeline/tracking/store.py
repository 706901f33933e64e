"""The MLflow store: `mlflow.db` in the workspace, or the server that MLFLOW_TRACKING_URI names."""

import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING
from urllib.parse import quote, urlsplit

from filelock import FileLock

from pipeline.base.console import log
from pipeline.base.errors import TransientError
from pipeline.base.files import digest
from pipeline.tracking.database import Database
from pipeline.workspace.layout import Workspace

if TYPE_CHECKING:
    from mlflow import MlflowClient

UI_PORT = 5000
_TIMEOUT = "MLFLOW_HTTP_REQUEST_TIMEOUT"
_USERS_TIMEOUT = _TIMEOUT in os.environ
_PROBE_SECONDS, _REQUEST_SECONDS = 5, 20
_SETTINGS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",  # Munseo retries, and says so; MLflow would be silent for minutes
    "MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool",  # a pooled connection would outlive a deleted file
}
_clients: dict[str, "MlflowClient"] = {}


class StoreUnavailable(TransientError):
    def __init__(self, error: Exception) -> None:
        reason = " ".join(str(error).split())
        if address := team_address():
            reason = reason.replace(str(team_store()).rstrip("/"), address)
        self.cause = f"The MLflow store does not answer ({reason[:300]})."
        super().__init__(
            self.cause,
            "Nothing is lost: run again when it is back. Check MLFLOW_TRACKING_URI, if you have set it.",
        )


def team_store() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def tracking_uri(workspace: Workspace) -> str:
    # SQLAlchemy reads ? and % in a path as URL syntax.
    path = "".join(quote(c) if c in "?%" else c for c in Database(workspace).path.as_posix())
    return team_store() or f"sqlite:///{path}"


def artifact_root(workspace: Workspace) -> str | None:
    """None where a server decides."""
    return Database(workspace).artifacts.as_uri() if tracking_uri(workspace).startswith("sqlite:") else None


def team_address() -> str | None:
    """Where people open the team's server, without any password that its URI holds."""
    uri = urlsplit(team_store() or "")
    if uri.scheme not in ("http", "https"):
        return None
    return f"{uri.scheme}://{uri.netloc.rpartition('@')[2]}{uri.path.rstrip('/')}"


def run_link(experiment: str | None, run: str) -> str:
    """Without an experiment, whose id a server that is down can't tell, the link is to the list of them."""
    page = f"/{experiment}/runs/{run}" if experiment else ""
    return f"{team_address() or f'http://127.0.0.1:{UI_PORT}'}/#/experiments{page}"


def store_identity(workspace: Workspace) -> str:
    """Changes when the registry becomes another one, which then lacks the workspace's models."""
    named = team_store()
    return digest(named.rpartition("@")[2]) if named else Database(workspace).identity()


def is_connected(workspace: Workspace) -> bool:
    """Whether this process has paid for opening the store already."""
    return tracking_uri(workspace) in _clients


@contextmanager
def opened(workspace: Workspace, seconds: int | None = None) -> Iterator["MlflowClient"]:
    """MLflow's client. An outage in the block raises `StoreUnavailable`, after `seconds` of silence at most."""
    for key, value in _SETTINGS.items():
        os.environ.setdefault(key, value)
    import mlflow
    import requests

    try:
        client = _connect(workspace)
        _set_timeout(seconds or _REQUEST_SECONDS)
        yield client
    except (mlflow.MlflowException, requests.RequestException) as error:
        if is_rejection(error):
            raise
        _clients.pop(tracking_uri(workspace), None)
        raise StoreUnavailable(error) from None
    finally:
        _set_timeout(_REQUEST_SECONDS)


def is_rejection(error: Exception) -> bool:
    """Whether the store has answered that the request itself is wrong, so that it is no use to repeat it."""
    codes = ("INVALID_PARAMETER_VALUE", "RESOURCE_DOES_NOT_EXIST", "RESOURCE_ALREADY_EXISTS")
    return getattr(error, "error_code", None) in codes


def wait_for_store(workspace: Workspace, seconds: float) -> None:
    """Open the store, and give a team's server so long to come back from an outage."""
    deadline, told = time.monotonic() + seconds, False
    while True:
        try:
            with opened(workspace):
                return
        except StoreUnavailable:
            if not team_store() or time.monotonic() > deadline:
                raise
        if not told:
            log.warning("The MLflow server does not answer. Trying for %.0f s.", seconds)
            told = True
        time.sleep(1)


def _set_timeout(seconds: int) -> None:
    if not _USERS_TIMEOUT:
        os.environ[_TIMEOUT] = str(seconds)


def _connect(workspace: Workspace) -> "MlflowClient":
    import mlflow

    uri, named, database = tracking_uri(workspace), team_store(), Database(workspace)
    if uri in _clients and (named or database.path.exists()):
        return _clients[uri]
    for name in ("mlflow", "alembic", "urllib3"):
        logging.getLogger(name).setLevel(logging.ERROR)
    workspace.state.mkdir(exist_ok=True)
    with FileLock(workspace.state / "mlflow.lock"):  # processes that race to create a store break it
        mlflow.set_tracking_uri(uri)
        if not named:
            os.environ.pop("MLFLOW_TRACKING_URI", None)  # MLflow has just set it, and here it means a team's
            database.prepare()
        client = mlflow.MlflowClient(uri)
    _set_timeout(_PROBE_SECONDS)
    client.search_experiments(max_results=1)
    _clients[uri] = client
    return client


def ui_command(workspace: Workspace, host: str, port: int) -> list[str]:
    wait_for_store(workspace, 0)
    options = ["--backend-store-uri", tracking_uri(workspace), "--host", host, "--port", str(port)]
    return [sys.executable, "-m", "mlflow", "server", *options, "--workers", "1"]
