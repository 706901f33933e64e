"""How a model's settings class says what is worth searching. A list stands for a choice among its items."""

from typing import NamedTuple


class Span(NamedTuple):
    """Any number from `low` to `high`; a whole one if both are. A wide span is searched on a log scale."""

    low: float
    high: float
