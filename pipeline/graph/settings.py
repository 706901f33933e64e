"""A `graphs:` entry of params.yaml."""

from typing import Any, Literal

from pydantic import Field, model_validator

from pipeline.base.settings import Settings

_PAPER = {"transductive": True, "min_count": 5, "stop_words": "builtin", "max_words": None}
_NAMED_LISTS = ("auto", "builtin", "none")


class GraphSettings(Settings):
    """Which words and edges a graph has."""

    preset: Literal["paper"] | None = None
    """`paper` is transductive, without stop words or words seen under 5 times. Keys beside it win."""
    transductive: bool = False
    """Put validation and test text in the graph, as the paper does. Scores are then labelled so."""
    window: int = Field(20, ge=2, le=1000)
    """The sliding window, in kept words. A shorter document is one window."""
    min_count: int | None = Field(None, ge=1)
    """Rarer words are left out. By default the highest count from 2 to 5 that keeps 95% of the tokens."""
    max_words: int | None = Field(100_000, ge=1)
    """Only this many of the commonest words are kept; null for no limit."""
    stop_words: str | list[str] = "auto"
    """`builtin`, `none`, a list, or a file with a word a line. `auto` is `builtin` for long documents only."""
    min_pmi: float = Field(0.0, ge=0)
    """Two words are joined only if their PMI is above this."""
    min_windows: int = Field(1, ge=1)
    """Two words are joined only if they share this many windows."""
    neighbours: int | None = Field(None, ge=1)
    """Two words are joined only if one is among this many strongest of the other; null for no limit."""
    memory_mb: float = Field(1024, gt=0)
    """The memory for word–word edges while they are built. A graph that needs more is refused."""

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("preset") == "paper":
            return {**_PAPER, **given}
        return given

    def side_files(self) -> list[str]:
        """The files that these settings name, which the graph depends on."""
        named = self.stop_words
        return [named] if isinstance(named, str) and named not in _NAMED_LISTS else []
