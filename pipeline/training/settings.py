"""The settings of the trainer, which every neural model inherits."""

from typing import ClassVar, Literal

from pydantic import Field

from pipeline.base.settings import DeviceName
from pipeline.training.model import ModelSettings


class TrainSettings(ModelSettings):
    CPU_BFLOAT16: ClassVar[bool] = False
    """Whether `mixed_precision` holds on a CPU too. It pays where large matrix products are most of the work."""

    device: DeviceName = "auto"
    """`auto` takes a CUDA card that works, and else the CPU. `cpu`, `cuda`, `cuda:1` or `mps` must be present."""
    mixed_precision: bool = True
    """Train in bfloat16 on CUDA cards that have it. Recurrent layers and all predictions stay float32."""
    epochs: int = Field(20, ge=1)
    """The most passes over the training documents."""
    patience: int = Field(3, ge=1)
    """Stop after this many epochs without a better validation score."""
    batch_size: int | None = Field(None, ge=1)
    """Documents in a batch. By default 64, or fewer on a small set, so that an epoch has enough steps."""
    batch_tokens: int = Field(40_000, ge=1)
    """A batch also ends at this many tokens, which bounds memory on long documents."""
    optimizer: Literal["adam", "sgd", "adadelta"] = "adam"
    """Word vectors are updated only in the rows that a batch uses."""
    learning_rate: float = Field(0.002, gt=0)
    """The rate of the first epoch."""
    learning_rate_decay: float = Field(1.0, gt=0, le=1)
    """The rate is multiplied by this after each epoch."""
    schedule: Literal["constant", "linear"] = "constant"
    """`linear` raises the rate over the first tenth of all steps, and lowers it to 0 over the rest."""
    momentum: float = Field(0.9, ge=0, lt=1)
    """For `sgd`."""
    l2: float = Field(0.0, ge=0)
    """The L2 penalty on all weights but the word vectors."""
    clip: float | None = Field(5.0, gt=0)
    """The largest gradient norm; null for no clipping."""
    average: bool = True
    """Validate and keep a moving average of the weights, which is steadier than the last step's."""
    checkpoint_seconds: float = Field(30, ge=0)
    """The most training time that a crash can lose."""
