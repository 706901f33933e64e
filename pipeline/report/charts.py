"""The line charts that the report draws itself, as the coordinates of inline SVG."""

from dataclasses import dataclass
from typing import Any

import numpy as np

WIDTH, HEIGHT = 420, 220
_FEWEST_DRAWN = 10  # the precision of fewer answers is noise


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: dict[float, str]

    def share(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        return (value - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    lines: dict[str, list[tuple[float, float]]]
    """Each line's points, by its name in the legend."""
    dots: list[tuple[float, float]]
    level: float | None = None
    """The height of a dashed line."""

    def left(self, x: float) -> float:
        return round(WIDTH * self.x.share(x), 1)

    def top(self, y: float) -> float:
        return round(HEIGHT * (1 - self.y.share(y)), 1)


def _score_axis(title: str, values: list[float], pattern: str) -> Axis:
    """Round ticks that enclose scores between 0 and 1."""
    step = next(step for step in (0.01, 0.02, 0.05, 0.1, 0.2) if max(values) - min(values) <= 5 * step)
    high = max(int(np.ceil(max(values) / step - 1e-9)), 1)
    low = min(int(min(values) / step), high - 1)
    ticks = {i * step: format(i * step, pattern) for i in range(low, high + 1)}
    return Axis(title, low * step, high * step, ticks)


def precision_chart(result: dict[str, Any]) -> Chart:
    """Precision against coverage on held-out rows and on test, with a dot at the chosen threshold."""
    lines, found = {}, result["automation"]
    for name, key in (("held out", "precision_curve"), ("test", "test_precision_curve")):
        curve = result[key]
        points = zip(curve["accepted"], curve["right"], strict=True)
        lines[name] = [(n / curve["rows"], right / n) for n, right in points if n >= _FEWEST_DRAWN]
    dots = []
    if found["coverage"]:
        curve = result["precision_curve"]
        point = curve["thresholds"].index(found["threshold"])
        dots.append((found["coverage"], curve["right"][point] / curve["accepted"][point]))
    heights = [found["precision"], 1.0, *(y for points in lines.values() for _, y in points)]
    coverage = Axis("answers that need no review", 0, 1, {i / 5: f"{i / 5:.0%}" for i in range(6)})
    precision = _score_axis("of those, right", heights, ".0%")
    return Chart("Precision and coverage", coverage, precision, lines, dots, found["precision"])


def learning_chart(learning_curve: list[tuple[int, float]]) -> Chart:
    """The out-of-fold score by the number of labelled rows."""
    points = [(float(rows), score) for rows, score in learning_curve]
    rows = Axis("labelled rows trained on", 0, 1.1 * points[-1][0], {x: f"{x:,.0f}" for x, _ in points})
    score = _score_axis("score", [y for _, y in points], ".2f")
    return Chart("Would more labels help?", rows, score, {"out of fold": points}, points)
