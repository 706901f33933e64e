"""The model that a server answers with, and the move to a new version."""

import asyncio
import json
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.runtime.model import TrainedModel
from pipeline.runtime.prediction import Prediction
from pipeline.serving.metrics import Metrics
from pipeline.serving.samples import sample_texts
from pipeline.serving.scheduler import Scheduler
from pipeline.serving.source import Source
from pipeline.text.documents import Tokens

_LONG_TEXT = 2000  # characters
_WARMING_TEXTS = 8
_POLL_SECONDS = 2
_RETRY_SECONDS = 60  # after a version that would not load
_ENCODER = json.JSONEncoder(ensure_ascii=False)


def encoded(value: Any) -> bytes:
    """JSON in UTF-8. Half of a surrogate pair becomes `?`."""
    return _ENCODER.encode(value).encode(errors="replace")


def log_fault(what: str, error: BaseException) -> None:
    """Log where an error arose, but not its message, which may quote a user's text."""
    log.error("%s: %s\n%s", what, type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))


class Served:
    """One version, loaded and warm. A request stays with the one that it began on."""

    def __init__(self, source: Source, version: str, metrics: Metrics) -> None:
        self.version = version
        self.model = source.load(version)
        self.columns = source.columns_of(self.model)
        # A pass holds at least one text, and Okt may take seconds over a long one, so those have a lane apart.
        self._short = _warm_lane(self.model, version, metrics)
        self._long = _warm_lane(self.model, version, metrics)

    def submit(self, texts: list[str]) -> asyncio.Future[list[bytes]]:
        """The JSON of each text's prediction."""
        lane = self._long if max(map(len, texts)) > _LONG_TEXT else self._short
        return lane.submit(texts)


def _warm_lane(model: TrainedModel, version: str, metrics: Metrics) -> Scheduler[bytes]:
    """A scheduler with a thread of its own, whose first calls have started Java and read its dictionaries."""

    def answer(texts: list[str]) -> list[bytes]:
        """Encoded here, a pass at a time: a large response encoded at once would hold up all others."""
        predictions = _predict(model, texts)
        metrics.count(version, predictions)
        return list(map(encoded, predictions))

    thread = ThreadPoolExecutor(1)
    for count in (1, _WARMING_TEXTS):
        thread.submit(_predict, model, sample_texts(model, count)).result()
    return Scheduler(answer, thread)


def _predict(model: TrainedModel, texts: list[str]) -> list[Prediction]:
    documents = model.text(texts)
    if model.model.reads_tokens:  # tokenized before the model is locked against the other lane
        sentences = model.text.tokenizer.tokenize(documents.texts)
        documents = replace(documents, token_source=Tokens.from_lists(sentences))
    return model.answer(documents)


class Follower:
    """Holds the source's current version in `served`."""

    def __init__(self, source: Source, metrics: Metrics) -> None:
        self.source = source
        self._metrics = metrics
        self.served = Served(source, source.version(), metrics)
        metrics.workers.labels(source.name, self.served.version).set(1)
        self._failed = "", 0.0  # the last version that would not load, and when
        self._unreachable = False

    def start(self) -> None:
        if self.source.moves():
            threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        while True:
            time.sleep(_POLL_SECONDS)
            self.update()

    def update(self) -> None:
        """Take up the source's version if it is another. Whatever fails, the one in use stays."""
        name, old = self.source.name, self.served.version
        try:
            version = self.source.version()
        except Exception as error:
            if not self._unreachable:
                log.warning("Could not look up %s, so version %s stays. %s", name, old, _reason(error))
            self._unreachable = True
            return
        self._unreachable = False
        failed, when = self._failed
        if version == old or (version == failed and time.monotonic() < when + _RETRY_SECONDS):
            return
        try:
            self.served = Served(self.source, version, self._metrics)
        except Exception as error:
            self._failed = version, time.monotonic()
            self._metrics.load_failures.inc()
            log.warning(
                "Version %s of %s would not load, so %s stays. %s", version, name, old, _reason(error)
            )
            return
        self._metrics.workers.labels(name, old).set(0)
        self._metrics.workers.labels(name, version).set(1)
        log.info("Moved from version %s of %s to %s.", old, name, version)


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, MunseoError) else f"{type(error).__name__}: {error}"
