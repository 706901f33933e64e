"""The run behind a registered version: its name, its link to the model, and how it differs from another."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from pipeline.base.console import log
from pipeline.base.messages import message
from pipeline.tracking.artifacts import MODEL
from pipeline.tracking.champion_copy import Version
from pipeline.tracking.dataset_input import log_dataset
from pipeline.tracking.errors import Forbidden, InvalidRequest
from pipeline.tracking.runs import runs_of
from pipeline.tracking.store import opened
from pipeline.workspace.layout import Workspace

if TYPE_CHECKING:
    from mlflow import MlflowClient

RUN_NAME = "mlflow.runName"
_LOGGED_MODELS = "mlflow.log-model.history"
_NOT_SETTINGS = ("rows.", "classes", "data.files", "data_hash", "features_hash", "code_hash")
_MAX_LISTED = 8
_MAX_VALUE_LENGTH = 60


def run_name(entry: str, label: str | None, caveat: str | None) -> str:
    """Name a run, such as `news-textgcn v3 (transductive)`."""
    return " ".join(filter(None, [entry, label, caveat and f"({caveat})"]))


def model_link(run_id: str) -> dict[str, str]:
    """Return the tag without which MLflow's Models column doesn't look for a run's registered versions."""
    model = {
        "run_id": run_id,
        "artifact_path": MODEL,
        "flavors": {"python_function": {}},
        "utc_time_created": datetime.now(UTC).isoformat(),
    }
    return {_LOGGED_MODELS: json.dumps([model])}


def tag_champion(workspace: Workspace, entry: str, run_id: str) -> None:
    """Move the tag `alias: champion` to this run. The table of runs doesn't show the registry's aliases."""
    with _opened_for_runs(workspace) as client:
        for run in runs_of(client, entry, "tags.alias = 'champion'"):
            client.delete_tag(run.info.run_id, "alias")
        client.set_tag(run_id, "alias", "champion")


def tag_version_runs(workspace: Workspace, entry: str, version: Version, tags: dict[str, str]) -> None:
    """Set tags on the run that trained a version, and on later runs that gave the same weights."""
    with _opened_for_runs(workspace) as client:
        tagged = runs_of(client, entry, f"tags.version = '{version.version}'")
        run_ids = [run.info.run_id for run in tagged] + [version.run]
        for run_id in filter(None, dict.fromkeys(run_ids)):
            for key, value in tags.items():
                client.set_tag(run_id, key, value)


def complete_earlier_runs(workspace: Workspace, entry: str, versions: list[Version]) -> None:
    """Give the runs of an earlier release their version's name, their model and their data set."""
    with _opened_for_runs(workspace) as client:
        from mlflow.entities import RunTag

        numbers = {each.run: each.version for each in versions}
        for run in runs_of(client, entry):  # older servers can't filter by IS NULL
            if _LOGGED_MODELS in run.data.tags:
                continue
            run_id, caveat = run.info.run_id, run.data.tags.get("caveat")
            if not run.inputs.dataset_inputs:
                log_dataset(client, run_id, run.data.params)
            if run_id in numbers:
                tags = model_link(run_id)
                if run.info.run_name == run_name(entry, None, caveat):  # nobody has renamed it
                    tags[RUN_NAME] = run_name(entry, f"v{numbers[run_id]}", caveat)
                client.log_batch(run_id, tags=[RunTag(*pair) for pair in tags.items()])


def stored_params(workspace: Workspace, version: Version) -> dict[str, str]:
    """Return the parameters of a version's run. There are none if it was trained with another store."""
    with _opened_for_runs(workspace) as client:
        return client.get_run(version.run).data.params
    return {}


def settings_changes(before: dict[str, str], now: dict[str, str]) -> list[str]:
    """Describe how two runs' parameters differ, apart from the rows. Only those that both have are compared."""
    changed = sorted(key for key in before.keys() & now.keys() if before[key] != now[key])
    listed = [
        f"{key}: {_shortened(before[key])} → {_shortened(now[key])}"
        for key in changed
        if not key.startswith(_NOT_SETTINGS)
    ]
    sentences: list[str] = []
    if listed:
        more = "; …" if len(listed) > _MAX_LISTED else ""
        settings = "; ".join(listed[:_MAX_LISTED]) + more
        sentences.append(message("settings_changed", "Settings changed: {settings}.", settings=settings))
    if "features_hash" in changed and "data_hash" not in changed:
        sentences.append(message("features_changed", "Its vectors, graph, teacher or members changed."))
    if "code_hash" in changed:
        sentences.append(message("code_changed", "The code that trains it changed."))
    return sentences


def _shortened(value: str) -> str:
    line = " ".join(value.split())
    return line if len(line) <= _MAX_VALUE_LENGTH else line[: _MAX_VALUE_LENGTH - 1] + "…"


@contextmanager
def _opened_for_runs(workspace: Workspace) -> Iterator["MlflowClient"]:
    """Open the store to work on a version's run. The block ends early if the run is deleted, or not the user's."""
    try:
        with opened(workspace) as client:
            yield client
    except InvalidRequest as error:
        log.debug("A version's run is gone. %s", error)
    except Forbidden as error:
        log.warning("A version's run is left as it is. %s", error)
