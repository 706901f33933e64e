"""The flow: a Prefect task for each stage of DVC's graph."""

from pathlib import Path
from typing import Any

from prefect import flow, get_run_logger, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.states import Completed, Failed

from flows.dvc import is_up_to_date, run_dvc, stage_graph
from flows.failure import note_failure
from flows.gc import collect_garbage
from flows.outcome import Outcome, notify
from flows.side_by_side import default_jobs, refuse_if_stopped, run_graph
from pipeline.base.errors import MunseoError, TransientError
from pipeline.tracking.outbox import send_waiting
from pipeline.workspace.layout import KEEP, Workspace
from pipeline.workspace.locks import flow_turn

_UP_TO_DATE = "UpToDate"


def _may_pass(task: Any, run: Any, state: State) -> bool:
    return isinstance(state.data, TransientError)


@task(cache_policy=NO_CACHE, persist_result=False, retry_condition_fn=_may_pass)
def _stage(root: str, stage: str, threads: int | None) -> State | None:
    refuse_if_stopped()
    if is_up_to_date(Path(root), stage):
        return Completed(name=_UP_TO_DATE)
    run_dvc(Path(root), ["repro", "--single-item", stage], get_run_logger().info, threads=threads)
    return None


@task(cache_policy=NO_CACHE, persist_result=False, retry_condition_fn=_may_pass)
def _push(root: str) -> None:
    run_dvc(Path(root), ["push"], get_run_logger().info)


@task(cache_policy=NO_CACHE, persist_result=False, retry_condition_fn=_may_pass)
def _gc(root: str, keep: int) -> None:
    for line in collect_garbage(Workspace.find(Path(root)), keep, dry_run=False):
        get_run_logger().info(line)


class _Tasks:
    """Runs the tasks of one flow run, and notes how each ended."""

    def __init__(self, outcome: Outcome, retries: int, retry_delay: float) -> None:
        self.outcome = outcome
        self._states: dict[str, State] = {}
        delays = [retry_delay * 2**n for n in range(max(retries, 1))]
        self._retrying = {"retries": retries, "retry_delay_seconds": delays}

    def attempt(self, name: str, work: Any, *arguments: object, after: list[str]) -> bool:
        named = work.with_options(name=name.partition("@")[0], task_run_name=name, **self._retrying)
        upstream = [self._states[stage] for stage in after]
        state = named(str(self.outcome.workspace.root), *arguments, wait_for=upstream, return_state=True)
        if state.is_completed():
            self._states[name] = state
            self.outcome.add(name, ran=state.name != _UP_TO_DATE)
        else:
            self.outcome.failed[name] = str(state.result(raise_on_failure=False))
        return state.is_completed()

    def run_stages(self, jobs: int) -> None:
        try:
            graph = stage_graph(self.outcome.workspace)
        except MunseoError as error:
            note_failure(self.outcome.workspace, {"flow": str(error)})
            raise

        def run(stage: str, threads: int | None) -> bool:
            return self.attempt(stage, _stage, stage, threads, after=graph[stage])

        self.outcome.blocked = run_graph(graph, run, jobs)
        if self.outcome.failed:
            note_failure(self.outcome.workspace, self.outcome.failed)
        send_waiting(self.outcome.workspace)  # the runs that a killed stage or an outage has left


@flow(name="munseo", persist_result=False)
def munseo_flow(
    workspace: str = ".",
    push: bool = False,
    retries: int = 2,
    retry_delay: float = 10,
    wait: float = 3600,
    jobs: int | None = None,
    gc: bool = False,
    keep: int = KEEP,
) -> State:
    """Bring a workspace up to date. A stage that fails stops only the stages that need it.

    `push` runs `dvc push` after a run that ends well, and `gc` then runs `munseo gc` with `keep`.
    A fault that may pass is tried `retries` more times, after `retry_delay` seconds and then twice as long
    each time. `wait` is how long to wait for another run. Up to `jobs` stages run side by side.
    A failure or a held champion is posted to the address in the environment variable MUNSEO_WEBHOOK.
    """
    place = Workspace.find(Path(workspace))
    outcome = Outcome(place)
    tasks = _Tasks(outcome, retries, retry_delay)
    try:
        with flow_turn(place, wait):
            tasks.run_stages(jobs or default_jobs())
            if push and not outcome.failed:
                tasks.attempt("push", _push, after=["report"])
            if gc and not outcome.failed:
                tasks.attempt("gc", _gc, keep, after=["report"])
            create_markdown_artifact(
                outcome.markdown(), key="munseo-results", description="Results of the run"
            )
    except Exception as error:
        outcome.failed["flow"] = str(error)
        if not isinstance(error, MunseoError):
            raise
    finally:
        notify(outcome, get_run_logger().warning)
    if outcome.failed:
        return Failed(message=outcome.sentence())
    return Completed(name="Held" if outcome.alerts.held else "Completed", message=outcome.sentence())
