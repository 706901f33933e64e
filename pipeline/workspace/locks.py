"""What is running in a workspace. Keeps a flow and a manual `dvc repro` from running there at once."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from pipeline.base.console import log
from pipeline.base.errors import MunseoError, TransientError
from pipeline.workspace.layout import Workspace

IN_FLOW = "MUNSEO_IN_FLOW"
"""Set in the environment of the stages that a flow runs."""


def _lock(workspace: Workspace) -> FileLock:
    workspace.state.mkdir(exist_ok=True)
    return FileLock(workspace.state / "flow.lock")


def _dvc_arguments(command_line: list[str]) -> list[str]:
    """Return the words after `dvc`, or none if the command is another program."""
    for position, word in enumerate(command_line[:3]):
        if Path(word).stem == "dvc":
            return command_line[position + 1 :]
    return []


def manual_runs(workspace: Workspace) -> list[int]:
    """List the processes that reproduce this workspace. DVC can't tell: its lock is free while a stage runs."""
    found = []
    for process in psutil.process_iter(["cmdline", "cwd"]):
        arguments, folder = _dvc_arguments(process.info["cmdline"] or []), process.info["cwd"]
        if {"repro", "run"} & set(arguments) and folder and Path(folder).is_relative_to(workspace.root):
            found.append(process.pid)
    return found


@contextmanager
def flow_turn(workspace: Workspace, wait: float) -> Iterator[None]:
    """Hold the workspace for a flow, after up to `wait` seconds behind another flow or a manual run."""
    lock, deadline, told = _lock(workspace), time.monotonic() + wait, False
    while True:
        with suppress(Timeout), lock.acquire(blocking=False):
            if not manual_runs(workspace):
                acquired = lock.acquire()  # the lock counts, so this outlasts the block
                break
        if time.monotonic() >= deadline:
            raise TransientError(f"Another run is using {workspace.root}.", "Start again when it has ended.")
        if not told:
            log.info("Another run is using this workspace. Waiting up to %.0f s for it to end.", wait)
            told = True
        time.sleep(1)
    with acquired:
        yield


def refuse_during_flow(workspace: Workspace) -> None:
    """Raise MunseoError if a flow holds the workspace, and this process is not one of its stages."""
    if os.environ.get(IN_FLOW) or workspace.root != workspace.home:
        return
    try:
        with _lock(workspace).acquire(timeout=2):  # a waiting flow takes it for a moment each second
            pass
    except Timeout:
        raise MunseoError(
            "A flow is running in this workspace.", "Run `dvc repro` when it has ended."
        ) from None
