"""The settings that every title model has."""

from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from pipeline.training.settings import TrainSettings


class TitlerSettings(TrainSettings):
    CPU_BFLOAT16: ClassVar[bool] = True

    selection: Literal["lead", "textrank", "lead-textrank"] = "lead-textrank"
    """How a long body is cut: its start, TextRank's best sentences, or TextRank biased to early ones."""
    budget: int = Field(150, ge=1, le=2000)
    """The most tokens of a body that the network reads."""
    strip_tags: bool = True
    """Take tags and stock phrases that a body gives no ground for out of its title, before learning from it."""
    mixed_precision: bool = True
    """Train in bfloat16 on CUDA cards and CPUs that have it. Recurrent layers and all predictions stay float32."""
    beam: int = Field(6, ge=1, le=64)
    """Titles kept at each step of the search; 1 is greedy."""
    top: int = Field(1, ge=1, le=64)
    """Titles to give for each document, at most `beam`. All but the best go under `alternatives`."""
    min_tokens: int = Field(2, ge=1)
    """The fewest tokens in a title, where the body and the vocabulary have that many to offer."""
    max_tokens: int | None = Field(None, ge=1, le=200)
    """The most tokens in a title. By default enough for 95% of the training titles."""
    length_bonus: float | None = Field(None, ge=-10, le=10)
    """Added to a title's log-probability for each word. By default chosen on the validation documents."""
    consensus: bool = True
    """Of the titles found, prefer the one that agrees most with the likely ones, not the likeliest itself."""
    completeness: float = Field(1.0, ge=0, le=10)
    """How much it counts against a title that it looks cut short beside the training titles; 0 learns nothing."""
    allow_repeats: bool = False
    """Let a title say a word, or a pair of tokens, twice."""
    avoid_unsupported: bool = True
    """Avoid numbers, names and tags that the body lacks. Any that is said is listed under `unsupported`."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.top > self.beam:
            raise ValueError(f"`top` is {self.top}, but `beam` is only {self.beam}. Raise `beam`.")
        if self.max_tokens is not None and self.min_tokens > self.max_tokens:
            raise ValueError("`min_tokens` is above `max_tokens`. Lower it.")
        return self
