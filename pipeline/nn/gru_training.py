"""The compiled GRU as a step of torch's autograd."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pipeline.nn import gru_kernel
from pipeline.nn.gru_kernel import COLUMNS, LANES, ROWS
from pipeline.nn.segments import Segments


class Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor, index: Tensor, segments: Segments
    ) -> Tensor:
        """`inputs` [rows, 2 × 3H], of which step i reads `index[i]`; `weight` [2, 3H, H]; `bias` [2, 3H].

        Returns [steps, 2H].
        """
        steps, hidden = len(index), weight.shape[2]
        padded = hidden + -hidden % COLUMNS
        longest_first = np.argsort(-segments.lengths, kind="stable")
        starts, lengths = (
            np.pad(each[longest_first], (0, -len(segments) % ROWS)).reshape(-1, ROWS)
            for each in (segments.starts, segments.lengths)
        )
        ctx.layout = starts, lengths, index.numpy()
        weight = weight.view(2, 3, hidden, hidden)
        transposed = _padded(weight.permute(0, 3, 1, 2), padded).view(2, hidden, -1)
        bias = _padded(bias.view(2, 3, hidden), padded).view(2, -1)
        states, gates = inputs.new_empty(steps, 2 * hidden), inputs.new_empty(2, steps, 4, padded)

        def run(direction: int) -> None:
            arrays = (
                *(inputs, transposed[direction], bias[direction]),
                *(states.view(steps, 2, hidden), gates[direction], inputs.new_empty(4 * ROWS, padded)),
            )
            gru_kernel.forward(direction, *ctx.layout, *map(_array, arrays))

        _both_directions(run)
        ctx.input_shape = inputs.shape
        ctx.save_for_backward(weight, states, gates)
        return states

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor, None, None]:
        weight, states, gates = ctx.saved_tensors
        hidden, padded, longest = weight.shape[3], gates.shape[3], int(ctx.layout[1][0, 0])
        weight, grad = _padded(weight, padded), grad.contiguous()
        input_grads, sums = grad.new_zeros(ctx.input_shape), grad.new_zeros(2, padded + ROWS, 3 * padded)

        def run(direction: int) -> None:
            arrays = (
                *(weight[direction], states.view(-1, 2, hidden), gates[direction]),
                *(grad, input_grads, sums[direction]),
                grad.new_zeros(longest * ROWS, 3 * padded),
                grad.new_zeros(longest * ROWS, padded + LANES),
                grad.new_empty(ROWS, padded),
            )
            gru_kernel.backward(direction, *ctx.layout, *map(_array, arrays))

        _both_directions(run)
        sums = sums.view(2, -1, 3, padded)[..., :hidden].flatten(2)
        return input_grads, sums[:, :hidden].transpose(1, 2), sums[:, hidden], None, None


def _padded(values: Tensor, width: int) -> Tensor:
    return nn.functional.pad(values, (0, width - values.shape[-1])).contiguous()


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().numpy()


def _both_directions(run: Callable[[int], None]) -> None:
    if torch.get_num_threads() == 1:
        run(0)
        run(1)
    else:
        with ThreadPoolExecutor(1) as pool:
            other = pool.submit(run, 1)
            run(0)
            other.result()
