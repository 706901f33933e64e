"""Answer batches of texts on all the cores of this machine, in order."""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from pathlib import Path
from threading import Thread

from pipeline.base.console import log
from pipeline.base.errors import TransientError
from pipeline.base.files import digest
from pipeline.runtime.model import TrainedModel
from pipeline.serving.answers import Answers, Detail, answer_texts

BATCHES_PER_WORKER = 2
"""That many are under way at a time, so that no worker waits and memory stays flat."""


def answer_in_processes(
    model: TrainedModel, detail: Detail, batches: Iterator[Sequence[str]], workers: int
) -> Iterator[Answers]:
    """Yield `answer_texts` of each batch. Each worker process loads the model from its folder."""
    identity = (model.folder, model.precision, model.min_confidence, digest(model.manifest.checksums))
    running: deque[Future[Answers]] = deque()
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker)
    try:
        for texts in batches:
            running.append(pool.submit(_answer, identity, detail, texts))
            if len(running) > BATCHES_PER_WORKER * workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    except BrokenProcessPool:
        raise TransientError(
            "A process that was predicting has died.",
            "If memory is short, set OMP_NUM_THREADS=1 to use only one.",
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command handles Ctrl-C, and stops its workers
    Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _answer(
    identity: tuple[Path, float | None, float | None, str], detail: Detail, texts: Sequence[str]
) -> Answers:
    return answer_texts(_load(*identity), detail, texts)


@cache
def _load(
    folder: Path, precision: float | None, min_confidence: float | None, checksums: str
) -> TrainedModel:
    log.disabled = True  # the command has given the model's warnings
    model = TrainedModel.load(folder, "cpu", precision, min_confidence)
    if digest(model.manifest.checksums) != checksums:
        raise TransientError(f"The model in {folder} was replaced while it was predicting.", "Run again.")
    return model
