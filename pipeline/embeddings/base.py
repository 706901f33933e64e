"""What all embedding methods share: one interface, and the settings of their evaluation."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field, field_validator

from pipeline.base.settings import DeviceName, Settings

if TYPE_CHECKING:
    from pipeline.base.locate import Locator
    from pipeline.embeddings.vectors import Vectors
    from pipeline.text.documents import Tokens

Report = Callable[[dict[str, float]], None]


class ProbeTraining(Settings):
    """The LSTM that Park et al. train on frozen vectors."""

    hidden: int = Field(300, ge=1, le=4096)
    """Width of the LSTM."""
    dropout: float = Field(0.5, ge=0, lt=1)
    """Dropout on the LSTM's last state."""
    learning_rate: float = Field(0.001, gt=0, le=1)
    """Adam's rate."""
    batch_size: int = Field(128, ge=1)
    """Texts in a step."""
    epochs: int = Field(10, ge=1)
    """The most epochs. The one with the best validation accuracy is scored."""
    patience: int = Field(2, ge=1)
    """Stop after this many epochs without a better validation accuracy."""
    max_tokens: int = Field(200, ge=1)
    """A longer text is cut to this."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Seeds the split, the weights and the order of batches."""
    device: DeviceName = "auto"
    """`auto`, `cpu`, `mps`, `cuda` or `cuda:N`."""


class Probe(ProbeTraining):
    source: str
    """A TSV or CSV file with a header, such as NSMC's `ratings_train.txt`. It is split 4:1:1."""
    text: str = "document"
    """Its text column."""
    label: str = "label"
    """Its label column."""


class Method(Settings):
    """The keys of an `embeddings` entry other than `dataset` and `method`, and the way to build it."""

    similarity: str | None = None
    """A file of `word, word, score` rows. English defaults to WordSim-353."""
    analogy: str | None = None
    """A file of `a b c d` rows under `: group` lines. English defaults to Google's analogy set."""
    probe: Probe | None = None
    """A file of labelled texts (or settings with it as `source`) on which an LSTM tests the vectors."""

    @field_validator("probe", mode="before")
    @classmethod
    def _source_alone(cls, given: Any) -> Any:
        return {"source": given} if isinstance(given, str) else given

    def side_files(self) -> list[str]:
        """Every source that building and evaluating will read."""
        named = [self.similarity, self.analogy, self.probe.source if self.probe else None]
        return [source for source in named if source]

    @abstractmethod
    def build(self, tokens: Tokens, locate: Locator, scratch: Path, report: Report) -> Vectors:
        """`tokens` is the train split, `scratch` an empty folder, and `report` takes a row per epoch."""


class Trained(Method):
    """A method that learns by skip-gram with negative sampling."""

    if TYPE_CHECKING:  # each method has its own defaults
        width: int
        learning_rate: float
        subsample: float

    window: int = Field(5, ge=1, le=100)
    """The farthest context word, on each side."""
    negatives: int = Field(5, ge=1, le=100)
    """Noise words for each context word."""
    epochs: int | None = Field(None, ge=1)
    """Passes over the corpus. Default: 5; for under a million tokens, enough for 5 million, up to 100."""
    min_count: int | None = Field(None, ge=1)
    """Rarer words are left out. Default: 5; 2 for under a million tokens; 1 for under 100,000."""
    threads: int | None = Field(None, ge=1)
    """Default: every core. Only 1 gives exactly the same vectors each time."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Seeds the first weights and all sampling."""

    def epochs_for(self, tokens: int) -> int:
        return self.epochs or min(max(round(5e6 / max(tokens, 1)), 5), 100)

    def min_count_for(self, tokens: int) -> int:
        return self.min_count or (5 if tokens >= 1e6 else 2 if tokens >= 1e5 else 1)
