"""The record of a search, in an Optuna study on disk: what has been tried, and what to try next."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import optuna
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage
from optuna.trial import FrozenTrial, TrialState

from pipeline.base.files import check_format
from pipeline.tuning.space import Space
from pipeline.tuning.trial import TrialOutcome

FORMAT = 1
_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED}
_DRAWS_FOR_A_NEW_POINT = 50


class Study:
    def __init__(self, path: Path, space: Space, seed: int) -> None:
        """The caller makes sure that no other process has `path` open."""
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        path.with_name(path.name + ".lock").unlink(missing_ok=True)  # Optuna's own, left by a killed search
        self.space, storage = (
            space,
            JournalStorage(JournalFileBackend(str(path), JournalFileOpenLock(str(path)))),
        )
        self.study = optuna.create_study(
            storage=storage, study_name="munseo", direction="maximize", load_if_exists=True
        )
        if "format" not in self.study.user_attrs:
            self.study.set_user_attr("format", FORMAT)
        check_format(self.study.user_attrs["format"], FORMAT, str(path))
        for trial in self.study.get_trials(states=[TrialState.RUNNING]):
            self.study.tell(trial.number, state=TrialState.FAIL)
        # The seed moves on with the trials, or a resumed search would draw its first ones again.
        self.study.sampler = optuna.samplers.TPESampler(
            seed=seed + len(self.study.trials), n_startup_trials=6
        )
        self._asked = [values_of(trial) for trial in self.finished()]

    def finished(self) -> list[FrozenTrial]:
        """Trials that were killed, or stopped by the time budget, don't count."""
        return [trial for trial in self.study.trials if trial.user_attrs.get("state", "stopped") != "stopped"]

    def complete(self) -> list[FrozenTrial]:
        """The best first. Of equals, the earlier."""
        return sorted(self.study.get_trials(states=[TrialState.COMPLETE]), key=lambda t: -(t.value or 0))

    def ask(self, listed: Iterable[dict[str, Any]], draw: bool) -> optuna.Trial | None:
        """The first of `listed` that is untried; then one that was cut short; then, with `draw`, a new one."""
        for values in listed:
            if values not in self._asked:
                return self._start(self.study.ask(), values)
        if not draw:
            return None
        for earlier in self.study.trials:
            if earlier.params and "values" in earlier.user_attrs and values_of(earlier) not in self._asked:
                self.study.enqueue_trial(earlier.params)
                break
        for _ in range(_DRAWS_FOR_A_NEW_POINT):
            trial = self.study.ask(self.space.distributions())
            if (values := self.space.values(trial.params)) not in self._asked:
                return self._start(trial, values)
            self.study.tell(trial, state=TrialState.FAIL)
        return None

    def _start(self, trial: optuna.Trial, values: dict[str, Any]) -> optuna.Trial:
        trial.set_user_attr("values", values)
        self._asked.append(values)
        return trial

    def tell(self, trial: optuna.Trial, outcome: TrialOutcome) -> None:
        for step, row in enumerate(outcome.curve, 1):
            trial.report(row["validation_score"], step)
        trial.set_user_attr("state", outcome.state)
        trial.set_user_attr("seconds", outcome.seconds)
        self.study.tell(trial, outcome.score, _STATES.get(outcome.state, TrialState.FAIL))


def values_of(trial: FrozenTrial | optuna.Trial) -> dict[str, Any]:
    return trial.user_attrs["values"]
