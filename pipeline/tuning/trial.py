"""One trial: train with some settings, and give up early if earlier trials were doing better."""

import time
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import optuna
from optuna.trial import FrozenTrial

from pipeline.base.errors import MunseoError
from pipeline.models import model_class
from pipeline.text.documents import Documents
from pipeline.training.model import FitContext


@dataclass(frozen=True)
class Problem:
    """All that a trial is given. The test documents are not among it."""

    model: str
    fixed: dict[str, Any]
    """The entry's settings, without the keys that are searched."""
    train: Documents
    validation: Documents
    context: FitContext


@dataclass
class TrialOutcome:
    state: Literal["complete", "pruned", "failed", "stopped"] = "complete"
    """`stopped` is by the time budget. Such a trial is tried again when the search resumes."""
    score: float | None = None
    curve: list[dict[str, float]] = field(default_factory=list)
    seconds: float = 0.0
    error: str = ""


class _Ended(Exception):
    pass


def run_trial(
    problem: Problem, values: dict[str, Any], rivals: list[FrozenTrial], seconds: float
) -> TrialOutcome:
    """`rivals` are finished trials to prune against. They are copied here, so a trial can run on any machine."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    judge = optuna.create_study(
        direction="maximize", pruner=optuna.pruners.MedianPruner(n_startup_trials=3, n_warmup_steps=2)
    )
    judge.add_trials(rivals)
    trial, outcome, began = judge.ask(), TrialOutcome(), time.monotonic()

    def report(row: dict[str, float]) -> None:
        outcome.curve.append(row)
        if "train_loss" not in row:  # a candidate of the linear model, and no epoch
            return
        trial.report(row["validation_score"], len(outcome.curve))
        if trial.should_prune() or time.monotonic() - began > seconds:
            outcome.state = "pruned" if trial.should_prune() else "stopped"
            raise _Ended

    kind = model_class(problem.model)
    try:
        model = kind(kind.settings_class.parse({**problem.fixed, **values}, "The trial's settings"))
        model.fit(problem.train, problem.validation, replace(problem.context, report=report))
        outcome.score = model.validation_score(problem.validation)
    except _Ended:
        pass
    except MunseoError as error:
        outcome.state, outcome.error = "failed", str(error)
    outcome.seconds = time.monotonic() - began
    return outcome
