"""Search the settings of a `models` entry, with a nested MLflow run for each trial. DVC doesn't run this."""

import json
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from filelock import FileLock, Timeout

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.base.files import digest, read_json
from pipeline.cluster.connect import connected
from pipeline.cluster.settings import cluster_of
from pipeline.graph.graph import Graph
from pipeline.models import model_class
from pipeline.stages.inputs import Inputs
from pipeline.text.processor import NO_TOKENIZER, TextProcessor
from pipeline.text.tokenizers.table import make_tokenizer
from pipeline.tracking.runs import Run, tracked
from pipeline.tuning.runners import Here, OnCluster
from pipeline.tuning.space import Space
from pipeline.tuning.study import Study, values_of
from pipeline.tuning.trial import Problem, TrialOutcome
from pipeline.workspace.entries import ModelWiring
from pipeline.workspace.fingerprint import content_hash
from pipeline.workspace.layout import Workspace


@dataclass(frozen=True)
class Budget:
    trials: int | None = None
    """In all, with those of earlier runs."""
    seconds: float = math.inf
    """For this run."""


class Tuning:
    def __init__(self, workspace: Workspace, name: str, varied: list[str], grid: bool) -> None:
        self.workspace, self.name, self.grid = workspace, name, grid
        self.wiring, rest = ModelWiring.divide(workspace.entry("models", name), f"models.{name}")
        self.kind = model_class(self.wiring.model)
        self.settings = self.kind.settings_class.parse(rest, f"models.{name}")
        self.space = Space(self.kind.settings_class, varied, grid)
        self.own = {key: value for key, value in rest.items() if key in self.space.keys}
        """The entry's present values of the searched keys, which are the first trial."""
        self.fixed = {key: value for key, value in rest.items() if key not in self.own}

    def run(self, budget: Budget, fresh: bool) -> Study:
        """The stages before the model's must be up to date."""
        workspace, dataset = self.workspace, self.wiring.dataset
        features = workspace.features_of(self.name)
        text = TextProcessor.load(workspace.tokenized(dataset))
        inputs = Inputs(workspace, dataset, self.kind.target, text.tokenizer_name != NO_TOKENIZER, features)
        train, validation = inputs.part("train"), inputs.part("validation")
        if not inputs.tokenized:  # a trial's settings may still ask for tokens, which are then made
            tokenizer = make_tokenizer(
                workspace.entry("datasets", dataset).get("tokenizer"), text.language, dataset
            )[1]
            tokenize = tokenizer.located(workspace.locate).tokenize
            train, validation = (
                replace(train, token_source=tokenize),
                replace(validation, token_source=tokenize),
            )
        if features and (features / "graph.json").exists() and Graph.load(features).settings.transductive:
            log.warning(
                "This graph is transductive: the test documents' text is in it, though not their labels."
            )
        context = inputs.context(train, validation)
        problem = Problem(self.wiring.model, self.fixed, train, validation, context)
        # Scores from other data, code or settings can't be compared, so each has a study of its own.
        hashes = [content_hash(path) for path in (workspace.documents(dataset), features) if path]
        code = read_json(workspace.checked("train", self.name))
        del code["settings"], code["entry"]  # the searched keys change with --write, and the search goes on
        key = digest([hashes, code, self.wiring.model, self.fixed, self.space.keys, self.grid])
        with self._study(key, fresh) as study, connected(cluster_of(workspace.params)) as pool:
            wants_gpu = getattr(self.settings, "device", "cpu") != "cpu"
            runner = OnCluster(problem, pool, wants_gpu) if pool else Here(problem)
            earlier = study.study.user_attrs.get("run")
            with tracked(workspace, f"{self.name} tuning", dataset, resume=earlier) as parent:
                study.study.set_user_attr("run", parent.id)
                parent.tags({"kind": "tuning", "model": self.wiring.model, "entry": self.name})
                parent.params({**self.fixed, **{f"space.{k}": v for k, v in self.space.keys.items()}})
                self._search(study, runner, budget, parent)
        return study

    @contextmanager
    def _study(self, key: str, fresh: bool) -> Iterator[Study]:
        (folder := self.workspace.state / "tuning" / self.name).mkdir(parents=True, exist_ok=True)
        try:
            turn = FileLock(folder / f"{key}.turn").acquire(blocking=False)
        except Timeout:
            raise MunseoError(f"This search of {self.name} is running already.", "Wait for it.") from None
        with turn:
            if fresh:
                (folder / f"{key}.journal").unlink(missing_ok=True)
            yield Study(folder / f"{key}.journal", self.space, self.settings.seed)

    def _search(self, study: Study, runner: Here, budget: Budget, parent: Run) -> None:
        deadline, listed = (
            time.monotonic() + budget.seconds,
            [self.own, *(self.space.grid() if self.grid else [])],
        )
        if done := len(study.finished()):
            log.info("Resuming after %d trials.", done)
        while True:
            while len(runner.running) < runner.places and done + len(runner.running) < (
                budget.trials or math.inf
            ):
                # There must be one score at least, whatever the time.
                left = deadline - time.monotonic() if done or runner.running else math.inf
                if left <= 0 or not (trial := study.ask(listed, draw=not self.grid)):
                    break
                log.info("Trial %d tries %s", trial.number, describe(values_of(trial)))
                runner.start(trial, values_of(trial), [] if self.grid else study.complete(), left)
            if not runner.running:
                return
            trial, outcome = runner.wait()
            study.tell(trial, outcome)
            done = len(study.finished())
            self._log(parent, trial.number, values_of(trial), outcome)
            if best := study.complete():
                parent.metrics({"best_validation_score": best[0].value or 0.0}, done)
                parent.tags({"best": describe(values_of(best[0]))})

    def _log(self, parent: Run, number: int, values: dict[str, Any], outcome: TrialOutcome) -> None:
        score = "" if outcome.score is None else f", {outcome.score:.4f}"
        log.info("Trial %d: %s%s. %s", number, outcome.state, score, outcome.error)
        with tracked(self.workspace, f"{self.name} trial {number}", self.wiring.dataset) as run:
            run.tags({"mlflow.parentRunId": parent.id, "kind": "trial", "entry": self.name})
            run.tags({"state": outcome.state, **({"error": outcome.error} if outcome.error else {})})
            run.params({**self.fixed, **values})
            for row in outcome.curve:
                run.epoch(row)
            final = {} if outcome.score is None else {"final_validation_score": outcome.score}
            run.metrics({"train_seconds": outcome.seconds, **final})


def describe(values: dict[str, Any]) -> str:
    """As they would stand in params.yaml."""
    return ", ".join(f"{key}: {json.dumps(value)}" for key, value in values.items()) or "the defaults"
