"""Tasks on Ray's workers. Ray runs a task again when its worker or its node dies."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from pipeline.base.errors import MunseoError, TransientError
from pipeline.cluster.parcel import Parcel
from pipeline.cluster.settings import ClusterSettings
from pipeline.workspace.code import package_fingerprint

T = TypeVar("T")
R = TypeVar("R")
Opened = TypeVar("Opened")
_RETRIES = 3
_ITEMS_PER_GPU_TASK = 100  # enough to pay for starting a worker and loading a model
_opened: dict[str, Any] = {}  # in a worker: the one thing that its tasks work with


def _task(code: str, function: Callable[..., R], *arguments: Any) -> R:
    """Call `function` in a worker, after checking that the worker has the caller's version of Munseo."""
    if code != package_fingerprint():
        raise MunseoError("A node of the cluster has another version of Munseo.", "Install the same on all.")
    return function(*arguments)


def _with_opened(
    parcel: Parcel, opener: Callable[[Path], Opened], work: Callable[[Opened, T], R], items: list[T]
) -> list[R]:
    if parcel.key not in _opened:
        _opened.clear()
        _opened[parcel.key] = opener(parcel.unpack())
    return [work(_opened[parcel.key], item) for item in items]


class Pool:
    """The workers of the connected Ray cluster. `room` is how many tasks its cores can run at once."""

    def __init__(self, settings: ClusterSettings) -> None:
        import ray

        self.settings = settings
        self._cpu_task = ray.remote(_task)
        # A process keeps the card that it first used, whichever Ray assigns next, so it runs one task only.
        self._gpu_task = ray.remote(num_gpus=1, max_calls=1)(_task)
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        self.room = sum(int(node.get("CPU", 0)) // settings.cores for node in nodes)
        self.gpus = sum(int(node.get("GPU", 0)) for node in nodes)
        if not self.room:
            raise MunseoError(
                f"No node of the cluster has {settings.cores} cores.", "Lower `cluster.cores`, or add a node."
            )
        self.workers = settings.workers or self.room

    def submit(
        self, function: Callable[..., Any], *arguments: Any, gpu: bool = False, again: bool = True
    ) -> Any:
        """Start `function(*arguments)` on a worker, and return a handle for `result`.

        With `gpu`, the task has a GPU to itself, if the cluster has any. With `again`, it is retried when its
        worker dies.
        """
        function_on_ray = self._gpu_task if gpu and self.gpus else self._cpu_task
        task = function_on_ray.options(num_cpus=self.settings.cores, max_retries=_RETRIES if again else 0)
        return task.remote(package_fingerprint(), function, *arguments)

    def result(self, handle: Any) -> Any:
        """Wait for a task, and return its result or raise its error."""
        import ray

        try:
            return ray.get(handle)
        except ray.exceptions.RayTaskError as error:
            raise error.cause from error
        except ray.exceptions.RayError as error:
            raise TransientError(
                f"A task of the cluster kept dying ({str(error).strip().splitlines()[0]}).",
                "Check the nodes' memory, or lower `cluster.workers`.",
            ) from None

    def first_done(self, handles: Iterable[Any]) -> Any:
        """Wait until one of the tasks ends, and return its handle."""
        import ray

        done, _ = ray.wait(list(handles))
        return done[0]

    def map(
        self,
        parcel: Parcel,
        opener: Callable[[Path], Opened],
        work: Callable[[Opened, T], R],
        items: Iterable[T],
        gpu: bool = False,
    ) -> Iterator[R]:
        """`work(opener(folder), item)` for each item, in order. Each worker opens the parcel's folder once.

        Only a few tasks for each worker are under way at a time, so memory stays flat.
        """
        on_gpus = gpu and self.gpus > 0
        most_running = self.settings.workers or 2 * (self.gpus if on_gpus else self.room)
        waiting = iter(items)
        running: deque[Any] = deque()
        while share := list(islice(waiting, _ITEMS_PER_GPU_TASK if on_gpus else 1)):
            running.append(self.submit(_with_opened, parcel, opener, work, share, gpu=gpu))
            if len(running) >= most_running:
                yield from self.result(running.popleft())
        while running:
            yield from self.result(running.popleft())
