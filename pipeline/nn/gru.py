"""A bidirectional GRU that spends nothing on padding.

Sequences are packed longest first, so step t works on the first rows of step t - 1. CUDA hands that to
cuDNN. Elsewhere the recurrence is written out, with both directions in each product. On the CPU, autograd over
it would cost several times the arithmetic, so training takes compiled loops. Predicting needs no compiler.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from pipeline.nn.segments import Segments
from pipeline.text.documents import offsets


def _recurrence(inputs: Tensor, weight: Tensor, bias: Tensor, sizes: list[int]) -> Tensor:
    """r, z = σ(x_rz + U_rz h + b), n = tanh(x_n + r ⊙ (U_n h + b)), h' = (1 - z) ⊙ n + z ⊙ h.

    `inputs` [2, steps, 3H] packed; `weight` [2, 3H, H]; `bias` [2, 3H]. Returns [2, steps, H].
    """
    width = weight.shape[2]
    transposed, bias = weight.transpose(1, 2).contiguous(), bias[:, None]
    states = [inputs.new_zeros(2, sizes[0], width)]
    for size, step in zip(sizes, inputs.split(sizes, 1), strict=True):
        previous = states[-1][:, :size]
        to_gates, recurrent = torch.baddbmm(bias, previous, transposed).split(2 * width, 2)
        r, z = (to_gates + step[..., : 2 * width]).sigmoid_().split(width, 2)
        n = torch.addcmul(step[..., 2 * width :], r, recurrent).tanh_()
        states.append(torch.lerp(n, previous, z))
    return torch.cat(states[1:], 1)


class BiGRU(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.gru = nn.GRU(width, hidden, bidirectional=True)

    def _both(self, name: str) -> Tensor:
        return torch.stack([getattr(self.gru, f"{name}_l0"), getattr(self.gru, f"{name}_l0_reverse")])

    def _projected(self, inputs: Tensor) -> Tensor:
        """What the inputs add to the gates of both directions, [rows, 2 × 3H]."""
        weight, bias = self._both("weight_ih").flatten(0, 1), self._both("bias_ih").flatten()
        return nn.functional.linear(inputs, weight, bias)

    def forward(self, inputs: Tensor, segments: Segments, index: Tensor | None = None) -> Tensor:
        """[steps, width] to [steps, 2 × hidden].

        With `index` [steps], step i reads `inputs[index[i]]`, so a word that recurs is projected once.
        """
        if inputs.is_cpu and inputs.dtype == torch.float32 and torch.is_grad_enabled():
            from pipeline.nn.gru_training import Recurrence

            index = torch.arange(len(inputs)) if index is None else index
            weight, bias = self._both("weight_hh"), self._both("bias_hh")
            return Recurrence.apply(self._projected(inputs), weight, bias, index, segments)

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
        packed = (
            self._projected(inputs)
            .view(2 * len(inputs), -1)
            .index_select(0, rows.flatten())
            .view(2, len(step), -1)
        )
        states = _recurrence(packed, self._both("weight_hh"), self._both("bias_hh"), sizes.tolist())
        back = np.stack([slot, slot[segments.mirrored] + len(slot)], 1)
        return states.flatten(0, 1).index_select(0, segments.tensor(back.ravel())).view(len(slot), -1)
