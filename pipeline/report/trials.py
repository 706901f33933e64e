"""The settings that a model searched, from the rows of its curve."""

from typing import NamedTuple

_NOT_SETTINGS = ("epoch", "validation_score")
_SWITCHES = ("naive_bayes",)  # MLflow's metrics are numbers, so these come as 0 and 1


class Trial(NamedTuple):
    settings: dict[str, str]
    score: float
    chosen: bool


def varied_settings(curve: list[dict[str, float]]) -> list[dict[str, str]]:
    """For each row, the settings in which the rows differ, written as in params.yaml."""
    names = [name for name in curve[0] if name not in _NOT_SETTINGS]
    varied = [name for name in names if len({row.get(name) for row in curve} - {None}) > 1]
    return [{name: _shown(name, row[name]) for name in varied if name in row} for row in curve]


def _shown(name: str, value: float) -> str:
    return str(bool(value)).lower() if name in _SWITCHES else f"{value:g}"


def settings_tried(curve: list[dict[str, float]]) -> list[Trial]:
    """The trials, best first. A model reports the one that it chose last. Empty if it searched nothing."""
    if len(curve) < 2 or "train_loss" in curve[0]:
        return []
    trials = [
        Trial(settings, row["validation_score"], chosen=row is curve[-1])
        for row, settings in zip(curve, varied_settings(curve), strict=True)
        if settings
    ]
    return sorted(trials, key=lambda trial: (-trial.score, not trial.chosen))
