"""Prediction over rows, in constant memory, with an answer for every row."""

import io
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, Self

import numpy as np

from pipeline.base.console import log, progress
from pipeline.base.errors import MunseoError
from pipeline.cluster.parcel import Parcel
from pipeline.cluster.pool import Pool
from pipeline.corpus.read import Row, read_rows
from pipeline.corpus.settings import ReadSettings
from pipeline.metrics.drift import DriftWatch
from pipeline.runtime.model import BATCH, TrainedModel
from pipeline.runtime.prediction import Prediction, as_columns


def file_rows(path: Path, settings: ReadSettings, trained_on: str | list[str] | None) -> Iterator[Row]:
    """Unless the user names the text column, it is the one that training used, if the file has that."""
    if settings.text is None and trained_on:
        rows = read_rows(path, ReadSettings(**{**settings.model_dump(), "text": trained_on}))
        try:
            first = list(islice(rows, 1))
        except MunseoError:
            pass  # a fault other than the missing column comes up again below
        else:
            return chain(first, rows)
    rows = read_rows(path, settings)
    first = list(islice(rows, 1))
    if first and settings.text is None and len(first[0].columns) > 1:
        guessed = [name for name, value in first[0].columns.items() if value == first[0].text]
        log.info("Guessed the text column: %s (--text changes it)", ", ".join(guessed[:1]))
    return chain(first, rows)


def line_rows(stream: IO[bytes], encoding: str | None) -> Iterator[Row]:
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
        yield Row(text, {"text": text}, "standard input", number, "")


class _Answerer:
    def __init__(self, model: TrainedModel) -> None:
        self.model, self.watch = model, DriftWatch(model.profile())

    @classmethod
    def open(cls, device: str, folder: Path) -> Self:
        return cls(TrainedModel.load(folder, device))

    def answer(self, texts: list[str]) -> tuple[list[Prediction], np.ndarray, int]:
        """The answers, the measures for a `DriftWatch`, and how many texts were empty."""
        documents = self.model.text(texts)
        return self.model.model.answer(documents), self.watch.measure(documents), documents.texts.count("")


def answer_rows(
    model: TrainedModel,
    rows: Iterable[Row],
    one_by_one: bool = False,
    pool: Pool | None = None,
    device: str = "cpu",
) -> Iterator[tuple[Row, Prediction]]:
    """With a pool, its workers each load the model, on `device`."""
    here, waiting, sent, empty = _Answerer(model), iter(rows), deque[list[Row]](), 0

    def texts() -> Iterator[list[str]]:
        while batch := list(islice(waiting, 1 if one_by_one else BATCH)):
            sent.append(batch)
            yield [row.text for row in batch]

    results: Iterator[tuple[list[Prediction], np.ndarray, int]] = map(here.answer, texts())
    if pool:
        opener = partial(_Answerer.open, device)
        results = pool.map(Parcel(model.folder), opener, _Answerer.answer, texts(), gpu=device != "cpu")
    with progress("Predicting", shown=not one_by_one) as advance:
        for answers, measures, blanks in results:
            here.watch.add_measures(measures)
            empty += blanks
            for row, answer in zip(sent.popleft(), answers, strict=True):
                yield row, {**answer, "problem": row.problem} if row.problem else answer
            advance(len(answers))
    if empty:
        log.warning(
            "%s rows have no text, or could not be read. Their answers are the model's for an empty text.",
            f"{empty:,}",
        )
    for warning in here.watch.warnings():
        log.warning(warning)


def with_answer(row: Row, answer: Prediction) -> dict[str, Any]:
    """The user's columns, then the answer's. Where the user has such a column, ours is `predicted_<name>`."""
    columns = dict(row.columns)
    for key, value in as_columns(answer).items():
        while key.casefold() in map(str.casefold, columns):
            key = f"predicted_{key}"
        columns[key] = value
    return columns
