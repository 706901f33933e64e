"""Sequences of many lengths, laid end to end with no padding, and ways to pool each of them."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from pipeline.text.documents import offsets


class Segments:
    """Describes a [steps, ...] tensor that holds sequences of the given lengths, each at least 1."""

    def __init__(self, lengths: np.ndarray, device: torch.device) -> None:
        self.lengths, self.device = np.asarray(lengths, dtype=np.int64), device
        self.starts = offsets(self.lengths)[:-1]
        self.owners = np.repeat(np.arange(len(lengths)), self.lengths)
        self.positions = np.arange(len(self.owners)) - self.starts[self.owners]

    def __len__(self) -> int:
        return len(self.lengths)

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    @cached_property
    def owner(self) -> Tensor:
        """[steps], the sequence that each step belongs to."""
        return self.tensor(self.owners)

    @cached_property
    def mirrored(self) -> np.ndarray:
        """[steps], the step that stands here once every sequence is reversed."""
        return (self.starts + self.lengths - 1)[self.owners] - self.positions

    def pad(self, values: Tensor, length: int) -> Tensor:
        """[steps, width] to [sequences, length, width], with zeros after each sequence's end."""
        padded = values.new_zeros(len(self) * length, values.shape[1])
        return padded.index_copy(0, self.tensor(self.owners * length + self.positions), values).view(
            len(self), length, -1
        )

    def sum(self, values: Tensor) -> Tensor:
        return values.new_zeros(len(self), *values.shape[1:]).index_add(0, self.owner, values)

    def mean(self, values: Tensor) -> Tensor:
        return self.sum(values) / self.tensor(self.lengths)[:, None]

    def max(self, values: Tensor) -> Tensor:
        owner = self.owner[:, None].expand_as(values)
        return values.new_full((len(self), values.shape[1]), -torch.inf).scatter_reduce(
            0, owner, values, "amax"
        )

    def softmax(self, scores: Tensor) -> Tensor:
        """[steps] to [steps], summing to 1 within each sequence."""
        scores = scores.float()
        powers = (scores - self.max(scores.detach()[:, None])[self.owner, 0]).exp()
        return powers / self.sum(powers).index_select(0, self.owner)


class Attention(nn.Module):
    """u = tanh(W h + b), α = softmax(u · context), s = Σ α h (Yang et al. 2016, equations 5 to 7)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, width)
        self.context = nn.Linear(width, 1, bias=False)

    def weights(self, states: Tensor, segments: Segments) -> Tensor:
        return segments.softmax(self.context(self.project(states).tanh())[:, 0])

    def forward(self, states: Tensor, segments: Segments) -> Tensor:
        """[steps, width] to [sequences, width]."""
        return segments.sum(states * self.weights(states, segments)[:, None])


class Mean(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()

    def forward(self, states: Tensor, segments: Segments) -> Tensor:
        return segments.mean(states)


class Max(Mean):
    def forward(self, states: Tensor, segments: Segments) -> Tensor:
        return segments.max(states)
