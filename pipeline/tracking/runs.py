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
from pipeline.tracking.database import Database
from pipeline.tracking.journal import Journal
from pipeline.tracking.store import StoreUnavailable, is_connected, run_link, team_store
from pipeline.workspace.layout import Workspace
from pipeline.workspace.locks import promotion_follows

if TYPE_CHECKING:
    from mlflow import MlflowClient

_SECONDS_BEFORE_OPENING = 30  # a shorter training is over before anyone could watch its curve
_SECONDS_BETWEEN_SENDS = 2
_SECONDS_AFTER_OUTAGE = 30


def metric_key(text: str) -> str:
    """`text` as part of a metric's name. MLflow refuses most punctuation, so a hash keeps labels apart."""
    safe = re.sub(r"[^\w -]", "_", text)[:100].strip()
    return safe if safe == text else f"{safe}-{digest(text)[:4]}"


def as_logged(params: Mapping[str, Any]) -> dict[str, str]:
    """Parameters as MLflow stores them."""
    return {key: str(value)[:500] for key, value in params.items()}


def experiment_name(dataset: str) -> str:
    return os.environ.get("MLFLOW_EXPERIMENT_NAME") or dataset


def runs_of(client: "MlflowClient", entry: str, condition: str) -> list[Any]:
    """An entry's runs that meet a condition, in any experiment, the newest first."""
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    return client.search_runs(experiments, f"tags.entry = '{entry}' and {condition}", max_results=50_000)


class Run:
    def __init__(self, journal: Journal, run_id: str) -> None:
        self.id = run_id
        self.link = ""
        self.is_new = True
        """Whether the store lacks what an earlier process logged under this id."""
        self.curve: list[dict[str, float]] = []
        self._journal = journal
        self._next_send = time.monotonic() + _SECONDS_BEFORE_OPENING
        self._in_outage = False

    def params(self, params: Mapping[str, Any]) -> None:
        self._journal.add(params=as_logged(params))

    def tags(self, tags: Mapping[str, Any]) -> None:
        self._journal.add(tags={key: str(value)[:5000] for key, value in tags.items()})

    def metrics(self, metrics: Mapping[str, float], step: int = 0) -> None:
        self._journal.add(metrics={key: float(value) for key, value in metrics.items()}, step=step)
        if time.monotonic() > self._next_send:
            self.flush()

    def epoch(self, row: dict[str, float]) -> None:
        self.curve.append({**row, "epoch": len(self.curve) + 1})
        self.metrics({key: value for key, value in row.items() if key != "epoch"}, len(self.curve))

    def text(self, name: str, text: str) -> None:
        write_text(self._journal.files / name, text)

    def artifacts(self, folder: Path) -> None:
        shutil.copytree(folder, self._journal.files, copy_function=shutil.copyfile, dirs_exist_ok=True)

    def flush(self) -> None:
        """Send what has been logged. In an outage it stays in the journal, and the work goes on."""
        try:
            self._journal.send()
            self._in_outage = False
        except StoreUnavailable as error:
            if not self._in_outage:
                log.warning("%s Meanwhile the run is kept in the workspace, and sent later.", error.cause)
            self._in_outage = True
        pause = _SECONDS_AFTER_OUTAGE if self._in_outage else _SECONDS_BETWEEN_SENDS
        self._next_send = time.monotonic() + pause


@contextmanager
def tracked(workspace: Workspace, name: str, dataset: str, resume: str | None = None) -> Iterator[Run]:
    """A run that ends FINISHED or FAILED. `resume` goes on with an earlier run, if this store has it."""
    run_id = uuid.UUID(resume).hex if resume else uuid.uuid4().hex
    experiment = experiment_name(dataset)
    tags = {"entry": name, "dataset": dataset, **_origin(workspace)}
    with Journal.begun(workspace, run_id, name=name, experiment=experiment, tags=tags) as journal:
        run = Run(journal, run_id)
        if resume or team_store():  # only the store can tell the run's id then
            run.flush()
        if stored := journal.run:
            run.id = stored.info.run_id
            run.is_new = "kind" not in stored.data.tags
            run.link = run_link(stored.info.experiment_id, run.id)
        else:
            run.link = run_link(
                None if team_store() else Database(workspace).experiment_id(experiment), run.id
            )
        try:
            yield run
        except BaseException as error:
            with suppress(Exception):  # on a full disk, the next start closes the run
                run.tags({"error": str(error)[:2000]})
                journal.add(status="KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED")
                run.flush()
            raise
        journal.add(status="FINISHED")
        # Opening MLflow takes seconds, so that is left to the promote stage if one is sure to come.
        if team_store() or is_connected(workspace) or not promotion_follows(workspace, name):
            run.flush()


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
