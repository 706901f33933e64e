"""BLSTM-2DPooling and BLSTM-2DCNN (Zhou et al. 2016): the LSTM's states as a one-channel image."""

from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from pipeline.base.errors import MunseoError
from pipeline.classify.blstm import PAPER, BLSTMClassifier, BLSTMNetwork, BLSTMSettings
from pipeline.nn.dropout import Dropout
from pipeline.nn.segments import Segments

Size = tuple[Annotated[int, Field(ge=1)], Annotated[int, Field(ge=1)]]
_SQUARES = [[side, side] for side in range(2, 7)]


class PoolingSettings(BLSTMSettings):
    SPACE: ClassVar[dict[str, Any]] = {**BLSTMSettings.SPACE, "pool": _SQUARES}
    GRID: ClassVar[dict[str, list[Any]]] = {"pool": _SQUARES}
    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {"paper": {**PAPER, "pool": (2, 2)}}

    pool: Size = (2, 2)
    """The pooling window and stride: [tokens, units]."""
    learning_rate: float = Field(0.001, gt=0)
    """The rate of the first epoch."""
    batch_tokens: int = Field(4000, ge=1)
    """A batch also ends at this many tokens, which bounds memory on long documents."""


class ConvolutionSettings(PoolingSettings):
    SPACE: ClassVar[dict[str, Any]] = {**PoolingSettings.SPACE, "filter": _SQUARES, "filters": [16, 32, 64]}
    GRID: ClassVar[dict[str, list[Any]]] = {"filter": _SQUARES, "pool": _SQUARES}
    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        "paper": {**PAPER, "pool": (2, 2), "filters": 100, "filter": (3, 3)}
    }

    filters: int = Field(32, ge=1)
    """The number of convolution filters."""
    filter: Size = (3, 3)
    """The size of each filter: [tokens, units]."""


class ImageHead(nn.Module):
    """Convolution (optional), tanh, max pooling, flattening and the output layer, on a max_length × hidden image.

    The image is zero after the text's end, and pooled rows that start there are left out. So a batch
    needs only the rows of its longest text, and padding can't affect a score.
    """

    def __init__(
        self, max_length: int, classes: int, convolution: nn.Conv2d | None, settings: PoolingSettings
    ) -> None:
        super().__init__()
        self.convolution, self.pool = convolution, settings.pool
        self.window = convolution.kernel_size if convolution else (1, 1)
        rows = (max_length - self.window[0] + 1) // self.pool[0]
        columns = (settings.hidden - self.window[1] + 1) // self.pool[1]
        if min(rows, columns) < 1:
            raise MunseoError(
                f"The filter and pool don't fit in {max_length} tokens × {settings.hidden} units.",
                "Raise `max_length` or `hidden`, or lower `filter` or `pool`.",
            )
        features = columns * (convolution.out_channels if convolution else 1)
        self.dropout = Dropout(settings.dropout)
        # Stored divided by `gain`. Adam moves each weight by about its rate, so the step of a
        # layer this wide would otherwise swing the scores by thousands of times that.
        self.gain = min(1.0, (300 / features) ** 0.5) if settings.optimizer == "adam" else 1.0
        bound = (rows * features) ** -0.5 / self.gain
        self.weight = nn.Parameter(torch.empty(classes, rows, features).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(classes))

    def forward(self, states: Tensor, documents: Segments) -> Tensor:
        """[tokens, hidden] to [documents, classes]."""
        rows_with_text = (documents.lengths + self.pool[0] - 1) // self.pool[0]  # once pooled, rounded up
        live = np.minimum(rows_with_text, self.weight.shape[1])  # [documents]
        rows = int(live.max())
        height = rows * self.pool[0] + self.window[0] - 1
        padded = documents.pad(states, max(height, int(documents.lengths.max())))
        image = padded[:, :height]  # [documents, height, hidden]
        pooled = self._pooled(image, live).flatten(2)  # [documents, rows, columns × filters]
        has_text = documents.tensor(np.arange(rows) < live[:, None])  # [documents, rows]
        features = self.dropout(pooled * has_text[:, :, None]).flatten(1)  # [documents, features]
        weight = self.weight[:, :rows].flatten(1)  # [classes, features]
        return features @ weight.T * self.gain + self.bias

    def _pooled(self, image: Tensor, live: np.ndarray) -> Tensor:
        if self.convolution is None:
            return nn.functional.max_pool2d(image[:, None], self.pool)[:, 0]
        # tanh keeps order, so it may follow the pooling, where it has a quarter of the work.
        if self.training and image.is_cpu:
            from pipeline.classify.conv_pool import ConvPool  # predicting needs no compiler

            pooled = ConvPool.apply(image, self.convolution.weight, self.convolution.bias, live, self.pool)
            return pooled.tanh()
        maps = self.convolution(image[..., None].permute(0, 3, 1, 2))  # channels last
        return nn.functional.max_pool2d(maps, self.pool).permute(0, 2, 3, 1).tanh()


class BLSTM2DPooling(BLSTMClassifier[PoolingSettings]):
    settings_class = PoolingSettings

    def build(self) -> nn.Module:
        head = ImageHead(self.max_length, len(self.labels), None, self.settings)
        return BLSTMNetwork(self.words, head, self.settings)


class BLSTM2DCNN(BLSTMClassifier[ConvolutionSettings]):
    settings_class = ConvolutionSettings

    def build(self) -> nn.Module:
        convolution = nn.Conv2d(1, self.settings.filters, self.settings.filter)
        head = ImageHead(self.max_length, len(self.labels), convolution, self.settings)
        return BLSTMNetwork(self.words, head, self.settings)
