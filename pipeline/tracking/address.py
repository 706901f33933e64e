"""The address of a team's MLflow server, and links into MLflow's pages."""

import os
from urllib.parse import urlsplit

UI_PORT = 5000
CLASSIC_LAYOUT = "workflowType=machine_learning"
"""A query without which MLflow's pages open in their GenAI layout."""


def team_store() -> str | None:
    """Return the store that MLFLOW_TRACKING_URI names. None means the workspace's own mlflow.db."""
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def team_address() -> str | None:
    """Return where people open the team's server, without any password that its URI holds."""
    uri = urlsplit(team_store() or "")
    if uri.scheme not in ("http", "https"):
        return None
    host = uri.netloc.rpartition("@")[2]
    return f"{uri.scheme}://{host}{uri.path.rstrip('/')}"


def without_password(text: str) -> str:
    """Remove from a text the user name and password that the team's URI holds."""
    credentials = urlsplit(team_store() or "").netloc.rpartition("@")[0]
    return text.replace(f"{credentials}@", "") if credentials else text


def run_link(experiment_id: str | None, run_id: str) -> str:
    """Return a run's page. A server that is down can't tell the experiment, and the link is then to their list."""
    server = team_address() or f"http://127.0.0.1:{UI_PORT}"
    page = f"/{experiment_id}/runs/{run_id}" if experiment_id else ""
    return f"{server}/#/experiments{page}?{CLASSIC_LAYOUT}"
