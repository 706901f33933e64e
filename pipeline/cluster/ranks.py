"""One model trained by several processes. This one is rank 0, so checkpoints, logs and the model stay here."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from itertools import count
from typing import Any

import psutil
import ray
import torch
import torch.distributed as dist
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from pipeline.base.console import log
from pipeline.base.device import choose_device
from pipeline.base.errors import MunseoError, TransientError
from pipeline.cluster.parcel import Parcel
from pipeline.cluster.pool import Pool
from pipeline.text.documents import Documents
from pipeline.training.model import FitContext, Model
from pipeline.training.parallel import RankLost

_ATTEMPTS = 4
_SECONDS_TO_GATHER = 600
_PATIENCE = timedelta(hours=2)  # the others wait while rank 0 validates


@dataclass(frozen=True)
class _Meeting:
    host: str
    port: int
    size: int
    backend: str

    @contextmanager
    def attended(self, rank: int, store: dist.Store) -> Iterator[None]:
        """The ranks talk on the network that Ray uses; the host's name may stand for another."""
        address = ray.util.get_node_ip_address()
        for name, addresses in psutil.net_if_addrs().items():
            if any(each.address == address for each in addresses):
                os.environ.setdefault(f"{self.backend.upper()}_SOCKET_IFNAME", name)
        dist.init_process_group(self.backend, store=store, rank=rank, world_size=self.size, timeout=_PATIENCE)
        try:
            yield
        finally:
            dist.destroy_process_group()


def _follow(
    meeting: _Meeting, rank: int, job: tuple[Model, Documents, Documents, FitContext], features: Parcel | None
) -> None:
    model, train, validation, context = job
    context = replace(context, features=features.unpack() if features else None)
    store = dist.TCPStore(meeting.host, meeting.port)
    store.add("ready", 1)
    with meeting.attended(rank, store):
        model.fit(train, validation, context)


def fit_together(
    pool: Pool, model: Model, train: Documents, validation: Documents, context: FitContext
) -> None:
    """`model.fit`, data-parallel if the cluster has several ranks. The model must use the shared trainer."""
    device = choose_device(model.settings.device)
    on_gpus = device.type == "cuda"
    size = pool.settings.ranks or (max(pool.gpus, 1) if on_gpus and device.index is None else 1)
    if size == 1:
        return model.fit(train, validation, context)
    if device.index is not None:
        raise MunseoError(
            f"`device: {device}` is one card, and `cluster.ranks` is {size}.", "Set `device: cuda`."
        )
    if size > (room := pool.gpus if on_gpus else pool.room + 1):
        raise MunseoError(f"`cluster.ranks` is {size}, but the cluster has room for {room}.", "Lower it.")
    # Ray shows each of the others one GPU, or none.
    theirs = model.settings.model_copy(update={"device": "cuda" if on_gpus else "cpu"})
    bare = FitContext(context.language, base=context.base, multilabel=context.multilabel)
    if getattr(model.settings, "self_training", False):
        unlabelled = context.unlabelled()
        bare = replace(bare, unlabelled=lambda: unlabelled)
    job = ray.put((type(model)(theirs), train, validation, bare))
    features = Parcel(context.features) if context.features else None
    reported: list[dict[str, float]] = []

    def once(row: dict[str, float], numbers: Iterator[int]) -> None:
        """A resumed trainer reports its earlier epochs again."""
        if next(numbers) >= len(reported):
            reported.append(row)
            context.report(row)

    with _own_gpu(on_gpus):
        for attempt in range(1, _ATTEMPTS + 1):
            log.info("Training on %d ranks.", size)
            try:
                with _team(pool, size, on_gpus, job, features):
                    return model.fit(
                        train, validation, replace(context, report=partial(once, numbers=count()))
                    )
            except RankLost as error:
                if attempt == _ATTEMPTS:
                    raise TransientError(f"Ranks kept dying ({error}).", "Check the nodes' memory.") from None
                log.warning("A rank was lost, so training goes on from the last checkpoint.")
    return None


@contextmanager
def _team(pool: Pool, size: int, on_gpus: bool, job: Any, features: Parcel | None) -> Iterator[None]:
    host = ray.util.get_node_ip_address()
    # Left to itself, the store would listen on every network.
    listener = socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    meeting = _Meeting(host, listener.getsockname()[1], size, "nccl" if on_gpus else "gloo")
    store = dist.TCPStore(
        host, meeting.port, is_master=True, wait_for_workers=False, master_listen_fd=listener.detach()
    )
    others = [
        pool.submit(_follow, meeting, rank, job, features, gpu=on_gpus, again=False)
        for rank in range(1, size)
    ]
    try:
        deadline = time.monotonic() + _SECONDS_TO_GATHER
        while store.add("ready", 0) < len(others):
            if ray.wait(others, timeout=0.1)[0]:
                raise RankLost("one ended before training began")
            if time.monotonic() > deadline:
                raise TransientError(
                    f"The cluster had no room for {size} ranks.", "Try again when it is free."
                )
        with meeting.attended(0, store):
            yield
    except RankLost:
        for ended in ray.wait(others, num_returns=len(others), timeout=5)[0]:
            with suppress(RankLost, TransientError):  # any other error is its own, and would come again
                pool.result(ended)
        raise
    finally:
        for other in others:
            ray.cancel(other, force=True)


@contextmanager
def _own_gpu(wanted: bool) -> Iterator[None]:
    """Take one of this node's GPUs from Ray, which would otherwise give it to another rank too."""
    if not wanted:
        yield
        return

    class Holder:
        def card(self) -> str:
            return str(ray.get_gpu_ids()[0])

    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    holder: Any = ray.remote(Holder).options(num_gpus=1, num_cpus=0, scheduling_strategy=here).remote()
    card, visible = ray.get(holder.card.remote()), os.environ.get("CUDA_VISIBLE_DEVICES")
    torch.cuda.set_device(visible.split(",").index(card) if visible else int(card))
    try:
        yield
    finally:
        ray.kill(holder)
