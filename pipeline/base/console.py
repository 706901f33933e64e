"""Logs and progress bars. Both go to standard error; standard output is for results."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

log = logging.getLogger("munseo")

_SECONDS_BETWEEN_LINES = 20


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno == logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr, flush=True)


def show_logs() -> None:
    """Print Munseo's log. Commands call this; a program that imports Munseo sets up logging itself."""
    log.handlers = [_Handler()]
    log.setLevel(logging.INFO)
    log.propagate = False


@contextmanager
def progress(
    what: str, total: float | None = None, done: float = 0, shown: bool = True
) -> Iterator[Callable[[float], None]]:
    """Yield `advance(amount)`. A terminal gets a bar with the time left; a log gets a line now and then."""
    if not shown:
        yield lambda amount: None
        return
    if not sys.stderr.isatty():
        yield _line_reporter(what, total, done)
        return
    from rich import progress as bars
    from rich.console import Console

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=2,
    ) as bar:
        task = bar.add_task(what, total=total, completed=int(done))
        yield lambda amount: bar.advance(task, amount)


def _line_reporter(what: str, total: float | None, start: float) -> Callable[[float], None]:
    began = shown = time.monotonic()
    done = start

    def advance(amount: float) -> None:
        nonlocal done, shown
        done += amount
        now = time.monotonic()
        if now - shown < _SECONDS_BETWEEN_LINES:
            return
        shown = now
        if total and done > start:
            left = timedelta(seconds=round(max(total - done, 0) * (now - began) / (done - start)))
            log.info("%s: %.0f%%, %s left", what, 100 * done / total, left)
        else:
            log.info("%s: %s", what, f"{done:,.0f}")

    return advance
