"""The outbox: what is to be logged goes to the workspace's disk first, and from there to MLflow.

So an outage, a refusal or a killed process loses none of it.
"""

import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from pipeline.base.console import log
from pipeline.base.files import digest
from pipeline.tracking.address import team_store
from pipeline.tracking.dataset_input import log_dataset
from pipeline.tracking.errors import (
    AccessDenied,
    Forbidden,
    InvalidRequest,
    StoreUnavailable,
    translated_errors,
)
from pipeline.tracking.store import artifact_root, opened, store_identity
from pipeline.workspace.layout import Workspace

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run as StoredRun

EXPERIMENT_NAME = "MLFLOW_EXPERIMENT_NAME"
EXPERIMENT_KIND = {"mlflow.experimentKind": "custom_model_development"}
"""The tag by which MLflow's pages know an experiment for ordinary machine learning, and not GenAI."""
_LOCAL_ID = "munseo.id"
"""The tag with the id that a run had in the outbox. MLflow gives it another."""
_PARENT = "mlflow.parentRunId"
_FORBIDDEN_REMEDY = f"Set {EXPERIMENT_NAME} to a name of your own, or ask its owner for the permission EDIT."

Event = dict[str, Any]


class PendingRun:
    """One run in the outbox: a folder with events.jsonl, and its artifacts. Sending twice does no harm."""

    def __init__(self, workspace: Workspace, folder: Path) -> None:
        self.workspace = workspace
        self.folder = folder
        self.files = folder / "files"
        self.stored: StoredRun | None = None
        """MLflow's record of the run, as it was when the first event was sent."""
        self._events = folder / "events.jsonl"
        self._refused = folder / "refused"  # an empty file, once the server has answered 403
        self._sent_bytes = 0

    @classmethod
    @contextmanager
    def started(
        cls, workspace: Workspace, run_id: str, name: str, experiment: str, tags: dict[str, str]
    ) -> Iterator["PendingRun"]:
        """Put a new run in the outbox. It belongs to this process until the block ends."""
        folder = _outbox(workspace) / f"{time.time_ns()}-{run_id}"
        # The system frees this lock however the process dies, which tells `send_waiting`.
        with FileLock(folder.with_suffix(".lock")):
            folder.mkdir()
            pending = cls(workspace, folder)
            pending.add(id=run_id, name=name, experiment=experiment, tags=tags)
            yield pending
        folder.with_suffix(".lock").unlink(missing_ok=True)

    def add(self, **event: Any) -> None:
        """Append an event: `params`, `tags`, `metrics` with their `step`, or the final `status`."""
        with self._events.open("a", encoding="utf-8", newline="\n") as file:
            file.write(json.dumps({**event, "time": int(time.time() * 1000)}) + "\n")

    def send(self) -> None:
        """Send the new events, after the runs that other processes left."""
        with _sending(self.workspace) as client:
            self._deliver(client, abandoned=False)

    def send_abandoned(self, client: "MlflowClient") -> None:
        """Send a run whose process is gone. If the server forbids it, it is set aside for a later command."""
        was_refused = self._refused.exists()
        try:
            self._deliver(client, abandoned=True)
        except Forbidden as error:
            if not was_refused:
                log.warning("An earlier run is set aside in %s. %s", self.folder, error)

    def _deliver(self, client: "MlflowClient", abandoned: bool) -> None:
        """Send the new events, and delete the folder once the run has ended."""
        events, size = self._unsent()
        ending = next((event for event in events if "status" in event), None)
        try:
            with self._tolerating_invalid_values():
                if self.stored is None and events:
                    self.stored = self._open(client, events[0])
                self._log(client, [event for event in events if "id" not in event])
            if self.stored is not None and (ending or abandoned):
                with self._tolerating_invalid_values():
                    self._end(client, self.stored, ending or {**events[-1], "status": "KILLED"})
        except Forbidden:
            self._refused.touch()
            raise
        self._sent_bytes += size
        if ending or abandoned:
            shutil.rmtree(self.folder)

    @contextmanager
    def _tolerating_invalid_values(self) -> Iterator[None]:
        """Warn of a request that MLflow will never take, such as one for a deleted run, and go on."""
        try:
            with translated_errors("the experiment of this run", _FORBIDDEN_REMEDY):
                yield
        except InvalidRequest as error:
            log.warning("Part of a run's record is left out. %s", error)

    def _unsent(self) -> tuple[list[Event], int]:
        """Return the new events and their size in bytes. A line that a crash cut short is passed over."""
        if not self._events.exists():
            return [], 0
        with self._events.open("rb") as file:
            file.seek(self._sent_bytes)
            lines = file.readlines()
        events = []
        for line in lines:
            with suppress(ValueError):
                events.append(json.loads(line))
        return events, sum(map(len, lines))

    def _open(self, client: "MlflowClient", first: Event) -> "StoredRun":
        """Create the run in MLflow, or reopen it. A refused run goes to the experiment that is named today."""
        name = first["experiment"]
        if self._refused.exists():
            name = os.environ.get(EXPERIMENT_NAME) or name
        with translated_errors(f"the experiment '{name}'", _FORBIDDEN_REMEDY):
            experiment_id = _experiment_id(self.workspace, client, name)
            if found := _find_run(client, experiment_id, first["id"]):
                client.update_run(found.info.run_id, "RUNNING")
                return found
            tags = {**first["tags"], _LOCAL_ID: first["id"]}
            return client.create_run(experiment_id, first["time"], tags, first["name"])

    def _log(self, client: "MlflowClient", events: list[Event]) -> None:
        from mlflow.entities import Metric, Param, RunTag

        if self.stored is None:
            return
        run_id = self.stored.info.run_id
        metrics = [
            Metric(key, value, event["time"], event["step"])
            for event in events
            for key, value in event.get("metrics", {}).items()
        ]
        params = {key: value for event in events for key, value in event.get("params", {}).items()}
        tags = {key: value for event in events for key, value in event.get("tags", {}).items()}
        if _PARENT in tags and (parent := _find_run(client, self.stored.info.experiment_id, tags[_PARENT])):
            tags[_PARENT] = parent.info.run_id
        client.log_batch(run_id, metrics, tags=[RunTag(key, value) for key, value in tags.items()])
        if self.files.exists():
            client.log_artifacts(run_id, str(self.files))
            shutil.rmtree(self.files)
        client.log_batch(run_id, params=[Param(key, value) for key, value in params.items()])
        log_dataset(client, run_id, params)

    def _end(self, client: "MlflowClient", stored: "StoredRun", ending: Event) -> None:
        client.set_terminated(stored.info.run_id, ending["status"], ending["time"])
        if ending["status"] == "KILLED":
            log.info("The last run of %s was killed, and is marked so in MLflow.", stored.info.run_name)


def send_waiting(workspace: Workspace) -> None:
    """Send the runs of processes that have ended or died. MLflow is imported only if there is one."""
    if not list(_abandoned(workspace)):
        return
    try:
        with _sending(workspace):
            log.debug("Sent the runs that were waiting.")
    except (StoreUnavailable, AccessDenied) as error:
        log.warning("Earlier runs wait to be logged. %s", error)


@contextmanager
def _sending(workspace: Workspace) -> Iterator["MlflowClient"]:
    """Take the turn to send. Older runs go first, since a later process may go on with one of them."""
    with opened(workspace) as client, FileLock(workspace.state / "journals.lock"):
        for pending in _abandoned(workspace):
            pending.send_abandoned(client)
        yield client


def _outbox(workspace: Workspace) -> Path:
    """Return the store's own outbox, so that a run reaches the store that it was meant for."""
    folder = workspace.state / "journals" / (store_identity(workspace) if team_store() else "own")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _abandoned(workspace: Workspace) -> Iterator[PendingRun]:
    """Yield the runs that no live process holds, oldest first."""
    for folder in sorted(path for path in _outbox(workspace).iterdir() if path.is_dir()):
        with suppress(Timeout):
            with FileLock(folder.with_suffix(".lock"), blocking=False):
                if folder.exists():
                    yield PendingRun(workspace, folder)
            folder.with_suffix(".lock").unlink(missing_ok=True)


def _find_run(client: "MlflowClient", experiment_id: str, run_id: str) -> "StoredRun | None":
    """Find a run by MLflow's id, or by the one that it had in the outbox."""
    for condition in (f"attributes.run_id = '{run_id}'", f"tags.`{_LOCAL_ID}` = '{run_id}'"):
        if found := client.search_runs([experiment_id], condition, max_results=1):
            return found[0]
    return None


def _experiment_id(workspace: Workspace, client: "MlflowClient", name: str) -> str:
    """Return the id of an experiment, which is created or restored if need be."""
    found = client.get_experiment_by_name(name)
    if found is None:
        root = artifact_root(workspace)
        location = f"{root}/{digest(name)}" if root else None
        return client.create_experiment(name, location, EXPERIMENT_KIND)
    if found.lifecycle_stage == "deleted":
        log.warning("The MLflow experiment '%s' was deleted. Restoring it to log this run.", name)
        client.restore_experiment(found.experiment_id)
    return found.experiment_id
