"""How many texts a second a trained model answers."""

import random
import time
from itertools import cycle, islice

from pipeline.runtime.model import BATCH, TrainedModel

_FIRST_BATCH, _ROUNDS = 16, 5
_ROUND_SECONDS, _MOST_SECONDS = 0.1, 1.5


def texts_per_second(trained: TrainedModel, texts: list[str]) -> float:
    """From text to answers, with cleaning and tokenizing but without start-up: the fastest of a few batches.

    Batches grow until one takes long enough to time. A tokenizer remembers words, so it gets no text twice.
    """
    shuffled = random.Random(0).sample(texts, min(len(texts), 2 * _ROUNDS * BATCH))
    waiting = iter(shuffled) if trained.model.reads_tokens else cycle(shuffled)
    trained.predict(["시작 start"])
    size, spent = _FIRST_BATCH, 0.0
    rates: dict[int, list[float]] = {}
    while spent < _MOST_SECONDS and len(rates.get(size, ())) < _ROUNDS:
        if not (batch := list(islice(waiting, size))):
            break
        began = time.perf_counter()
        trained.predict(batch)
        seconds = time.perf_counter() - began
        spent += seconds
        rates.setdefault(len(batch), []).append(len(batch) / seconds)
        if seconds < _ROUND_SECONDS:
            size = min(2 * size, BATCH)
    return max(rates[max(rates)])  # other processes can only slow a batch down
