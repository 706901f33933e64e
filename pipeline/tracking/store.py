"""The MLflow store: `mlflow.db` in the workspace, or the server that MLFLOW_TRACKING_URI names."""

import logging
import os
import sqlite3
import sys
import uuid
from contextlib import closing
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import quote, urlsplit

from filelock import FileLock

from pipeline.base.errors import TransientError
from pipeline.base.files import atomic_file, digest, write_text
from pipeline.workspace.layout import Workspace

if TYPE_CHECKING:
    from mlflow import MlflowClient

UI_PORT = 5000
_OPENED = "mlflow-opened"  # tells a store that was deleted from one that is not made yet
_ADDRESSES = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "logged_models": ["artifact_location"],
    "model_versions": ["source", "storage_location"],
}


def team_store() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def tracking_uri(workspace: Workspace) -> str:
    # SQLAlchemy reads ? and % in a path as URL syntax.
    path = "".join(quote(c) if c in "?%" else c for c in (workspace.home / "mlflow.db").as_posix())
    return team_store() or f"sqlite:///{path}"


def artifact_root(workspace: Workspace) -> str | None:
    """None where a server decides."""
    return (
        None
        if not (team_store() or "sqlite:").startswith("sqlite:")
        else (workspace.home / "mlartifacts").as_uri()
    )


def team_address() -> str | None:
    """Where people open the team's server, without any password that its URI holds."""
    uri = urlsplit(team_store() or "")
    if uri.scheme not in ("http", "https"):
        return None
    return f"{uri.scheme}://{uri.netloc.rpartition('@')[2]}{uri.path.rstrip('/')}"


def run_link(experiment: str, run: str) -> str:
    return f"{team_address() or f'http://127.0.0.1:{UI_PORT}'}/#/experiments/{experiment}/runs/{run}"


def store_identity(workspace: Workspace) -> str:
    """Changes when the registry becomes another one, which then lacks the workspace's models."""
    if named := team_store():
        return digest(named.rpartition("@")[2])
    path, opened = workspace.state / "mlflow-id", workspace.state / _OPENED
    if not path.exists() or (opened.exists() and not (workspace.home / "mlflow.db").exists()):
        write_text(path, uuid.uuid4().hex)
        opened.unlink(missing_ok=True)
    return path.read_text(encoding="utf-8")


@cache
def connect(workspace: Workspace) -> "MlflowClient":
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "3")
    import mlflow

    for name in ("mlflow", "alembic"):
        logging.getLogger(name).setLevel(logging.ERROR)
    uri, named = tracking_uri(workspace), team_store()
    mlflow.set_tracking_uri(uri)
    if not named:
        os.environ.pop(
            "MLFLOW_TRACKING_URI", None
        )  # MLflow has just set it, and here it means a team's store
    workspace.state.mkdir(exist_ok=True)
    with FileLock(workspace.state / "mlflow.lock"):  # processes that race to create a store break it
        if not named:
            _create_whole(workspace)
            _follow_move(workspace)
            (workspace.state / _OPENED).touch()
        try:
            client = mlflow.MlflowClient(uri)
            client.search_experiments(max_results=1)
        except mlflow.MlflowException as error:
            raise TransientError(
                f"The MLflow store does not answer ({str(error.message)[:300]}).",
                "Check MLFLOW_TRACKING_URI, or unset it to use the workspace's own store.",
            ) from None
    return client


def _create_whole(workspace: Workspace) -> None:
    """Build the schema aside: a store that is killed halfway through its migrations never opens again."""
    import sqlalchemy
    from mlflow.store.db.utils import _initialize_tables

    if not (workspace.home / "mlflow.db").exists():
        with atomic_file(workspace.home / "mlflow.db") as draft:
            engine = sqlalchemy.create_engine(sqlalchemy.URL.create("sqlite", database=str(draft)))
            _initialize_tables(engine)
            engine.dispose()


def _follow_move(workspace: Workspace) -> None:
    """MLflow stores absolute addresses of artifacts. Rewrite them if the workspace was moved or copied."""
    here = str(artifact_root(workspace))
    with closing(sqlite3.connect(workspace.home / "mlflow.db", timeout=60)) as db, db:
        locations = [row[0] or "" for row in db.execute("SELECT artifact_location FROM experiments")]
        roots = {location.rpartition("/")[0] for location in locations}
        for old in (
            root
            for root in roots
            if root.startswith("file:") and root.endswith("/mlartifacts") and root != here
        ):
            for table, columns in _ADDRESSES.items():
                for column in columns:
                    db.execute(
                        f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (old + "/", here + "/")
                    )


def ui_command(workspace: Workspace, host: str, port: int) -> list[str]:
    connect(workspace)
    options = [
        "--backend-store-uri",
        tracking_uri(workspace),
        "--host",
        host,
        "--port",
        str(port),
        "--workers",
        "1",
    ]
    return [sys.executable, "-m", "mlflow", "server", *options]
