"""Read back the result that `promote` logged with a run."""

from pathlib import Path
from typing import Any

from pipeline.base.files import read_json
from pipeline.tracking.store import is_rejection, opened
from pipeline.workspace.layout import Workspace

_RESULT = "result.json"


def logged_result(workspace: Workspace, run_id: str) -> dict[str, Any] | None:
    """The run's result.json. None if the store lacks it, as a clone's does for a run of another machine."""
    if not run_id:
        return None
    try:
        with opened(workspace) as client, workspace.scratch() as scratch:
            if _RESULT not in {artifact.path for artifact in client.list_artifacts(run_id)}:
                return None
            result: dict[str, Any] = read_json(Path(client.download_artifacts(run_id, _RESULT, scratch)))
            return result
    except Exception as error:
        if not is_rejection(error):
            raise
        return None
