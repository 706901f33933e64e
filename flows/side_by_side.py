"""Runs the stages of a graph side by side, each as soon as those that it needs have ended well."""

import threading
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar, copy_context
from queue import SimpleQueue

import psutil

from pipeline.base.children import stop_family
from pipeline.base.compute import cores
from pipeline.base.errors import MunseoError

_MAX_JOBS = 4  # each training holds its data set in memory
_THREADED = ("embed", "train", "combine")
_stopped: ContextVar[threading.Event] = ContextVar("stopped")


def default_jobs() -> int:
    return min(cores(), _MAX_JOBS)


def run_graph(graph: dict[str, list[str]], run: Callable[[str, int | None], bool], jobs: int) -> list[str]:
    """Returns the stages that could not run.

    `run` takes a stage and the threads that it may use, or None for all, and says whether it ended well.
    """
    waiting, running, done = list(graph), set[str](), set[str]()
    ended: SimpleQueue[tuple[str, bool | BaseException]] = SimpleQueue()
    stopped = threading.Event()

    def work(stage: str, threads: int | None) -> None:
        _stopped.set(stopped)
        try:
            ended.put((stage, run(stage, threads)))
        except BaseException as error:
            ended.put((stage, error))

    try:
        while True:
            starting = [stage for stage in waiting if done.issuperset(graph[stage])][: jobs - len(running)]
            running.update(starting)
            trainings = sum(stage.partition("@")[0] in _THREADED for stage in running)
            threads = max(cores() // trainings, 1) if trainings > 1 else None
            for stage in starting:
                waiting.remove(stage)
                # A daemon, so that one that waits to retry doesn't hold up Ctrl-C.
                threading.Thread(target=copy_context().run, args=(work, stage, threads), daemon=True).start()
            if not running:
                return waiting
            stage, result = ended.get()
            running.remove(stage)
            if isinstance(result, BaseException):
                raise result
            if result:
                done.add(stage)
    finally:
        stopped.set()
        _stop_processes(running)


def refuse_if_stopped() -> None:
    """Keeps a stage from being retried after its flow run was interrupted."""
    if (stopped := _stopped.get(None)) and stopped.is_set():
        raise MunseoError("The flow was stopped.")


def _stop_processes(stages: set[str]) -> None:
    """A signal reaches only the main thread, and so not the `child_process` blocks of the others."""
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if "--single-item" in child.cmdline() and stages.intersection(child.cmdline()):
                stop_family(child)
