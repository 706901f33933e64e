"""Runs the kernel over a corpus: the tables, the threads, the random draws and the falling rate."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pipeline.base.compute import cores
from pipeline.base.console import progress
from pipeline.base.simd import aligned_zeros
from pipeline.embeddings.base import Report, Trained
from pipeline.embeddings.kernel import train_piece
from pipeline.embeddings.loss import LossSample, check_converged
from pipeline.embeddings.stream import BREAK, Stream

_PIECE = 10_000
_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Schedule:
    """The hyperparameters of one training run."""

    width: int
    window: int
    negatives: int
    share_negatives: bool
    subsample: float
    learning_rate: float
    epochs: int
    threads: int
    seed: int

    @classmethod
    def of(cls, method: Trained, tokens: int, share_negatives: bool) -> "Schedule":
        """What the method's settings come to on a corpus of so many tokens."""
        return cls(
            width=method.width,
            window=method.window,
            negatives=method.negatives,
            share_negatives=share_negatives,
            subsample=method.subsample,
            learning_rate=method.learning_rate,
            epochs=method.epochs_for(tokens),
            threads=method.threads or cores(),
            seed=method.seed,
        )


def train(
    stream: Stream,
    parts: sparse.csr_array,
    schedule: Schedule,
    report: Report,
    pretrained: np.ndarray | None = None,
) -> np.ndarray:
    """Learn a table of vectors by skip-gram with negative sampling.

    Args:
        stream: The corpus.
        parts: Weighs the rows that make up each word, [words, rows].
        schedule: The hyperparameters.
        report: Takes the loss after each epoch.
        pretrained: Added to the table's small random start, [rows, width].

    Returns:
        The table, [rows, width] float16.
    """
    with ThreadPoolExecutor(schedule.threads) as pool:
        try:
            inputs = _random_inputs(parts.shape[1], schedule, pool)
            if pretrained is not None:
                inputs[:, : schedule.width] += pretrained
            _run_epochs(inputs, stream, parts, schedule, report, pool)
            table = np.empty((len(inputs), schedule.width), np.float16)

            def to_float16(start: int) -> None:
                rows = slice(start, start + _ROWS_AT_ONCE)
                check_converged(inputs[rows], float(np.finfo(np.float16).max))
                table[rows] = inputs[rows, : schedule.width]

            list(pool.map(to_float16, range(0, len(inputs), _ROWS_AT_ONCE)))
        finally:
            pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for the epoch
    return table


def _random_inputs(rows: int, schedule: Schedule, pool: ThreadPoolExecutor) -> np.ndarray:
    """Small random input vectors as the kernel lays them out, [rows, stride] float32."""
    inputs = aligned_zeros(rows, schedule.width)

    def initialize(start: int) -> None:
        block = inputs[start : start + _ROWS_AT_ONCE, : schedule.width]
        uniform = np.random.default_rng([schedule.seed, 0, start]).random(block.shape, np.float32)
        block[:] = (uniform - 0.5) * (2 / schedule.width)

    list(pool.map(initialize, range(0, rows, _ROWS_AT_ONCE)))
    return inputs


def _run_epochs(
    inputs: np.ndarray,
    stream: Stream,
    parts: sparse.csr_array,
    schedule: Schedule,
    report: Report,
    pool: ThreadPoolExecutor,
) -> None:
    """Train the input vectors in place."""
    width, window, negatives = schedule.width, schedule.window, schedule.negatives
    outputs = aligned_zeros(len(stream.words), width)
    starts = parts.indptr.astype(np.int64)
    rows = parts.indices.astype(np.int32)
    shares = (parts.data / np.repeat(parts.sum(axis=1), np.diff(starts))).astype(np.float32)
    sample = LossSample.draw(stream, window, negatives, schedule.subsample)
    sample_parts = sparse.csr_array((shares, rows, starts), shape=parts.shape)[sample.centres]
    keep = stream.keep_chances(schedule.subsample)
    noise_table = stream.noise_table()
    max_noise = 2 * window * negatives
    noise_step = negatives if schedule.share_negatives else max_noise
    pieces = math.ceil(len(stream.ids) / _PIECE)

    def run(step: int, piece: int) -> None:
        random = np.random.default_rng([schedule.seed, 1, step])
        ids = stream.ids[len(stream.ids) * piece // pieces : len(stream.ids) * (piece + 1) // pieces]
        ids = ids[(ids == BREAK) | (random.random(len(ids), np.float32) < keep[ids])]
        if not len(ids):
            return
        reaches = random.integers(1, window + 1, len(ids))
        noise = noise_table[
            random.integers(len(noise_table), size=len(ids) * noise_step + max_noise + negatives)
        ]
        done = (step + np.arange(len(ids)) / len(ids)) / (schedule.epochs * pieces)
        rates = (schedule.learning_rate * (1 - done)).astype(np.float32)
        work = aligned_zeros(2, width)
        train_piece(
            inputs, outputs, starts, rows, shares, ids, reaches, noise, negatives, noise_step, rates, work
        )

    shuffler = np.random.default_rng([schedule.seed, 2])
    with progress("Training vectors", schedule.epochs * pieces) as advance:
        for epoch in range(schedule.epochs):
            steps = range(epoch * pieces, (epoch + 1) * pieces)
            # Files are often sorted by label or date, which must not decide what is learned last.
            order = shuffler.permutation(pieces).tolist()
            for _ in pool.map(run, steps, order):
                advance(1)
            report(sample.row(sample_parts @ inputs, outputs))
