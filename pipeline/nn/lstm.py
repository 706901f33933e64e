"""A bidirectional LSTM whose states don't depend on the padding or on the rest of the batch."""

import torch
from torch import Tensor, nn

from pipeline.nn.segments import Segments


class BiLSTM(nn.Module):
    """Two one-way LSTMs, the second over each sequence reversed.

    Padding then always comes last, where it can't reach a real state, and torch's fused kernels for
    padded input apply. On the CPU they are much faster than its path for packed sequences.
    """

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.onward = nn.LSTM(width, hidden)
        self.reverse = nn.LSTM(width, hidden)

    def forward(self, inputs: Tensor, segments: Segments) -> tuple[Tensor, Tensor]:
        """[steps, width] to the two directions' states, each [steps, hidden]."""
        count, longest = len(segments), int(segments.lengths.max())
        slots = segments.positions * count + segments.owners
        states = []
        with torch.autocast("cuda" if inputs.is_cuda else "cpu", enabled=False):
            for lstm, places in ((self.onward, slots), (self.reverse, slots[segments.mirrored])):
                where = segments.tensor(places)
                padded = inputs.new_zeros(longest * count, inputs.shape[1]).index_copy(0, where, inputs)
                outputs, _ = lstm(padded.float().view(longest, count, -1))
                states.append(outputs.flatten(0, 1).index_select(0, where))
        return states[0], states[1]
