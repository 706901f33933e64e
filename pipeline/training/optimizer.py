"""One optimizer step over a network whose word vectors have sparse gradients.

A table of word vectors is most of a text model's weights, and a batch uses a sliver of it. Torch's optimizers
don't all take sparse gradients, so the rows in use are gathered, updated as a dense tensor, and put back.
Updates are fused or foreach, so a GPU launches a few kernels for all the tensors and not several for each.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.optim.adam import adam
from torch.optim.sgd import sgd

from pipeline.training.settings import TrainSettings


class _Group(NamedTuple):
    """Tensors that are updated together, and in place. All are contiguous, as the fused kernels need."""

    weights: list[Tensor]
    grads: list[Tensor]
    first: list[Tensor]
    """This and `second` are the optimizer's state, such as Adam's two moments."""
    second: list[Tensor]


class _Step(NamedTuple):
    number: int
    """From 1."""
    rate: float
    l2: float
    momentum: float


def _adam(group: _Group, step: _Step) -> None:
    steps_done = group.weights[0].new_full([len(group.weights)], step.number - 1, dtype=torch.float32)
    adam(
        *group,
        [],
        list(steps_done),
        fused=True,
        amsgrad=False,
        beta1=0.9,
        beta2=0.999,
        lr=step.rate,
        weight_decay=step.l2,
        eps=1e-8,
        maximize=False,
    )


def _sgd(group: _Group, step: _Step) -> None:
    sgd(
        group.weights,
        group.grads,
        list(group.first),
        fused=True,
        weight_decay=step.l2,
        momentum=step.momentum,
        lr=step.rate,
        dampening=0,
        nesterov=False,
        maximize=False,
    )


def _adadelta(group: _Group, step: _Step) -> None:
    """Zeiler 2012, with ρ = 0.95. Torch has no fused kernel for it, and its own takes a second square root."""
    weights, grads, squares, moved = group
    if step.l2:
        torch._foreach_add_(grads, weights, alpha=step.l2)
    torch._foreach_mul_(squares, 0.95)
    torch._foreach_addcmul_(squares, grads, grads, 0.05)
    scales = torch._foreach_add(moved, 1e-6)
    torch._foreach_div_(scales, torch._foreach_add(squares, 1e-6))
    torch._foreach_sqrt_(scales)
    torch._foreach_mul_(grads, scales)
    torch._foreach_mul_(moved, 0.95)
    torch._foreach_addcmul_(moved, grads, grads, 0.05)
    torch._foreach_sub_(weights, grads, alpha=step.rate)


_UPDATES: dict[str, Callable[[_Group, _Step], None]] = {"adam": _adam, "sgd": _sgd, "adadelta": _adadelta}


class Optimizer:
    def __init__(self, network: nn.Module, settings: TrainSettings) -> None:
        self.settings = settings
        self.weights = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
        self.state = {name: weight.new_zeros(2, *weight.shape) for name, weight in self.weights.items()}
        self._update = _UPDATES[settings.optimizer]
        for weight in self.weights.values():
            weight.data = weight.data.contiguous()

    @torch.no_grad()
    def step(self, number: int, rate: float) -> float:
        """Clip, update and clear the gradients. Returns their norm; if it isn't finite, nothing is updated."""
        grads, rows = self._take_gradients()
        norm = float(torch.nn.utils.get_total_norm(grads.values()))
        if not math.isfinite(norm):
            return norm
        settings = self.settings
        if settings.clip is not None and norm > settings.clip:
            torch._foreach_mul_(list(grads.values()), settings.clip / norm)
        step = _Step(number, rate, settings.l2, settings.momentum)
        for names in self._groups([name for name in grads if name not in rows]):
            tensors = [(self.weights[name], grads[name], *self.state[name]) for name in names]
            self._update(_Group(*map(list, zip(*tensors, strict=True))), step)
        for name in rows:
            self._update_rows(name, rows[name], grads[name], step)
        return norm

    def _groups(self, names: list[str]) -> list[list[str]]:
        """All at once, unless each would then leave a CPU's cache between the operations of one update."""
        if self._update is _adadelta and all(self.weights[name].is_cpu for name in names):
            return [[name] for name in names]
        return [names] if names else []

    def _take_gradients(self) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        """Each weight's gradient, and for the sparse ones the rows that it is for."""
        grads, rows = {}, {}
        for name, weight in self.weights.items():
            if (grad := weight.grad) is None:
                continue
            weight.grad = None
            if grad.is_sparse:
                grad = grad.coalesce()
                rows[name] = grad.indices()[0]
                grad = grad.values()
            grads[name] = grad.contiguous()
        return grads, rows

    def _update_rows(self, name: str, rows: Tensor, grad: Tensor, step: _Step) -> None:
        step = step._replace(l2=0.0)
        if self.settings.optimizer == "sgd":
            # Momentum would go on moving a row long after its word was seen; all of that is applied now.
            step = step._replace(rate=step.rate / (1 - step.momentum), momentum=0.0)
        tables = (self.weights[name], *self.state[name])
        weight, first, second = (table.index_select(0, rows) for table in tables)
        self._update(_Group([weight], [grad], [first], [second]), step)
        for table, part in zip(tables, (weight, first, second), strict=True):
            table.index_copy_(0, rows, part)
