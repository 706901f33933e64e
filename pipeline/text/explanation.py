"""Which words and sentences drove a label."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Explanation:
    text: str
    label: str
    score: float
    method: Literal["attention", "occlusion"]
    sentences: list[list[str]]
    word_weights: list[list[float]]
    """Attention within the sentence; or how far the label's log-odds fall without the word (may be negative)."""
    sentence_weights: list[float]
    """They sum to 1, or are all 0."""
