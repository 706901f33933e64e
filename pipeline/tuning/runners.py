"""Where trials run: one at a time in this process, or side by side on the cluster."""

from dataclasses import replace
from typing import Any

from pipeline.cluster.parcel import Parcel
from pipeline.cluster.pool import Pool
from pipeline.tuning.trial import Problem, TrialOutcome, run_trial


class Here:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.places = problem, 1
        self.running: dict[Any, Any] = {}

    def start(self, trial: Any, *arguments: Any) -> None:
        """`arguments` are `run_trial`'s, after the problem."""
        self.running[trial] = arguments

    def wait(self) -> tuple[Any, TrialOutcome]:
        """The next trial to end."""
        trial, arguments = self.running.popitem()
        return trial, run_trial(self.problem, *arguments)


def _far_trial(problem: Problem, features: Parcel | None, *arguments: Any) -> TrialOutcome:
    context = replace(problem.context, features=features.unpack() if features else None)
    return run_trial(replace(problem, context=context), *arguments)


class OnCluster(Here):
    def __init__(self, problem: Problem, pool: Pool, gpu: bool) -> None:
        import ray

        super().__init__(problem)
        self.pool, self.gpu = pool, gpu and pool.gpus > 0
        self.places = min(pool.workers, pool.gpus) if self.gpu else pool.workers
        features = problem.context.features
        self.sent = ray.put(problem), Parcel(features) if features else None

    def start(self, trial: Any, *arguments: Any) -> None:
        self.running[self.pool.submit(_far_trial, *self.sent, *arguments, gpu=self.gpu)] = trial

    def wait(self) -> tuple[Any, TrialOutcome]:
        handle = self.pool.first_done(self.running)
        return self.running.pop(handle), self.pool.result(handle)
