"""A bidirectional GRU that spends nothing on padding.

Sequences are packed longest first, so step t works on the first rows of step t - 1. CUDA hands that to
cuDNN. On the CPU, autograd over torch's packed GRU costs more than the arithmetic, so the recurrence
and its gradient are written out here, with both directions in each product.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from pipeline.nn.segments import Segments
from pipeline.text.documents import offsets


class _Recurrence(torch.autograd.Function):
    """r, z = σ(x_rz + U_rz h + b), n = tanh(x_n + r ⊙ (U_n h + b)), h' = (1 - z) ⊙ n + z ⊙ h."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor, sizes: list[int]) -> Tensor:
        """`inputs` [2, steps, 3H] packed; `weight` [2, 3H, H]; `bias` [2, 3H]. Returns [2, steps, H]."""
        width = weight.shape[2]
        gates = bias[:, None].repeat(1, inputs.shape[1], 1)  # becomes r, z and U_n h + b
        gates[..., : 2 * width] += inputs[..., : 2 * width]
        candidates = inputs[..., 2 * width :].clone(memory_format=torch.contiguous_format)
        states = torch.empty_like(candidates)
        transposed = weight.transpose(1, 2).contiguous()
        previous = inputs.new_zeros(2, sizes[0], width)
        columns = (gates, gates[..., : 2 * width], *gates.split(width, 2), candidates, states)
        for size, all_gates, rz, r, z, recurrent, n, state in zip(
            sizes, *(c.split(sizes, 1) for c in columns), strict=True
        ):
            previous = previous[:, :size]
            all_gates.baddbmm_(previous, transposed)
            rz.sigmoid_()
            n.addcmul_(r, recurrent).tanh_()
            previous = torch.lerp(n, previous, z, out=state)
        ctx.sizes = sizes
        ctx.save_for_backward(weight, gates, candidates, states)
        return states

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        weight, gates, n, states = ctx.saved_tensors
        sizes, width = ctx.sizes, weight.shape[2]
        r, z, recurrent = gates.split(width, 2)
        earlier = [state[:, :size] for state, size in zip(states.split(sizes, 1), sizes[1:], strict=False)]
        previous = torch.cat([states.new_zeros(2, sizes[0], width), *earlier], 1)
        # Each gate's gradient is the state's gradient times a factor that is known before the loop.
        to_n = torch.ops.aten.tanh_backward(1 - z, n)
        to_r = torch.ops.aten.sigmoid_backward(to_n * recurrent, r)
        to_z = torch.ops.aten.sigmoid_backward(previous - n, z)
        factors = torch.stack([to_r, to_z, to_n * r], 2)
        grad = grad.clone(memory_format=torch.contiguous_format)
        gate_grads = factors.flatten(2)
        columns = (grad, grad[:, :, None], factors, gate_grads, z)
        steps = list(zip(*(column.split(sizes, 1) for column in columns), strict=True))
        for t in reversed(range(len(sizes))):
            state_grad, spread, factor, gate_grad, kept = steps[t]
            factor.mul_(spread)
            if t:
                steps[t - 1][0][:, : sizes[t]].addcmul_(state_grad, kept).baddbmm_(gate_grad, weight)
        weight_grad, bias_grad = gate_grads.transpose(1, 2) @ previous, gate_grads.sum(1)
        torch.mul(to_n, grad, out=factors[:, :, 2])  # the input reaches n without passing through r
        return gate_grads, weight_grad, bias_grad, None


class BiGRU(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.gru = nn.GRU(width, hidden, bidirectional=True)

    def _both(self, name: str) -> Tensor:
        return torch.stack([getattr(self.gru, f"{name}_l0"), getattr(self.gru, f"{name}_l0_reverse")])

    def forward(self, inputs: Tensor, segments: Segments, index: Tensor | None = None) -> Tensor:
        """[steps, width] to [steps, 2 × hidden].

        With `index` [steps], step i reads `inputs[index[i]]`, so a word that recurs is projected once.
        """
        sizes = np.bincount(segments.positions)
        rank = np.argsort(np.argsort(-segments.lengths, kind="stable"))
        slot = offsets(sizes)[segments.positions] + rank[segments.owners]  # of each step, once packed
        step = np.empty_like(slot)
        step[slot] = np.arange(len(slot))
        if inputs.device.type == "cuda":
            order = segments.tensor(step)
            packed = inputs.float().index_select(0, order if index is None else index[order])
            with torch.autocast("cuda", enabled=False):
                states = self.gru(PackedSequence(packed, torch.from_numpy(sizes)))[0].data
            return states.index_select(0, segments.tensor(slot))

        order = segments.tensor(np.stack([step, segments.mirrored[step]]))
        rows = 2 * (order if index is None else index[order]) + segments.tensor(np.array([[0], [1]]))
        projected = nn.functional.linear(
            inputs, self._both("weight_ih").flatten(0, 1), self._both("bias_ih").flatten()
        )
        packed = projected.view(2 * len(inputs), -1).index_select(0, rows.flatten()).view(2, len(step), -1)
        states = _Recurrence.apply(packed, self._both("weight_hh"), self._both("bias_hh"), sizes.tolist())
        back = np.stack([slot, slot[segments.mirrored] + len(slot)], 1)
        return states.flatten(0, 1).index_select(0, segments.tensor(back.ravel())).view(len(slot), -1)
