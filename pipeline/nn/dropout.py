"""Dropout that is cheap on the CPU."""

import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    """Torch draws a random number for each element, which can cost more than the layer before it.

    This takes eight masks from each 64-bit draw, so on the CPU the rate is rounded to a 256th.
    """

    def forward(self, values: Tensor) -> Tensor:
        if not (self.training and self.p and values.is_cpu):
            return super().forward(values)
        dropped = min(round(256 * self.p), 255)
        draws = torch.empty(-(-values.numel() // 8), dtype=torch.int64).random_(-(2**63), None)
        kept = draws.view(torch.uint8)[: values.numel()].ge_(dropped).view(values.shape)
        return values * kept.to(values.dtype).mul_(256 / (256 - dropped))
