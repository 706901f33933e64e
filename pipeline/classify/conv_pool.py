"""2D convolution and max pooling in one pass, for training BLSTM-2DCNN on the CPU.

The unpooled feature map is what costs, so it is never stored: each pooled cell keeps its maximum
and where that was. Rows after a text's end are skipped.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from numba import njit
from torch import Tensor


@cache
def _kernels(high: int, wide: int, pool_high: int, pool_wide: int) -> tuple[Callable, Callable]:
    """Compiled for each size, so that the loops over a filter unroll and the loop over filters vectorises."""
    taps, places = high * wide, pool_high * pool_wide

    @njit(cache=True, fastmath=True, nogil=True)
    def forward(image: Any, live: Any, weight: Any, bias: Any, pooled: Any, winners: Any) -> None:
        filters = len(bias)
        patch, values = np.empty(taps, np.float32), np.empty(filters, np.float32)
        for document in range(len(image)):
            for row in range(live[document]):
                for column in range(pooled.shape[2]):
                    best, winner = pooled[document, row, column], winners[document, row, column]
                    for place in range(places):
                        y, x = row * pool_high + place // pool_wide, column * pool_wide + place % pool_wide
                        for tap in range(taps):
                            patch[tap] = image[document, y + tap // wide, x + tap % wide]
                        for f in range(filters):
                            value = bias[f]
                            for tap in range(taps):
                                value += patch[tap] * weight[tap, f]
                            values[f] = value
                        for f in range(filters):
                            wins = (place == 0) | (values[f] > best[f])
                            winner[f] = place if wins else winner[f]
                            best[f] = values[f] if wins else best[f]

    @njit(cache=True, fastmath=True, nogil=True)
    def backward(
        image: Any, live: Any, weight: Any, winners: Any, grad: Any, to_image: Any, to_weight: Any
    ) -> None:
        filters = weight.shape[1]
        routed = np.empty(filters, np.float32)
        for document in range(len(image)):
            for row in range(live[document]):
                for column in range(grad.shape[2]):
                    arriving, winner = grad[document, row, column], winners[document, row, column]
                    for place in range(places):
                        y, x = row * pool_high + place // pool_wide, column * pool_wide + place % pool_wide
                        for f in range(filters):
                            routed[f] = arriving[f] * np.float32(winner[f] == place)
                        for tap in range(taps):
                            pixel, total = image[document, y + tap // wide, x + tap % wide], np.float32(0)
                            for f in range(filters):
                                total += routed[f] * weight[tap, f]
                                to_weight[tap, f] += routed[f] * pixel
                            to_image[document, y + tap // wide, x + tap % wide] += total

    return forward, backward


class ConvPool(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, image: Tensor, weight: Tensor, bias: Tensor, live: np.ndarray, pool: tuple[int, int]
    ) -> Tensor:
        """`image` [documents, height, width] and Conv2d's weights to [documents, rows, columns, filters].

        A document's rows from `live[document]` on are zero.
        """
        filters, _, high, wide = ctx.shape = weight.shape
        shape = (len(image), int(live.max()), (image.shape[2] - wide + 1) // pool[1], filters)
        pooled, winners = np.zeros(shape, np.float32), np.zeros(shape, np.int32)
        pixels, taps = image.detach().contiguous().numpy(), weight.detach().flatten(1).T.contiguous().numpy()
        forward, ctx.backward_kernel = _kernels(high, wide, *pool)
        forward(pixels, live, taps, bias.detach().numpy(), pooled, winners)
        ctx.kept = pixels, live, taps, winners
        return torch.from_numpy(pooled)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor, None, None]:
        """`grad` must be zero where the output was forced to zero."""
        pixels, _, taps, _ = ctx.kept
        to_image, to_weight = np.zeros_like(pixels), np.zeros_like(taps)
        ctx.backward_kernel(*ctx.kept, grad.contiguous().numpy(), to_image, to_weight)
        return (
            torch.from_numpy(to_image),
            torch.from_numpy(to_weight).T.reshape(ctx.shape),
            grad.sum((0, 1, 2)),
            None,
            None,
        )
