"""Data-parallel training. Every rank draws the same batches, and computes the gradient of its share of each."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

Loss = Callable[[np.ndarray, int], tuple[Tensor, dict[str, float]]]
T = TypeVar("T")


class RankLost(Exception):
    """Another rank of the process group has died."""


class SingleProcess:
    """Computes the gradient of each whole batch in this process."""

    def __init__(self, loss: Loss) -> None:
        self.loss = loss

    def backward(self, batch: np.ndarray, step: int, precision: torch.autocast) -> dict[str, float]:
        """Leave the gradient of the batch's mean loss in the network. Returns that loss, and its figures."""
        with precision:
            loss, figures = self.loss(batch, step)
        loss.backward()
        return {"train_loss": loss.item(), **figures}

    def from_leader(self, compute: Callable[[], T]) -> T:
        """Rank 0 computes it, and all get it."""
        return compute()


class _Objective(nn.Module):
    """DDP hooks into a module's forward pass, so the loss is made one."""

    def __init__(self, network: nn.Module, loss: Loss) -> None:
        super().__init__()
        self.network, self.forward = network, loss


class DataParallel(SingleProcess):
    """Divides each batch among the ranks of a process group, and averages their gradients."""

    def __init__(self, loss: Loss, network: nn.Module, seed: int) -> None:
        self.rank = dist.get_rank()
        self.size = dist.get_world_size()
        self.seed = seed
        self.leads = self.rank == 0
        self.device = next(network.parameters()).device
        # NCCL can't sum sparse gradients, so DDP is not shown the word tables, and their rows are sent here.
        tables = (m for m in network.modules() if isinstance(m, nn.Embedding) and m.sparse)
        self.tables = [table.weight.requires_grad_(False) for table in tables if table.weight.requires_grad]
        with _collective():
            self.loss = DistributedDataParallel(_Objective(network, loss), find_unused_parameters=True)
            for table in self.tables:
                dist.broadcast(table.data, 0)
                table.requires_grad_(True)

    def backward(self, batch: np.ndarray, step: int, precision: torch.autocast) -> dict[str, float]:
        # Each rank has dropout masks of its own, which follow from the step and so need no checkpoint.
        torch.manual_seed(int(np.random.default_rng([self.seed, step, self.rank]).integers(2**31)))
        mine = batch[self.rank :: self.size]
        share = len(mine) / len(batch)
        with _collective():
            with precision:
                loss, figures = self.loss(mine if len(mine) else batch[:1], step)
            (loss * (share * self.size)).backward()  # DDP takes the mean over ranks
            for table in self.tables:
                self._average_rows(table)
            figures = {"train_loss": loss.item(), **figures}
            sums = torch.tensor(list(figures.values()), device=self.device) * share
            dist.all_reduce(sums)
        return dict(zip(figures, sums.tolist(), strict=True))

    def _average_rows(self, table: Tensor) -> None:
        grad = (
            torch.zeros_like(table, layout=torch.sparse_coo) if table.grad is None else table.grad.coalesce()
        )
        rows, values = grad.indices()[0], grad.values().reshape(-1, table.shape[1])
        counts = torch.cat(self._gathered(rows.new_tensor([len(rows)]))).tolist()

        def of_all(mine: Tensor) -> Tensor:
            padded = torch.cat([mine, mine.new_zeros(max(counts) - len(mine), *mine.shape[1:])])
            return torch.cat([part[:n] for part, n in zip(self._gathered(padded), counts, strict=True)])

        table.grad = torch.sparse_coo_tensor(
            of_all(rows)[None], of_all(values) / self.size, table.shape, check_invariants=False
        )

    def _gathered(self, mine: Tensor) -> list[Tensor]:
        parts = [torch.empty_like(mine) for _ in range(self.size)]
        dist.all_gather(parts, mine)
        return parts

    def from_leader(self, compute: Callable[[], T]) -> T:
        message = [compute() if self.leads else None]
        with _collective():
            dist.broadcast_object_list(message, 0)
        return message[0]  # type: ignore[return-value]


def make_parallelism(loss: Loss, network: nn.Module, seed: int) -> SingleProcess:
    """Data parallelism if a torch.distributed process group is open, and else a single process."""
    if dist.is_available() and dist.is_initialized():
        return DataParallel(loss, network, seed)
    return SingleProcess(loss)


@contextmanager
def _collective() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        # gloo raises a plain RuntimeError.
        if isinstance(error, dist.DistError) or "gloo" in str(error).lower():
            raise RankLost(str(error)) from error
        raise
