"""Charts as the coordinates of inline SVG, whose text needs no font of its own."""

import math
from dataclasses import dataclass, field
from typing import Literal

from pipeline.report.phrases import Phrase

WIDTH, HEIGHT = 300, 190
BLUE, ORANGE, GREEN, GREY = "#2563a8", "#c46a12", "#1a9a4b", "#66707c"
_MOST_TICKS = 6
_LETTER_WIDTH, _LINE_HEIGHT = 6.5, 13

Point = tuple[float, float]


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
    intervals: list[tuple[float, float, float]] = field(default_factory=list)
    """Upright bars: x, and the lower and upper y."""
    labels: list[tuple[Point, str]] = field(default_factory=list)

    def left(self, x: float) -> float:
        return round(WIDTH * self.x.share(x), 1)

    def top(self, y: float) -> float:
        return round(HEIGHT * (1 - self.y.share(y)), 1)

    def placed_labels(self) -> list[tuple[float, float, str, str]]:
        """Each label's left, top and anchor. It stands beside its point, and below any that it would cover."""
        placed = []
        taken: list[tuple[float, float, float]] = []
        for (x, y), label in sorted(self.labels, key=lambda each: -each[0][1]):
            width = _LETTER_WIDTH * len(label)
            fits_right = self.left(x) + 8 + width <= WIDTH + 10 or self.left(x) < WIDTH / 2
            start = self.left(x) + 8 if fits_right else self.left(x) - 8 - width
            top = self.top(y) + 4
            for other_top, other_start, other_end in sorted(taken):
                if abs(top - other_top) < _LINE_HEIGHT and start < other_end and other_start < start + width:
                    top = other_top + _LINE_HEIGHT
            taken.append((top, start, start + width))
            placed.append((start, top, "start", label) if fits_right else (start + width, top, "end", label))
        return placed


def value_axis(title: Phrase, values: list[float], pattern: str = ".2f") -> Axis:
    """Round ticks that enclose values of 0 or more."""
    span = max(max(values) - min(values), 0.05)
    unit = 10.0 ** math.floor(math.log10(span / 5) + 1e-9)
    step = next(unit * times for times in (1, 2, 5, 10) if span <= 5 * unit * times + 1e-9)
    high = max(math.ceil(max(values) / step - 1e-9), 1)
    low = min(int(min(values) / step), high - 1)
    return Axis(
        title, low * step, high * step, {i * step: format(i * step, pattern) for i in range(low, high + 1)}
    )


def logarithmic_axis(title: Phrase, values: list[float]) -> Axis:
    """From one power of ten to another."""
    low = math.floor(math.log10(min(values)))
    high = max(math.ceil(math.log10(max(values))), low + 1)
    powers = range(low, high + 1, 1 if high - low < 5 else 2)  # or long numbers would touch
    ticks: dict[float, str] = {10.0**power: f"{10.0**power:,.10g}" for power in powers}
    return Axis(title, 10.0**low, 10.0**high, ticks, logarithmic=True)


def counting_axis(title: Phrase, numbers: list[int], pattern: str = "{}") -> Axis:
    """For rising whole numbers, such as epochs. The last has a tick."""
    first, last = numbers[0], numbers[-1]
    step = math.ceil((last - first + 1) / _MOST_TICKS)
    margin = max(0.04 * (last - first), 0.3)
    return Axis(
        title, first - margin, last + margin, {n: pattern.format(n) for n in range(last, first - 1, -step)}
    )
