"""A run's journal: what is to be logged goes to the workspace's disk first, and from there to MLflow.

So neither an outage nor a killed process loses any of it, and one process can send for several stages.
"""

import json
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from pipeline.base.console import log
from pipeline.base.files import digest
from pipeline.tracking.database import Database
from pipeline.tracking.dataset_input import log_dataset
from pipeline.tracking.store import (
    StoreUnavailable,
    artifact_root,
    is_rejection,
    opened,
    store_identity,
    team_store,
)
from pipeline.workspace.layout import Workspace

if TYPE_CHECKING:
    from mlflow import MlflowClient

_OWN_ID = "munseo.id"
"""The tag with the id that a run had in its journal. A server gives it another."""
_PARENT = "mlflow.parentRunId"

Event = dict[str, Any]


class Journal:
    """A folder with events.jsonl, and the artifacts under `files`. Sending twice does no harm."""

    def __init__(self, workspace: Workspace, folder: Path) -> None:
        self.workspace = workspace
        self.folder = folder
        self.files = folder / "files"
        self.run: Any = None
        """MLflow's record of the run, as it was when the first event was sent."""
        self._path = folder / "events.jsonl"
        self._sent = 0  # bytes

    @classmethod
    @contextmanager
    def begun(cls, workspace: Workspace, run_id: str, **facts: Any) -> Iterator["Journal"]:
        """`facts` are the run's `name`, `experiment` and `tags`."""
        folder = _journals(workspace) / f"{time.time_ns()}-{run_id}"
        # The system frees this lock however the process dies, which tells `send_waiting`.
        with FileLock(folder.with_suffix(".lock")):
            folder.mkdir()
            journal = cls(workspace, folder)
            journal.add(id=run_id, **facts)
            yield journal
        folder.with_suffix(".lock").unlink(missing_ok=True)

    def add(self, **event: Any) -> None:
        with self._path.open("a", encoding="utf-8", newline="\n") as file:
            file.write(json.dumps({**event, "time": int(time.time() * 1000)}) + "\n")

    def send(self) -> None:
        """Send what is new, after the journals that other processes left."""
        with _sending(self.workspace) as client:
            self.deliver(client, abandoned=False)

    def deliver(self, client: "MlflowClient", abandoned: bool) -> None:
        """The journal is deleted once its run has ended. An abandoned run without an end was killed."""
        events, size = self._unsent()
        status = next((event for event in events if "status" in event), None)
        try:
            if self.run is None and events:
                self.run = self._open(client, events[0])
            if self.run is not None:
                self._log(client, [event for event in events if "id" not in event])
                if status:
                    client.set_terminated(self.run.info.run_id, status["status"], status["time"])
                elif abandoned:
                    client.set_terminated(self.run.info.run_id, "KILLED", events[-1]["time"])
                    log.info("The last run of %s was killed, and is marked so in MLflow.", events[0]["name"])
        except Exception as error:
            if not is_rejection(error):
                raise
            log.warning("MLflow refused part of a run's record, which is left out: %s", error)
            if self.run is not None and (status or abandoned):
                with suppress(Exception):  # as it is, if the run was deleted meanwhile
                    client.set_terminated(self.run.info.run_id, status["status"] if status else "KILLED")
        self._sent += size
        if status or abandoned:
            shutil.rmtree(self.folder)

    def _unsent(self) -> tuple[list[Event], int]:
        """The events, and their bytes. A line that a crash cut short is passed over."""
        if not self._path.exists():
            return [], 0
        with self._path.open("rb") as file:
            file.seek(self._sent)
            lines = file.readlines()
        events = []
        for line in lines:
            with suppress(ValueError):
                events.append(json.loads(line))
        return events, sum(map(len, lines))

    def _open(self, client: "MlflowClient", first: Event) -> Any:
        experiment = _experiment(self.workspace, client, first["experiment"])
        if found := _find_run(client, experiment, first["id"]):
            client.update_run(found.info.run_id, "RUNNING")
            return found
        tags = {**first["tags"], _OWN_ID: first["id"]}
        run_id = client.create_run(experiment, first["time"], tags, first["name"]).info.run_id
        if not team_store():
            run_id = Database(self.workspace).change_id("runs", "run_uuid", run_id, first["id"])
        return client.get_run(run_id)

    def _log(self, client: "MlflowClient", events: list[Event]) -> None:
        from mlflow.entities import Metric, Param, RunTag

        metrics = [
            Metric(key, value, event["time"], event["step"])
            for event in events
            for key, value in event.get("metrics", {}).items()
        ]
        params = {key: value for event in events for key, value in event.get("params", {}).items()}
        tags = {key: value for event in events for key, value in event.get("tags", {}).items()}
        if _PARENT in tags and (parent := _find_run(client, self.run.info.experiment_id, tags[_PARENT])):
            tags[_PARENT] = parent.info.run_id
        run_id = self.run.info.run_id
        client.log_batch(run_id, metrics, tags=[RunTag(*pair) for pair in tags.items()])
        if self.files.exists():
            client.log_artifacts(run_id, str(self.files))
            shutil.rmtree(self.files)
        client.log_batch(run_id, params=[Param(*pair) for pair in params.items()])
        log_dataset(client, run_id, params)


def send_waiting(workspace: Workspace) -> None:
    """Send the journals of processes that have ended or died. Imports MLflow only if there is one."""
    if list(_abandoned(workspace)):
        try:
            with _sending(workspace):
                log.debug("Sent the journals that were waiting.")
        except StoreUnavailable as error:
            log.warning("Earlier runs wait to be logged. %s", error)


@contextmanager
def _sending(workspace: Workspace) -> Iterator["MlflowClient"]:
    """One process at a time, and the older journals first: a later one may go on with the same run."""
    with opened(workspace) as client, FileLock(workspace.state / "journals.lock"):
        for journal in _abandoned(workspace):
            journal.deliver(client, abandoned=True)
        yield client


def _journals(workspace: Workspace) -> Path:
    """Each store has its own, so that a run reaches the store that it was meant for."""
    folder = workspace.state / "journals" / (store_identity(workspace) if team_store() else "own")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _abandoned(workspace: Workspace) -> Iterator[Journal]:
    for folder in sorted(path for path in _journals(workspace).iterdir() if path.is_dir()):
        with suppress(Timeout):
            with FileLock(folder.with_suffix(".lock"), blocking=False):
                if folder.exists():
                    yield Journal(workspace, folder)
            folder.with_suffix(".lock").unlink(missing_ok=True)


def _find_run(client: "MlflowClient", experiment: str, run_id: str) -> Any:
    for condition in (f"attributes.run_id = '{run_id}'", f"tags.`{_OWN_ID}` = '{run_id}'"):
        if found := client.search_runs([experiment], condition, max_results=1):
            return found[0]
    return None


def _experiment(workspace: Workspace, client: "MlflowClient", name: str) -> str:
    found = client.get_experiment_by_name(name)
    if found is None:
        database, root = Database(workspace), artifact_root(workspace)
        wanted = None if team_store() else database.experiment_id(name)
        tags = {"mlflow.experimentKind": "custom_model_development"}  # the UI then opens on its runs
        given = client.create_experiment(name, root and f"{root}/{digest(name)}", tags)
        return database.change_id("experiments", "experiment_id", given, wanted) if wanted else given
    if found.lifecycle_stage == "deleted":
        log.warning("The MLflow experiment '%s' was deleted. Restoring it to log this run.", name)
        client.restore_experiment(found.experiment_id)
    return found.experiment_id
