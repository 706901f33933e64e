"""Charts as the coordinates of inline SVG, whose text needs no font of its own."""

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pipeline.report.phrases import Phrase

WIDTH, HEIGHT = 300, 190
BLUE, ORANGE, GREEN, GREY = "#2563a8", "#c46a12", "#1a9a4b", "#66707c"
_MAX_TICKS = 6
_CHARACTER_WIDTH = 6.5
_LINE_HEIGHT = 13
_LABEL_GAP = 8

Point = tuple[float, float]
"""x and y."""


class Interval(NamedTuple):
    """An upright bar."""

    x: float
    low: float
    high: float


class PlacedLabel(NamedTuple):
    """A text's place in the SVG."""

    x: float
    y: float
    anchor: Literal["start", "end"]
    text: str


class _Box(NamedTuple):
    """The room that a label takes."""

    top: float
    left: float
    right: float


@dataclass(frozen=True)
class Axis:
    title: Phrase
    low: float
    high: float
    ticks: dict[float, str]
    logarithmic: bool = False

    def share(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        if self.logarithmic:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Series:
    points: list[Point]
    name: Phrase | None = None
    """In the legend."""
    colour: str = BLUE
    line: bool = True
    dots: Literal["filled", "hollow"] | None = "filled"


@dataclass(frozen=True)
class Chart:
    title: Phrase
    x: Axis
    y: Axis
    series: list[Series]
    note: Phrase | None = None
    """How to read it."""
    level: float | None = None
    """The height of a dashed line."""
    intervals: list[Interval] = field(default_factory=list)
    labels: list[tuple[Point, str]] = field(default_factory=list)

    def left(self, x: float) -> float:
        """The SVG's x for a value."""
        return round(WIDTH * self.x.share(x), 1)

    def top(self, y: float) -> float:
        """The SVG's y for a value."""
        return round(HEIGHT * (1 - self.y.share(y)), 1)

    def placed_labels(self) -> list[PlacedLabel]:
        """Put each label beside its point, and below any label that it would cover."""
        placed = []
        taken: list[_Box] = []
        for (x, y), text in sorted(self.labels, key=lambda label: -label[0][1]):
            width = _CHARACTER_WIDTH * len(text)
            point = self.left(x)
            to_the_right = point + width <= WIDTH or point < WIDTH / 2
            left = point + _LABEL_GAP if to_the_right else point - _LABEL_GAP - width
            right = left + width
            top = self.top(y) + 4
            for other in sorted(taken):
                if abs(top - other.top) < _LINE_HEIGHT and left < other.right and other.left < right:
                    top = other.top + _LINE_HEIGHT
            taken.append(_Box(top, left, right))
            placed.append(
                PlacedLabel(left, top, "start", text)
                if to_the_right
                else PlacedLabel(right, top, "end", text)
            )
        return placed


def value_axis(title: Phrase, values: list[float], pattern: str = ".2f") -> Axis:
    """Make an axis whose round ticks enclose values of 0 or more. `pattern` formats the ticks."""
    span = max(max(values) - min(values), 0.05)
    power_of_ten = 10.0 ** math.floor(math.log10(span / 5) + 1e-9)
    round_steps = [power_of_ten * factor for factor in (1, 2, 5, 10)]
    step = next(step for step in round_steps if span <= 5 * step + 1e-9)
    last = max(math.ceil(max(values) / step - 1e-9), 1)
    first = min(int(min(values) / step), last - 1)
    ticks = {i * step: format(i * step, pattern) for i in range(first, last + 1)}
    return Axis(title, first * step, last * step, ticks)


def logarithmic_axis(title: Phrase, values: list[float]) -> Axis:
    """Make an axis that runs from one power of ten to another."""
    low = math.floor(math.log10(min(values)))
    high = max(math.ceil(math.log10(max(values))), low + 1)
    powers = range(low, high + 1, 1 if high - low < 5 else 2)  # or long numbers would touch
    ticks: dict[float, str] = {10.0**power: f"{10.0**power:,.10g}" for power in powers}
    return Axis(title, 10.0**low, 10.0**high, ticks, logarithmic=True)


def counting_axis(title: Phrase, numbers: list[int], pattern: str = "{}") -> Axis:
    """Make an axis for rising whole numbers, such as epochs. The last number has a tick."""
    first, last = numbers[0], numbers[-1]
    step = math.ceil((last - first + 1) / _MAX_TICKS)
    margin = max(0.04 * (last - first), 0.3)
    ticks: dict[float, str] = {number: pattern.format(number) for number in range(last, first - 1, -step)}
    return Axis(title, first - margin, last + margin, ticks)
