"""One optimizer step over a network whose word vectors have sparse gradients.

A table of word vectors is most of a text model's weights, and a batch uses a sliver of it. Torch's
optimizers update the dense weights; the same rules are applied here to just the rows in use.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from pipeline.training.settings import TrainSettings

# A rule takes the rows' gradient, their two state tensors (changed in place) and the step's number,
# and returns the change that the learning rate scales.
Rule = Callable[[Tensor, Tensor, Tensor, int, TrainSettings], Tensor]


def _adam(grad: Tensor, mean: Tensor, square: Tensor, step: int, _: TrainSettings) -> Tensor:
    mean.lerp_(grad, 0.1)
    square.mul_(0.999).addcmul_(grad, grad, value=0.001)
    return mean.div(1 - 0.9**step).div_(square.div(1 - 0.999**step).sqrt_().add_(1e-8))


def _sgd(grad: Tensor, velocity: Tensor, _: Tensor, step: int, settings: TrainSettings) -> Tensor:
    # Momentum would go on moving a row long after its word was seen; all of that is applied at once.
    return grad / (1 - settings.momentum)


def _adadelta(grad: Tensor, square: Tensor, moved: Tensor, step: int, _: TrainSettings) -> Tensor:
    square.mul_(0.95).addcmul_(grad, grad, value=0.05)
    change = moved.add(1e-6).div_(square.add(1e-6)).sqrt_().mul_(grad)
    moved.mul_(0.95).addcmul_(change, change, value=0.05)
    return change


_RULES: dict[str, Rule] = {"adam": _adam, "sgd": _sgd, "adadelta": _adadelta}


def dense_optimizer(weights: list[nn.Parameter], settings: TrainSettings) -> torch.optim.Optimizer:
    rate, l2 = settings.learning_rate, settings.l2
    makers: dict[str, Callable[[], torch.optim.Optimizer]] = {
        "adam": lambda: torch.optim.Adam(weights, rate, weight_decay=l2, fused=True),
        "sgd": lambda: torch.optim.SGD(weights, rate, settings.momentum, weight_decay=l2),
        "adadelta": lambda: torch.optim.Adadelta(weights, rate, rho=0.95, weight_decay=l2),
    }
    return makers[settings.optimizer]()


class Optimizer:
    def __init__(self, network: nn.Module, settings: TrainSettings) -> None:
        self.settings = settings
        self.tables = [
            module.weight
            for module in network.modules()
            if isinstance(module, nn.Embedding) and module.sparse and module.weight.requires_grad
        ]
        self.weights = [
            p for p in network.parameters() if p.requires_grad and all(p is not t for t in self.tables)
        ]
        self.dense = dense_optimizer(self.weights, settings)
        self.row_state = [table.new_zeros(2, *table.shape) for table in self.tables]

    @torch.no_grad()
    def step(self, number: int, rate: float) -> float:
        """Clip, update and clear the gradients. Returns their norm; if it isn't finite, nothing is updated."""
        sparse = [None if table.grad is None else table.grad.coalesce() for table in self.tables]
        grads = [p.grad for p in self.weights if p.grad is not None] + [
            g.values() for g in sparse if g is not None
        ]
        norm = float(torch.nn.utils.get_total_norm(grads, foreach=None))
        if norm < float("inf"):
            if self.settings.clip is not None and norm > self.settings.clip:
                for grad in grads:
                    grad.mul_(self.settings.clip / norm)
            self.dense.param_groups[0]["lr"] = rate
            self.dense.step()
            for table, state, rows_grad in zip(self.tables, self.row_state, sparse, strict=True):
                if rows_grad is not None:
                    self._update_rows(table, state, rows_grad, number, rate)
        for weight in (*self.weights, *self.tables):
            weight.grad = None
        return norm

    def _update_rows(self, table: Tensor, state: Tensor, grad: Tensor, number: int, rate: float) -> None:
        rows = grad.indices()[0]
        first, second = state[0].index_select(0, rows), state[1].index_select(0, rows)
        change = _RULES[self.settings.optimizer](grad.values(), first, second, number, self.settings)
        table.index_copy_(0, rows, table.index_select(0, rows).sub_(change, alpha=rate))
        state[0].index_copy_(0, rows, first)
        state[1].index_copy_(0, rows, second)

    def state(self) -> dict[str, Tensor]:
        dense = self.dense.state_dict()["state"]
        return {
            **{f"rows.{i}": state for i, state in enumerate(self.row_state)},
            **{
                f"{i}.{key}": value
                for i, values in dense.items()
                for key, value in values.items()
                if value is not None
            },
        }

    def restore(self, tensors: dict[str, Tensor]) -> None:
        dense: dict[int, dict[str, Tensor]] = {}
        for name, tensor in tensors.items():
            owner, key = name.split(".")
            if owner == "rows":
                self.row_state[int(key)].copy_(tensor)
            else:
                dense.setdefault(int(owner), {})[key] = tensor
        self.dense.load_state_dict({"state": dense, "param_groups": self.dense.state_dict()["param_groups"]})
