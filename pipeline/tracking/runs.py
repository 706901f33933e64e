"""MLflow runs: one per model, embedding or graph, in an experiment per data set."""

import os
import re
import shutil
import subprocess
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.base.console import log
from pipeline.base.files import digest, write_text
from pipeline.tracking.address import run_link
from pipeline.tracking.catalog import refresh_caches
from pipeline.tracking.errors import AccessDenied, StoreUnavailable
from pipeline.tracking.outbox import EXPERIMENT_NAME, PendingRun
from pipeline.workspace.layout import Workspace

if TYPE_CHECKING:
    from mlflow import MlflowClient

_SECONDS_BETWEEN_SENDS = 2
_SECONDS_AFTER_FAILURE = 30
# Within the limits of MLflow's servers, the older ones too.
_MAX_LABEL_LENGTH = 100
_MAX_PARAM_LENGTH = 500
_MAX_TAG_LENGTH = 5000
_MAX_SEARCH_RESULTS = 50_000


def metric_key(text: str) -> str:
    """Make a text fit into a metric's name. MLflow refuses most punctuation, so a hash keeps labels apart."""
    safe = re.sub(r"[^\w -]", "_", text)[:_MAX_LABEL_LENGTH].strip()
    return safe if safe == text else f"{safe}-{digest(text)[:4]}"


def as_logged(params: Mapping[str, Any]) -> dict[str, str]:
    """Return parameters as MLflow stores them."""
    return {key: str(value)[:_MAX_PARAM_LENGTH] for key, value in params.items()}


def experiment_name(dataset: str) -> str:
    """Return the name of the experiment that a data set's runs go to."""
    return os.environ.get(EXPERIMENT_NAME) or dataset


def runs_of(client: "MlflowClient", entry: str, condition: str | None = None) -> list[Any]:
    """Return an entry's runs in any experiment, newest first. `condition` is in MLflow's filter syntax."""
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    conditions = filter(None, [f"tags.entry = '{entry}'", condition])
    return client.search_runs(experiments, " and ".join(conditions), max_results=_MAX_SEARCH_RESULTS)


class Run:
    """An open MLflow run. What is logged goes through the outbox, so logging never fails a training."""

    def __init__(self, pending: PendingRun, local_id: str) -> None:
        self.curve: list[dict[str, float]] = []
        """The rows that `epoch` was given."""
        self._pending = pending
        self._local_id = local_id
        self._next_send = 0.0
        self._warned = False

    @property
    def id(self) -> str:
        """MLflow's id. Until the store has been reached, it is a local one, by which `tracked` resumes too."""
        stored = self._pending.stored
        return stored.info.run_id if stored else self._local_id

    @property
    def link(self) -> str:
        """The run's page in MLflow."""
        stored = self._pending.stored
        return run_link(stored.info.experiment_id if stored else None, self.id)

    @property
    def is_new(self) -> bool:
        """Whether the store lacks what an earlier process logged under this id."""
        stored = self._pending.stored
        return stored is None or "kind" not in stored.data.tags

    def params(self, params: Mapping[str, Any]) -> None:
        """Log settings, which can't be changed afterwards."""
        self._pending.add(params=as_logged(params))

    def tags(self, tags: Mapping[str, Any]) -> None:
        """Set tags."""
        self._pending.add(tags={key: str(value)[:_MAX_TAG_LENGTH] for key, value in tags.items()})

    def metrics(self, metrics: Mapping[str, float], step: int = 0) -> None:
        """Log metrics. They are sent every few seconds, so that a curve can be watched."""
        self._pending.add(metrics={key: float(value) for key, value in metrics.items()}, step=step)
        if time.monotonic() > self._next_send:
            self.flush()

    def epoch(self, row: dict[str, float]) -> None:
        """Log the next row of the learning curve."""
        self.curve.append({**row, "epoch": len(self.curve) + 1})
        self.metrics({key: value for key, value in row.items() if key != "epoch"}, len(self.curve))

    def text(self, name: str, text: str) -> None:
        """Keep a text as the artifact `name`."""
        write_text(self._pending.files / name, text)

    def artifacts(self, folder: Path) -> None:
        """Keep a folder's files as artifacts."""
        shutil.copytree(folder, self._pending.files, copy_function=shutil.copyfile, dirs_exist_ok=True)

    def flush(self, require_access: bool = False) -> None:
        """Send what has been logged. If that fails, it stays in the outbox, and the work goes on.

        Args:
            require_access: Raise AccessDenied if the server refuses the user, rather than warn.
        """
        pause = _SECONDS_BETWEEN_SENDS
        try:
            self._pending.send()
            self._warned = False
        except (StoreUnavailable, AccessDenied) as error:
            if require_access and isinstance(error, AccessDenied):
                raise
            if not self._warned:
                cause = error.cause if isinstance(error, StoreUnavailable) else error
                log.warning("%s Meanwhile the run is kept in the workspace, and sent later.", cause)
            self._warned = True
            pause = _SECONDS_AFTER_FAILURE
        self._next_send = time.monotonic() + pause


@contextmanager
def tracked(workspace: Workspace, name: str, dataset: str, resume: str | None = None) -> Iterator[Run]:
    """Open a run, which ends as FINISHED, FAILED or KILLED with the block.

    Args:
        workspace: The workspace whose store gets the run.
        name: The entry's name, which the run takes.
        dataset: The data set, which names the experiment.
        resume: The id of an earlier run to go on with, if this store has it. The caller then works on what
            the store holds, so a refusal raises AccessDenied.
    """
    local_id = uuid.UUID(resume).hex if resume else uuid.uuid4().hex
    tags = {"entry": name, "dataset": dataset, **_origin(workspace)}
    with PendingRun.started(workspace, local_id, name, experiment_name(dataset), tags) as pending:
        run = Run(pending, local_id)
        try:
            run.flush(require_access=resume is not None)
        except AccessDenied:
            shutil.rmtree(pending.folder)  # nothing has been logged to it
            raise
        try:
            yield run
        except BaseException as error:
            with suppress(Exception):  # on a full disk, the next start closes the run
                run.tags({"error": error})
                pending.add(status="KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED")
                run.flush()
            raise
        pending.add(status="FINISHED")
        run.flush()
    refresh_caches(workspace)


def _origin(workspace: Workspace) -> dict[str, str]:
    """Return the tags that say which commit and DVC experiment a run comes from."""

    def git(*words: str) -> str:
        return subprocess.run(
            ["git", *words], cwd=workspace.home, capture_output=True, encoding="utf-8", errors="replace"
        ).stdout.strip()

    tags = {
        "mlflow.source.name": "munseo",
        "mlflow.source.git.commit": git("rev-parse", "--verify", "--quiet", "HEAD"),
        "params_uncommitted": str(bool(git("status", "--porcelain", "params.yaml"))).lower(),
        "dvc_experiment": os.environ.get("DVC_EXP_NAME", ""),
    }
    return {key: value for key, value in tags.items() if value}
