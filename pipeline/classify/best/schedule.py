"""`best`'s time budget: which candidates fit it, and how long is left."""

import math
from time import monotonic

from pipeline.classify.best.plan import Candidate
from pipeline.training.folds import COARSE_FOLDS


class Schedule:
    """Follows the candidates as they are trained in turn."""

    def __init__(self, candidates: list[Candidate], minutes: float) -> None:
        self.candidates = candidates
        self.deadline = monotonic() + 60 * minutes
        self._unplanned = 60 * minutes  # the seconds that no started candidate is expected to take
        self._current: Candidate | None = None
        self._began = 0.0
        self._fold = 0  # 0 is the copy that is kept
        self._epochs = 0  # that this copy has finished

    @property
    def is_over(self) -> bool:
        return monotonic() > self.deadline

    def seconds_short(self, candidate: Candidate) -> float:
        """How much more budget the candidate needs. The first one is always started."""
        if self._current is None:
            return 0
        left = min(self._unplanned, self.deadline - monotonic())
        return max(candidate.seconds * candidate.headroom - left, 0)

    def start(self, candidate: Candidate) -> None:
        self._unplanned -= candidate.seconds * candidate.headroom
        self._current, self._began = candidate, monotonic()
        self._fold, self._epochs = 0, 0

    def start_fold(self) -> None:
        self._fold, self._epochs = self._fold + 1, 0

    def finish_epoch(self) -> None:
        self._epochs += 1

    def seconds_left(self) -> float:
        """For the current candidate, at its pace so far, and for the later ones that will fit."""
        current = self._current
        assert current
        copies = COARSE_FOLDS + 1 if current.copies else 1
        done = (self._fold + self._epochs / current.epochs) / copies
        spent = monotonic() - self._began
        left = spent * (1 - done) / done if done else max(current.seconds - spent, 0)

        unplanned = self._unplanned
        for later in self.candidates[self.candidates.index(current) + 1 :]:
            if not later.unsuitable and later.seconds * later.headroom <= unplanned:
                unplanned -= later.seconds * later.headroom
                left += later.seconds
        return min(left, max(self.deadline - monotonic(), 0))

    def status(self) -> str:
        """Such as `fine-tuned, fold 2 of 5; about 7 min left in all`."""
        assert self._current
        fold = f", fold {self._fold} of {COARSE_FOLDS}" if self._fold else ""
        minutes = max(math.ceil(self.seconds_left() / 60), 1)
        return f"{self._current.name}{fold}; about {minutes} min left in all"
