"""The flow: a Prefect task for each stage of DVC's graph."""

from pathlib import Path
from typing import Any

from prefect import flow, get_run_logger, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.states import Completed, Failed

from flows.dvc import is_up_to_date, run_dvc, stage_graph
from flows.outcome import Outcome, notify
from pipeline.base.errors import MunseoError, TransientError
from pipeline.workspace.layout import Workspace
from pipeline.workspace.locks import flow_turn

_UP_TO_DATE = "UpToDate"


def _may_pass(task: Any, run: Any, state: State) -> bool:
    return isinstance(state.data, TransientError)


@task(cache_policy=NO_CACHE, persist_result=False, retry_condition_fn=_may_pass)
def _stage(root: str, stage: str) -> State | None:
    if is_up_to_date(Path(root), stage):
        return Completed(name=_UP_TO_DATE)
    run_dvc(Path(root), ["repro", "--single-item", stage], get_run_logger().info)
    return None


@task(cache_policy=NO_CACHE, persist_result=False, retry_condition_fn=_may_pass)
def _push(root: str) -> None:
    run_dvc(Path(root), ["push"], get_run_logger().info)


def _run_stages(workspace: Workspace, outcome: Outcome, push: bool, retrying: dict[str, Any]) -> None:
    states: dict[str, State] = {}

    def attempt(name: str, work: Any, *arguments: str, after: list[str]) -> None:
        named = work.with_options(name=name.partition("@")[0], task_run_name=name, **retrying)
        state = named(
            str(workspace.root), *arguments, wait_for=[states[up] for up in after], return_state=True
        )
        if state.is_completed():
            states[name] = state
            (outcome.unchanged if state.name == _UP_TO_DATE else outcome.ran).append(name)
        else:
            outcome.failed[name] = str(state.result(raise_on_failure=False))

    for stage, needs in stage_graph(workspace.root).items():
        if all(need in states for need in needs):
            attempt(stage, _stage, stage, after=needs)
        else:
            outcome.blocked.append(stage)
    if push and not outcome.failed:
        attempt("push", _push, after=["report"])


@flow(name="munseo", persist_result=False)
def munseo_flow(
    workspace: str = ".", push: bool = False, retries: int = 2, retry_delay: float = 10, wait: float = 3600
) -> State:
    """Bring a workspace up to date. A stage that fails stops only the stages that need it.

    `push` runs `dvc push` after a run that ends well. A fault that may pass is tried `retries` more times,
    after `retry_delay` seconds and then twice as long each time. `wait` is how long to wait for another run.
    A failure is posted to the address in the environment variable MUNSEO_WEBHOOK, if there is one.
    """
    place = Workspace.find(Path(workspace))
    outcome = Outcome(place)
    retrying = {
        "retries": retries,
        "retry_delay_seconds": [retry_delay * 2**n for n in range(max(retries, 1))],
    }
    try:
        with flow_turn(place, wait):
            _run_stages(place, outcome, push, retrying)
            create_markdown_artifact(
                outcome.markdown(), key="munseo-results", description="Results of the run"
            )
    except Exception as error:
        outcome.failed["flow"] = str(error)
        if not isinstance(error, MunseoError):
            raise
    finally:
        notify(outcome, get_run_logger().warning)
    return (Failed if outcome.failed else Completed)(message=outcome.sentence())
