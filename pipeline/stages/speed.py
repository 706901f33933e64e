"""How many texts a second a trained model answers, with cleaning and tokenizing but without start-up.

Starting a tokenizer can take seconds, so its part is timed once for a data set, by the stage that has it running.
"""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import cycle, islice
from typing import TYPE_CHECKING

from pipeline.base.files import digest, read_json, write_json
from pipeline.text.documents import Documents
from pipeline.text.processor import TextProcessor
from pipeline.workspace.layout import Workspace

if TYPE_CHECKING:
    from pipeline.runtime.model import TrainedModel

_FIRST_BATCH, _LARGEST_BATCH, _ROUNDS = 8, 512, 3
_ROUND_SECONDS, _MAX_SECONDS = 0.05, 0.5
_WARM_UP = ["시작 start"]


def texts_per_second(trained: "TrainedModel", test: Documents, workspace: Workspace, dataset: str) -> float:
    """From raw text to answers."""
    rows = _shuffled(len(test))
    if not trained.model.reads_tokens:
        trained.predict(_WARM_UP)
        return 1 / _seconds_each(cycle(rows), lambda batch: partial(trained.predict, test.take(batch).texts))
    answering = _seconds_each(cycle(rows), lambda batch: partial(trained.answer, test.take(batch)))
    letters = sum(map(len, test.texts)) / len(test)
    return 1 / (answering + letters * tokenizing_seconds(workspace, dataset, test.texts))


def tokenizing_seconds(
    workspace: Workspace, dataset: str, texts: Sequence[str], again: bool = False
) -> float:
    """The time to clean and tokenize one letter: as last measured, if it was and not `again`, else on `texts`."""
    folder = workspace.tokenized(dataset)
    path = workspace.state / "tokens" / f"speed-{digest([dataset, read_json(folder / 'text.json')])}.json"
    if again or not path.exists():
        # A tokenizer remembers words, so this is a new one, and gets no text twice.
        process = TextProcessor.load(folder)
        process(_WARM_UP).tokens  # noqa: B018
        seconds = _seconds_each(
            iter(_shuffled(len(texts))),
            lambda batch: lambda: process([texts[row] for row in batch]).tokens,
            lambda batch: sum(len(texts[row]) + 1 for row in batch),
        )
        write_json(path, {"seconds_per_letter": seconds})
    return read_json(path)["seconds_per_letter"]


def _shuffled(rows: int) -> list[int]:
    return random.Random(0).sample(range(rows), min(rows, 2 * _ROUNDS * _LARGEST_BATCH))


def _seconds_each(
    rows: Iterator[int],
    prepare: Callable[[list[int]], Callable[[], object]],
    units: Callable[[list[int]], int] = len,
) -> float:
    """The time for one unit, in the fastest of a few batches. Batches grow until one takes long enough to time.

    `prepare` gives the call that is timed.
    """
    size, spent = _FIRST_BATCH, 0.0
    times: dict[int, list[float]] = {}
    while spent < _MAX_SECONDS and len(times.get(size, ())) < _ROUNDS:
        if not (batch := list(islice(rows, size))):
            break
        call = prepare(batch)
        began = time.perf_counter()
        call()
        seconds = time.perf_counter() - began
        spent += seconds
        times.setdefault(len(batch), []).append(seconds / units(batch))
        if seconds < _ROUND_SECONDS:
            size = min(2 * size, _LARGEST_BATCH)
    return min(times[max(times)])  # other processes can only slow a batch down
