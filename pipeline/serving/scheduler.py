"""Shares one model fairly among requests.

The model works in short passes. Each pass takes an equal share of text from every waiting request, so small
requests are answered together, and a large one delays the others by a pass, not by its whole length.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterator, Sized
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from pipeline.serving.protocol import Refusal

Text = TypeVar("Text", bound=Sized)
Answer = TypeVar("Answer")

_PASS_SECONDS = 0.1
_MAX_TEXTS = 512  # in a pass
_TEXT_COST = 30  # the work for an empty text, in characters
_FIRST_BUDGET = 1000.0


@dataclass(eq=False)
class _Job(Generic[Text, Answer]):
    texts: list[Text]
    future: asyncio.Future[list[Answer]]
    answers: list[Answer] = field(default_factory=list)
    alone: bool = False
    """Set after a shared pass has failed, so that the fault reaches only the request that caused it."""

    def next_texts(self, budget: float, limit: int) -> list[Text]:
        """At least one of the texts that have no answer yet, and as many as fit in `budget` characters."""
        start = end = len(self.answers)
        while end < min(len(self.texts), start + limit):
            budget -= len(self.texts[end]) + _TEXT_COST
            if budget < 0 and end > start:
                break
            end += 1
        return self.texts[start:end]


class Scheduler(Generic[Text, Answer]):
    def __init__(self, predict: Callable[[list[Text]], list[Answer]], thread: Executor) -> None:
        self._predict = predict
        self._thread = thread
        self._jobs: deque[_Job[Text, Answer]] = deque()
        self._worker: asyncio.Task[None] | None = None
        self._budget = _FIRST_BUDGET  # the characters that the model gets through in a pass

    def submit(self, texts: list[Text]) -> asyncio.Future[list[Answer]]:
        """An answer for each text. Cancelling the future drops the work that is left."""
        job: _Job[Text, Answer] = _Job(texts, asyncio.get_running_loop().create_future())
        self._jobs.append(job)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return job.future

    async def _work(self) -> None:
        while shares := self._take():
            texts = [text for share in shares.values() for text in share]
            began = time.monotonic()
            try:
                answers = await asyncio.get_running_loop().run_in_executor(self._thread, self._predict, texts)
            except Exception as error:
                for job in shares:
                    job.alone = True
                    if len(shares) == 1 and not job.future.done():
                        job.future.set_exception(error)
            else:
                speed = _cost(texts) / max(time.monotonic() - began, 1e-6)
                self._budget = min(speed * _PASS_SECONDS, 2 * self._budget)
                _hand_out(answers, shares)
            self._jobs.extend(shares)

    def _take(self) -> dict[_Job[Text, Answer], list[Text]]:
        """The texts of the next pass, by job. These jobs leave the queue, and come back at its end."""
        self._jobs = deque(job for job in self._jobs if not job.future.done())
        waiting = len(self._jobs)
        shares: dict[_Job[Text, Answer], list[Text]] = {}
        budget, room = self._budget, _MAX_TEXTS
        while self._jobs and room > 0:
            job = self._jobs[0]
            texts = job.next_texts(self._budget / waiting, max(_MAX_TEXTS // waiting, 1))
            budget -= _cost(texts)
            room -= len(texts)
            if shares and (budget < 0 or job.alone):
                break
            shares[self._jobs.popleft()] = texts
            if job.alone:
                break
        return shares


def _cost(texts: list[Text]) -> int:
    return sum(map(len, texts)) + _TEXT_COST * len(texts)


def _hand_out(answers: list[Answer], shares: dict[_Job[Text, Answer], list[Text]]) -> None:
    start = 0
    for job, texts in shares.items():
        job.answers += answers[start : start + len(texts)]
        start += len(texts)
        if len(job.answers) == len(job.texts) and not job.future.done():
            job.future.set_result(job.answers)


@dataclass
class Capacity:
    """A bound on what waits. A request may take half of what is free, so large ones can't shut out small ones."""

    size: float
    used: float = 0

    @contextmanager
    def taken(self, amount: float) -> Iterator[None]:
        if self.used and amount > (self.size - self.used) / 2:
            raise Refusal("The server is full. Try again shortly, or send fewer texts at once.", 503)
        self.used += amount
        try:
            yield
        finally:
            self.used -= amount
