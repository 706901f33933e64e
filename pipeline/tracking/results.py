"""Read back the result that `promote` logged with a run."""

from pathlib import Path
from typing import Any

from pipeline.base.files import read_json
from pipeline.tracking.errors import Forbidden, InvalidRequest
from pipeline.tracking.store import opened
from pipeline.workspace.layout import Workspace

_RESULT = "result.json"


def logged_result(workspace: Workspace, run_id: str) -> dict[str, Any] | None:
    """Return a run's result.json, or None if it is not to be had, as in a clone for another machine's run."""
    if not run_id:
        return None
    try:
        with opened(workspace) as client, workspace.scratch() as scratch:
            if _RESULT not in {artifact.path for artifact in client.list_artifacts(run_id)}:
                return None
            result: dict[str, Any] = read_json(Path(client.download_artifacts(run_id, _RESULT, scratch)))
            return result
    except (InvalidRequest, Forbidden):
        return None
