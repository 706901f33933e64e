"""Prediction over rows, in constant memory, with an answer for every row."""

import io
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple, TypeAlias

from pipeline.base.console import log, progress
from pipeline.base.errors import MunseoError
from pipeline.cluster.parcel import Parcel
from pipeline.runtime.drift import DriftSample
from pipeline.runtime.ensemble import EnsembleScorer
from pipeline.runtime.model import BATCH, TrainedModel
from pipeline.runtime.prediction import Prediction
from pipeline.runtime.predictor import Predictor

if TYPE_CHECKING:  # piped lines need neither the readers nor a cluster
    from pipeline.cluster.pool import Pool
    from pipeline.corpus.read import Row

MAX_LINE_LENGTH = 10_000_000
"""As for a cell of a file."""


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
    for number, line in enumerate(iter(partial(lines.readline, MAX_LINE_LENGTH + 2), ""), 1):
        text = line.rstrip("\r\n")
        if len(text) > MAX_LINE_LENGTH:
            raise MunseoError(
                f"Line {number} of standard input is longer than {MAX_LINE_LENGTH:,} characters.",
                "Standard input takes a document a line. For any other format, give the file's path.",
            )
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
    empty: int
    """How many texts were empty after cleaning."""


def _open(device: str, precision: float | None, folder: Path) -> TrainedModel:
    return TrainedModel.load(folder, device, precision)


def _answer(model: TrainedModel, texts: list[str]) -> _Answered:
    documents = model.text(texts)
    return _Answered(model.answer(documents), documents.texts.count(""))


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
    drift, waiting = DriftSample(), iter(rows)
    sent: deque[list[Row | Line]] = deque()

    def texts() -> Iterator[list[str]]:
        while batch := list(islice(waiting, 1 if one_by_one else BATCH)):
            sent.append(batch)
            yield [row.text for row in batch]

    batches = texts()
    results: Iterator[_Answered] = map(partial(_answer, model), batches)
    if pool:
        opener = partial(_open, device, model.precision)
        gpu = device != "cpu" and _has_network(model.model)
        results = pool.map(Parcel(model.folder), opener, _answer, batches, gpu=gpu)
    empty = 0
    with progress("Predicting", shown=not one_by_one) as advance:
        for result in results:
            batch = sent.popleft()
            drift.add([row.text for row in batch], [each.get("confidence", 0) for each in result.predictions])
            empty += result.empty
            for row, answer in zip(batch, result.predictions, strict=True):
                yield row, {**answer, "problem": row.problem} if row.problem else answer
            advance(len(result.predictions))
    if empty:
        log.warning(
            "%s rows have no text, or could not be read. Their answers are the model's for an empty text.",
            f"{empty:,}",
        )
    for warning in drift.warnings(model):
        log.warning(warning)
