"""The settings that a model searched, from the rows of its curve."""

from typing import NamedTuple

_NOT_SETTINGS = ("epoch", "validation_score")
_SWITCHES = ("naive_bayes", "morphemes")  # MLflow's metrics are numbers, so these come as 0 and 1


class Trial(NamedTuple):
    settings: dict[str, str]
    score: float
    chosen: bool


def settings_of(row: dict[str, float]) -> dict[str, str]:
    """The settings in one row, each as params.yaml would have it."""
    return {
        name: str(bool(value)).lower() if name in _SWITCHES else f"{value:g}"
        for name, value in row.items()
        if name not in _NOT_SETTINGS
    }


def settings_tried(curve: list[dict[str, float]]) -> list[Trial]:
    """The trials, best first. A model reports the one that it chose last. Empty if it searched nothing."""
    if len(curve) < 2 or "train_loss" in curve[0] or not settings_of(curve[0]):
        return []
    trials = [Trial(settings_of(row), row["validation_score"], row is curve[-1]) for row in reversed(curve)]
    return sorted(trials, key=lambda trial: -trial.score)
