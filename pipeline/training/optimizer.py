"""One optimizer step over a network whose word vectors have sparse gradients.

A table of word vectors is most of a text model's weights, and a batch uses a sliver of it. Torch has no
AdaDelta for sparse gradients, so the rules are written here, and serve whole tensors and single rows alike.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from pipeline.training.settings import TrainSettings

# A rule takes a gradient, its two state tensors, the step's number and the momentum, and returns the change
# that the learning rate scales. It works in place, on the gradient too.
Rule = Callable[[Tensor, Tensor, Tensor, int, float], Tensor]


def _adam(grad: Tensor, mean: Tensor, square: Tensor, step: int, _: float) -> Tensor:
    mean.lerp_(grad, 0.1)
    square.mul_(0.999).addcmul_(grad, grad, value=0.001)
    warm = math.sqrt(1 - 0.999**step)
    return torch.div(mean, torch.sqrt(square, out=grad).add_(1e-8 * warm), out=grad).mul_(
        warm / (1 - 0.9**step)
    )


def _sgd(grad: Tensor, velocity: Tensor, _: Tensor, step: int, momentum: float) -> Tensor:
    return velocity.mul_(momentum).add_(grad)


def _sgd_at_once(grad: Tensor, _: Tensor, __: Tensor, step: int, momentum: float) -> Tensor:
    # Momentum would go on moving a row long after its word was seen; all of that is applied now.
    return grad.div_(1 - momentum)


def _adadelta(grad: Tensor, square: Tensor, moved: Tensor, step: int, _: float) -> Tensor:
    square.mul_(0.95).addcmul_(grad, grad, value=0.05)
    change = grad.mul_(moved.add(1e-6).div_(square.add(1e-6)).sqrt_())
    moved.mul_(0.95).addcmul_(change, change, value=0.05)
    return change


# For whole tensors, and for rows.
_RULES: dict[str, tuple[Rule, Rule]] = {
    "adam": (_adam, _adam),
    "sgd": (_sgd, _sgd_at_once),
    "adadelta": (_adadelta, _adadelta),
}


class Optimizer:
    def __init__(self, network: nn.Module, settings: TrainSettings) -> None:
        self.settings = settings
        self.weights = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
        self.state = {name: weight.new_zeros(2, *weight.shape) for name, weight in self.weights.items()}

    @torch.no_grad()
    def step(self, number: int, rate: float) -> float:
        """Clip, update and clear the gradients. Returns their norm; if it isn't finite, nothing is updated."""
        grads: dict[str, tuple[Tensor, Tensor | None]] = {}  # each with the rows that it is for
        for name, weight in self.weights.items():
            if (grad := weight.grad) is not None:
                grad, weight.grad = grad.coalesce() if grad.is_sparse else grad, None
                grads[name] = (grad.values(), grad.indices()[0]) if grad.is_sparse else (grad, None)
        norm = float(torch.nn.utils.get_total_norm([grad for grad, _ in grads.values()]))
        if not math.isfinite(norm):
            return norm
        settings, (for_tensors, for_rows) = self.settings, _RULES[self.settings.optimizer]
        for name, (grad, rows) in grads.items():
            weight, (first, second) = self.weights[name], self.state[name]
            if settings.clip is not None and norm > settings.clip:
                grad.mul_(settings.clip / norm)
            if rows is None:
                grad = grad.add_(weight, alpha=settings.l2) if settings.l2 else grad
                weight.sub_(for_tensors(grad, first, second, number, settings.momentum), alpha=rate)
                continue
            used = [whole.index_select(0, rows) for whole in (weight, first, second)]
            used[0].sub_(for_rows(grad, used[1], used[2], number, settings.momentum), alpha=rate)
            for whole, part in zip((weight, first, second), used, strict=True):
                whole.index_copy_(0, rows, part)
        return norm
