"""Prediction over rows, in constant memory, with an answer for every row."""

import io
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

import numpy as np

from pipeline.base.console import log, progress
from pipeline.base.errors import MunseoError
from pipeline.cluster.parcel import Parcel
from pipeline.metrics.drift import DriftWatch
from pipeline.runtime.ensemble import EnsembleScorer
from pipeline.runtime.model import BATCH, TrainedModel
from pipeline.runtime.prediction import Prediction
from pipeline.runtime.predictor import Predictor

if TYPE_CHECKING:  # piped lines need neither the readers nor a cluster
    from pipeline.cluster.pool import Pool
    from pipeline.corpus.read import Row

_DRIFT_BATCHES = 4  # are measured whole
_DRIFT_STEP = 32  # after them, one text in this many


class Line(NamedTuple):
    """A line of standard input, which stands in for a file's `Row`."""

    text: str
    problem: str = ""

    @property
    def columns(self) -> dict[str, Any]:
        return {"text": self.text}


Answers: TypeAlias = Iterator[tuple["Row | Line", Prediction]]


def line_rows(stream: IO[bytes], encoding: str | None) -> Iterator[Line]:
    lines = io.TextIOWrapper(stream, encoding or "utf-8-sig", errors="surrogateescape", newline="\n")
    for number, line in enumerate(lines, 1):
        text = line.rstrip("\r\n")
        try:
            text.encode()
        except UnicodeEncodeError:
            raise MunseoError(
                f"Line {number} of standard input is not {encoding or 'UTF-8'}.",
                "Name its encoding with --encoding, or give the file's path.",
            ) from None
        yield Line(text)


class _Answered(NamedTuple):
    predictions: list[Prediction]
    measures: np.ndarray
    """For a `DriftWatch`."""
    empty: int


class _Answerer:
    def __init__(self, model: TrainedModel) -> None:
        self.model = model
        self.watch = DriftWatch(model.profile())

    @classmethod
    def open(cls, device: str, precision: float | None, folder: Path) -> Self:
        return cls(TrainedModel.load(folder, device, precision))

    def answer(self, batch: tuple[int, list[str]]) -> _Answered:
        """Answer a numbered batch.

        Drift is measured on tokens. For a model that reads none they would cost more than predicting does,
        so a long input is sampled.
        """
        number, texts = batch
        documents = measured = self.model.text(texts)
        if number >= _DRIFT_BATCHES and not self.model.model.reads_tokens:
            measured = documents.take(range(0, len(documents), _DRIFT_STEP))
        return _Answered(
            self.model.answer(documents), self.watch.measure(measured), documents.texts.count("")
        )


def _has_network(model: Predictor) -> bool:
    """Whether a GPU is of any use to it."""
    if isinstance(model, EnsembleScorer):
        return any(_has_network(member.model) for member in model.members)
    return type(model).use_device is not Predictor.use_device


def answer_rows(
    model: TrainedModel,
    rows: Iterable["Row | Line"],
    one_by_one: bool = False,
    pool: "Pool | None" = None,
    device: str = "cpu",
) -> Answers:
    """Each row with its prediction. With a pool, its workers each load the model, on `device`."""
    here, waiting = _Answerer(model), iter(rows)
    sent: deque[list[Row | Line]] = deque()

    def texts() -> Iterator[list[str]]:
        while batch := list(islice(waiting, 1 if one_by_one else BATCH)):
            sent.append(batch)
            yield [row.text for row in batch]

    batches = zip(count(), texts())
    results: Iterator[_Answered] = map(here.answer, batches)
    if pool:
        opener = partial(_Answerer.open, device, model.precision)
        gpu = device != "cpu" and _has_network(model.model)
        results = pool.map(Parcel(model.folder), opener, _Answerer.answer, batches, gpu=gpu)
    empty = 0
    with progress("Predicting", shown=not one_by_one) as advance:
        for result in results:
            here.watch.add_measures(result.measures)
            empty += result.empty
            for row, answer in zip(sent.popleft(), result.predictions, strict=True):
                yield row, {**answer, "problem": row.problem} if row.problem else answer
            advance(len(result.predictions))
    if empty:
        log.warning(
            "%s rows have no text, or could not be read. Their answers are the model's for an empty text.",
            f"{empty:,}",
        )
    for warning in here.watch.warnings():
        log.warning(warning)
