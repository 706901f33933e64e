"""The model that a server answers with, and the move to a new version."""

import asyncio
import heapq
import json
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.runtime.model import TrainedModel
from pipeline.runtime.prediction import Prediction
from pipeline.serving.logged import LogLines
from pipeline.serving.metrics import Metrics
from pipeline.serving.monitor import KINDS, RecentTexts
from pipeline.serving.protocol import Query
from pipeline.serving.samples import sample_texts
from pipeline.serving.scheduler import Scheduler
from pipeline.serving.source import Source
from pipeline.text.documents import Documents, Tokens
from pipeline.traffic.writer import LogWriter

_LONG_TEXT = 2000  # characters
_WARMING_TEXTS = 8
_POLL_SECONDS = 2
_RETRY_SECONDS = 60  # after a version that would not load
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False)


def encoded(value: Any) -> bytes:
    """JSON in UTF-8. Half of a surrogate pair becomes `?`, and NaN is an error."""
    return _ENCODER.encode(value).encode(errors="replace")


def log_fault(what: str, error: BaseException) -> None:
    """Log where an error arose, but not its message, which may quote a user's text."""
    log.error("%s: %s\n%s", what, type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))


class Served:
    """One version, loaded and warm. A request stays with the one that it began on."""

    def __init__(
        self, source: Source, version: str, metrics: Metrics, writer: LogWriter | None = None
    ) -> None:
        self.version = version
        self.model = source.load(version)
        self.columns = source.columns_of(self.model)
        self.recent = RecentTexts(self.model)
        self.log_lines = LogLines(self.model, source.name, version)
        answer = _Answerer(self.model, version, metrics, self.recent, self.log_lines, writer)
        # A pass holds at least one text, and Okt may take seconds over a long one, so those have a lane apart.
        self._short = Scheduler(answer, _warm_thread(self.model))
        self._long = Scheduler(answer, _warm_thread(self.model))

    def submit(self, queries: list[Query]) -> asyncio.Future[list[bytes]]:
        """The JSON of each query's prediction. With a log, every query must have an id."""
        lane = self._long if max(len(query.text) for query in queries) > _LONG_TEXT else self._short
        return lane.submit(queries)


@dataclass(frozen=True)
class _Answerer:
    """Answers one pass of a scheduler. It doesn't refer to `Served`, so a replaced model is freed at once."""

    model: TrainedModel
    version: str
    metrics: Metrics
    recent: RecentTexts
    log_lines: LogLines
    writer: LogWriter | None

    def __call__(self, queries: list[Query]) -> list[bytes]:
        documents = _read(self.model, [query.text for query in queries])
        predictions = self.model.answer(documents)
        # Encoded here, a pass at a time: a large response encoded at once would hold up all others.
        answers = list(map(_answer_json, queries, predictions))
        self.metrics.count(self.version, predictions)
        self.recent.add(documents.texts, predictions)
        if self.writer:
            self.writer.append(self.log_lines.of_answers(queries, documents.texts, predictions))
        return answers


def _answer_json(query: Query, prediction: Prediction) -> bytes:
    if query.top and (scores := prediction.get("scores")):
        best = heapq.nlargest(query.top, scores, key=scores.__getitem__)
        prediction["scores"] = {label: scores[label] for label in best}
    return encoded(prediction if query.id is None else {"id": query.id, **prediction})


def _warm_thread(model: TrainedModel) -> ThreadPoolExecutor:
    """A thread whose first calls have started Java and read its dictionaries."""

    def warm() -> None:
        for count in (1, _WARMING_TEXTS):
            model.answer(_read(model, sample_texts(model, count)))

    thread = ThreadPoolExecutor(1)
    thread.submit(warm).result()
    return thread


def _read(model: TrainedModel, texts: list[str]) -> Documents:
    documents = model.text(texts)
    if model.model.reads_tokens:  # tokenized before the model is locked against the other lane
        sentences = model.text.tokenizer.tokenize(documents.texts)
        documents = replace(documents, token_source=Tokens.from_lists(sentences))
    return documents


class Follower:
    """Holds the source's current version in `served`."""

    def __init__(self, source: Source, metrics: Metrics, writer: LogWriter | None = None) -> None:
        self.source = source
        self._writer = writer
        self._metrics = metrics
        self.served = Served(source, source.version(), metrics, writer)
        metrics.workers.labels(source.name, self.served.version).set(1)
        self._failed = "", 0.0  # the last version that would not load, and when
        self._unreachable = False

    def start(self) -> None:
        """Keep the drift metric up to date, and follow the source if it moves."""
        _repeat(self.measure_drift)
        if self.source.moves():
            _repeat(self.update)

    def measure_drift(self) -> None:
        found = self.served.recent.drift()
        for kind in KINDS:
            self._metrics.drift.labels(kind).set(kind in found)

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
            self.served = Served(self.source, version, self._metrics, self._writer)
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


def _repeat(task: Callable[[], None]) -> None:
    def loop() -> None:
        while True:
            time.sleep(_POLL_SECONDS)
            task()

    threading.Thread(target=loop, daemon=True).start()


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, MunseoError) else f"{type(error).__name__}: {error}"
