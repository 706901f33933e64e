"""The keys of a `best` entry."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from pipeline.base.settings import DeviceName
from pipeline.classify.base import ClassifierSettings
from pipeline.models import MODELS

NO_ENCODER = "none"


class BestSettings(ClassifierSettings):
    SPACE: ClassVar[dict[str, Any]] = {"class_weights": ["none", "sqrt", "balanced"]}
    GRID: ClassVar[dict[str, list[Any]]] = SPACE

    minutes: float = Field(10, gt=0)
    """The time budget. Candidates that are not expected to fit it are skipped; character n-grams never are."""
    weigh_speed: bool = True
    """Members that make predicting ten times slower stay only if they gain a point on held-out rows, or gain beyond
    chance. `false` asks for accuracy at any cost."""
    encoder: str | None = None
    """The sentence encoder: a Hugging Face name, a folder, or `none`. By default one for the language and budget."""
    revision: str | None = None
    """The branch, tag or commit of a named encoder. A commit makes training repeatable."""
    prompt: str | None = None
    """Stands before every text; `""` for none. By default the encoder's own, or `query: ` for E5."""
    batch_size: int | None = Field(None, ge=1)
    """Texts that the encoder reads at once. By default 32 on the CPU and 256 on a GPU, and 16 in fine-tuning."""
    device: DeviceName = "auto"
    """`auto` takes a CUDA card that works, and else the CPU. `cpu`, `cuda`, `cuda:1` or `mps` must be present."""
    self_training: Literal[False] = False
    """`best` tries self-training by itself."""

    def side_folders(self) -> list[str]:
        return [self.encoder] if self.encoder and self.encoder != NO_ENCODER else []

    def picked_modules(self) -> list[str]:
        return [MODELS["han"].path]

    def reads_tokens(self, named_tokenizer: bool) -> bool:
        return named_tokenizer
