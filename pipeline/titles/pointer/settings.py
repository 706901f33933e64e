"""The settings of the `titles` model, and the five configurations of Cho and Kim (2020)."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from pipeline.nn.words import WordSettings
from pipeline.titles.settings import TitlerSettings
from pipeline.training.search import Span

# Teacher forcing goes on until validation stops improving.
_ATTENTION = {
    "selection": "lead",
    "budget": 200,
    "punctuation": False,
    "copying": False,
    "token_features": False,
    "salience": 0.0,
    "title_words": 10_000,
    "min_title_count": 2,
    "layers": 1,
    "dropout": 0.1,
    "batch_size": 64,
    "learning_rate": 0.003,
    "learning_rate_decay": 0.93,
    "epochs": 40,
    "patience": 3,
    "reinforce_epochs": 0,
    "beam": 1,
    "strip_tags": False,
    "completeness": 0.0,
    "allow_repeats": True,
    "avoid_unsupported": False,
}
_ROUGE = {**_ATTENTION, "reinforce_epochs": 2, "gamma_start": 0.5, "gamma_end": 1.0}
_FULL = {**_ROUGE, "selection": "textrank", "budget": 100, "reward": "rouge-again"}


class TitleSettings(TitlerSettings, WordSettings):
    SPACE: ClassVar[dict[str, Any]] = {
        "learning_rate": Span(0.001, 0.008),
        "dropout": Span(0.05, 0.4),
        "word_dropout": Span(0.0, 0.3),
        "budget": [100, 150, 250],
        "selection": ["lead", "lead-textrank"],
        "layers": [1, 2],
    }
    GRID: ClassVar[dict[str, list[Any]]] = {"budget": [50, 80, 100]}
    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        "paper": _FULL,
        "paper-attention": _ATTENTION,
        "paper-rouge": _ROUGE,
        "paper-100": _FULL,
        "paper-80": {**_FULL, "budget": 80},
        "paper-50": {**_FULL, "budget": 50},
    }

    punctuation: bool = True
    """Keep punctuation in bodies and titles. The paper drops it."""
    copying: bool = True
    """Let the decoder copy tokens of the body, so that it can say a name that it never saw."""
    token_features: bool = True
    """Tell the encoder each token's place, count, spacing, brackets, and first and last letter."""
    salience: float = Field(1.0, ge=0)
    """The weight of a side task: telling which tokens of the body are in the title."""
    title_words: int = Field(2000, ge=0)
    """The most words that the decoder can say without copying."""
    min_title_count: int = Field(3, ge=1)
    """A word in fewer training titles than this can only be copied."""
    width: int | None = Field(None, ge=1)
    """The width of word vectors. By default that of `features`, or `hidden` without any."""
    min_count: int = Field(8, ge=1)
    """Rarer body words get no row. Like unseen ones, they take their pretrained vector, or UNK."""
    hidden: int = Field(128, ge=2, le=2048)
    """The width of each direction of the encoder. The decoder is twice as wide."""
    layers: int = Field(1, ge=1, le=6)
    """Layers of the encoder."""
    dropout: float = Field(0.2, ge=0, lt=1)
    """Dropout on the inputs and outputs of encoder and decoder."""
    word_dropout: float = Field(0.1, ge=0, lt=1)
    """The share of body words hidden in training, which teaches the network to copy by context."""
    label_smoothing: float = Field(0.0, ge=0, lt=1)
    """The share of each target that is spread over all that the decoder could say."""
    epochs: int = Field(5, ge=1)
    """The most passes of teacher forcing."""
    learning_rate: float = Field(0.003, gt=0)
    """The rate of the first epoch."""
    learning_rate_decay: float = Field(0.75, gt=0, le=1)
    """The rate is multiplied by this after each epoch."""
    reinforce_epochs: int = Field(0, ge=0)
    """Passes of REINFORCE on the mixed loss, after teacher forcing."""
    reinforce_learning_rate: float = Field(0.0005, gt=0)
    """The rate of those passes."""
    gamma_start: float = Field(0.5, ge=0, le=1)
    """REINFORCE's share of the mixed loss at its first step."""
    gamma_end: float = Field(0.9, ge=0, le=1)
    """Its share at the last step. The paper ends at 1."""
    reward: Literal["rouge", "rouge-again"] = "rouge"
    """The mean of ROUGE-1, -2 and -L, alone or times the paper's again_score."""
    rescale_reward: bool = True
    """Bring each batch's advantages to unit size. ROUGE × again_score is otherwise too small to matter."""
