"""MLflow runs: one per model, embedding or graph, in an experiment per data set."""

import os
import re
import subprocess
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from pipeline.base.console import log
from pipeline.base.files import digest
from pipeline.tracking.store import artifact_root, connect, run_link
from pipeline.workspace.layout import Workspace

if TYPE_CHECKING:
    from mlflow import MlflowClient

_LEASE = "munseo.lease"
_SECONDS_BETWEEN_WRITES = 2


def metric_key(text: str) -> str:
    """`text` as part of a metric's name. MLflow refuses most punctuation, so a hash keeps labels apart."""
    safe = re.sub(r"[^\w -]", "_", text)[:100].strip()
    return safe if safe == text else f"{safe}-{digest(text)[:4]}"


class Run:
    def __init__(self, client: "MlflowClient", run_id: str, experiment: str, is_new: bool) -> None:
        self.client, self.id, self.is_new = client, run_id, is_new
        self.link = run_link(experiment, run_id)
        self.curve: list[dict[str, float]] = []
        self._waiting: list[Any] = []
        self._written = time.monotonic()

    def params(self, params: Mapping[str, Any]) -> None:
        from mlflow.entities import Param

        self.client.log_batch(self.id, params=[Param(key, str(value)[:500]) for key, value in params.items()])

    def tags(self, tags: Mapping[str, Any]) -> None:
        from mlflow.entities import RunTag

        self.client.log_batch(self.id, tags=[RunTag(key, str(value)) for key, value in tags.items()])

    def metrics(self, metrics: Mapping[str, float], step: int = 0) -> None:
        from mlflow.entities import Metric

        self._waiting += [Metric(key, value, int(time.time() * 1000), step) for key, value in metrics.items()]
        if time.monotonic() - self._written > _SECONDS_BETWEEN_WRITES:
            self.flush()

    def epoch(self, row: dict[str, float]) -> None:
        self.curve.append({**row, "epoch": len(self.curve) + 1})
        self.metrics({key: value for key, value in row.items() if key != "epoch"}, len(self.curve))

    def flush(self) -> None:
        self.client.log_batch(self.id, metrics=self._waiting)
        self._waiting, self._written = [], time.monotonic()

    def text(self, name: str, text: str) -> None:
        self.client.log_text(self.id, text, name)

    def artifacts(self, folder: Path) -> None:
        self.client.log_artifacts(self.id, str(folder))


@contextmanager
def tracked(workspace: Workspace, name: str, dataset: str, resume: str | None = None) -> Iterator[Run]:
    """A run that ends FINISHED or FAILED. `resume` goes on with an earlier run, if this store has it."""
    client, lease = connect(workspace), uuid.uuid4().hex
    experiment = _experiment(workspace, os.environ.get("MLFLOW_EXPERIMENT_NAME") or dataset)
    marker = workspace.state / "running" / lease
    marker.parent.mkdir(exist_ok=True)
    # The system frees this lock however the process dies, which tells `close_dead_runs`.
    with FileLock(marker.with_suffix(".lock")):
        marker.touch()
        if resume and client.search_runs([experiment], f"attributes.run_id = '{uuid.UUID(resume).hex}'"):
            run = Run(client, resume, experiment, is_new=False)
            run.tags({_LEASE: lease})
            client.update_run(run.id, "RUNNING")
        else:
            tags = {_LEASE: lease, "entry": name, "dataset": dataset, **_origin(workspace)}
            run = Run(
                client,
                client.create_run(experiment, tags=tags, run_name=name).info.run_id,
                experiment,
                is_new=True,
            )
        try:
            yield run
            run.flush()
        except BaseException as error:
            # If the store fails too (a full disk), the marker stays and the next start closes the run.
            with suppress(Exception):
                run.flush()
                run.tags({"error": str(error)[:2000]})
                client.set_terminated(run.id, "KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED")
                marker.unlink()
            raise
        client.set_terminated(run.id)
        marker.unlink()
    marker.with_suffix(".lock").unlink(missing_ok=True)


def close_dead_runs(workspace: Workspace) -> None:
    """Mark as KILLED the runs whose process died. Imports MLflow only if there is one."""
    for marker in (path for path in (workspace.state / "running").glob("*") if not path.suffix):
        with suppress(Timeout):
            with FileLock(marker.with_suffix(".lock"), blocking=False):
                client = connect(workspace)
                experiments = [experiment.experiment_id for experiment in client.search_experiments()]
                for run in client.search_runs(
                    experiments, f"tags.`{_LEASE}` = '{marker.name}' and status = 'RUNNING'"
                ):
                    client.set_terminated(run.info.run_id, "KILLED")
                    log.info(
                        "The last run of %s was killed, and is now marked so in MLflow.", run.info.run_name
                    )
                marker.unlink(missing_ok=True)
            marker.with_suffix(".lock").unlink(missing_ok=True)


def _experiment(workspace: Workspace, name: str) -> str:
    client, root = connect(workspace), artifact_root(workspace)
    with FileLock(workspace.state / "mlflow.lock"):
        found = client.get_experiment_by_name(name)
        if found is None:
            tags = {"mlflow.experimentKind": "custom_model_development"}  # the UI then opens on its runs
            return client.create_experiment(name, root and f"{root}/{digest(name)}", tags)
    if found.lifecycle_stage == "deleted":
        log.warning("The MLflow experiment '%s' was deleted. Restoring it to log this run.", name)
        client.restore_experiment(found.experiment_id)
    return found.experiment_id


def _origin(workspace: Workspace) -> dict[str, str]:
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
