"""Prediction over batches of rows, in constant memory, with an answer for every row."""

import io
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, count, islice
from typing import IO, TYPE_CHECKING

from pipeline.base.columns import ABSENT, Columns, RowBatch
from pipeline.base.compute import cores
from pipeline.base.console import log, progress
from pipeline.base.errors import MunseoError
from pipeline.cluster.parcel import Parcel
from pipeline.runtime.drift import DriftSample
from pipeline.runtime.ensemble import EnsembleScorer
from pipeline.runtime.model import BATCH, TrainedModel
from pipeline.runtime.predictor import Predictor
from pipeline.serving.answers import Answers, Detail, answer_texts

if TYPE_CHECKING:  # piped lines need no cluster
    from pipeline.cluster.pool import Pool

MAX_LINE_LENGTH = 10_000_000
"""As for a cell of a file."""
MAX_ARRAY_BATCH = 2048
"""The rows at a time for a model that has only arrays. Larger batches cost less to send between processes."""
SECONDS_ALONE = 1.0
"""An input that is done by then is not worth starting more processes for."""
MAX_WORKERS = 8
"""More would wait for the one process that reads and writes."""

Answered = Iterator[tuple[RowBatch, Columns]]
"""Each batch of rows with the columns of its answers."""


def line_batches(stream: IO[bytes], encoding: str | None, one_by_one: bool = False) -> Iterator[RowBatch]:
    """Read standard input, a document a line. A person at a terminal is answered `one_by_one`."""
    lines = _lines(stream, encoding)
    while texts := list(islice(lines, 1 if one_by_one else BATCH)):
        yield RowBatch(texts, {"text": texts})


def _lines(stream: IO[bytes], encoding: str | None) -> Iterator[str]:
    lines = io.TextIOWrapper(stream, encoding or "utf-8-sig", errors="surrogateescape", newline="\n")
    for number in count(1):
        if not (line := lines.readline(MAX_LINE_LENGTH + 2)):
            return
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
        yield text


def answer_batches(
    model: TrainedModel,
    detail: Detail,
    batches: Iterable[RowBatch],
    *,
    expected_rows: int | None = None,
    interactive: bool = False,
    pool: "Pool | None" = None,
    device: str = "cpu",
) -> Answered:
    """Answer every row, in order, and then log any warnings of empty rows and of drift.

    Args:
        model: The loaded model.
        detail: Which columns an answer has.
        batches: The rows.
        expected_rows: About how many there are, for the progress bar.
        interactive: Whether a person waits for each answer before typing the next text.
        pool: A cluster whose workers do the work. Without one, a long input uses this machine's cores.
        device: Where the cluster's workers load the model.
    """
    has_only_arrays = not _has_network(model.model) and not model.model.reads_tokens
    waiting: deque[RowBatch] = deque()

    def texts() -> Iterator[Sequence[str]]:
        for batch in batches:
            for part in batch.split(MAX_ARRAY_BATCH if has_only_arrays else BATCH):
                waiting.append(part)
                yield part.texts

    if pool:
        gpu = device != "cpu" and _has_network(model.model)
        opener = partial(
            TrainedModel.load, device=device, precision=model.precision, min_confidence=model.min_confidence
        )
        results = pool.map(Parcel(model.folder), opener, partial(_answer, detail), texts(), gpu=gpu)
    else:
        # Networks and tokenizers use all the cores by themselves.
        workers = min(cores(), MAX_WORKERS) if has_only_arrays and not interactive else 1
        results = _answer_here(model, detail, texts(), workers)

    drift, empty = DriftSample(), 0
    with progress("Predicting", expected_rows, shown=not interactive) as advance:
        for answers in results:
            batch, columns = waiting.popleft(), answers.columns
            drift.add(batch.texts, columns.get("confidence") or [0] * len(batch))
            empty += answers.empty
            if any(batch.problems):
                columns["problem"] = [problem or ABSENT for problem in batch.problems]
            yield batch, columns
            advance(len(batch))
    if empty:
        log.warning(
            "%s rows have no text, or could not be read. Their answers are the model's for an empty text.",
            f"{empty:,}",
        )
    for warning in drift.warnings(model):
        log.warning(warning)


def _answer(detail: Detail, model: TrainedModel, texts: Sequence[str]) -> Answers:
    return answer_texts(model, detail, texts)


def _answer_here(
    model: TrainedModel, detail: Detail, batches: Iterator[Sequence[str]], workers: int
) -> Iterator[Answers]:
    """Start in this process, and go on in `workers` others if the input proves long."""
    began = time.process_time()
    for texts in batches:
        if workers > 1 and time.process_time() - began > SECONDS_ALONE:
            from pipeline.serving.processes import answer_in_processes

            yield from answer_in_processes(model, detail, chain([texts], batches), workers)
            return
        yield answer_texts(model, detail, texts)


def _has_network(model: Predictor) -> bool:
    """Whether a GPU is of any use to it."""
    if isinstance(model, EnsembleScorer):
        return any(_has_network(member.model) for member in model.members)
    return type(model).use_device is not Predictor.use_device
