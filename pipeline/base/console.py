"""Logs and progress bars. Both go to standard error; standard output is for results."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

log = logging.getLogger("munseo")

_SECONDS_BETWEEN_LINES = 20
_job_status: ContextVar[Callable[[], str] | None] = ContextVar("job status", default=None)


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return ("Warning: " if record.levelno == logging.WARNING else "") + record.getMessage()


def show_logs() -> None:
    """Print Munseo's log. Commands call this; a program that imports Munseo sets up logging itself."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    log.handlers = [handler]
    log.setLevel(logging.INFO)
    log.propagate = False


class _LogLines:
    """A file for tqdm, each of whose updates becomes a line of the log."""

    def write(self, text: str) -> None:
        if text.strip():
            log.info("%s", text.strip())


@contextmanager
def part_of_job(status: Callable[[], str]) -> Iterator[None]:
    """Within the block, progress bars show the `status()` of a larger job, and not their own time left."""
    token = _job_status.set(status)
    try:
        yield
    finally:
        _job_status.reset(token)


@contextmanager
def progress(
    what: str, total: float | None = None, done: float = 0, shown: bool = True
) -> Iterator[Callable[[float], Any]]:
    """Yield `advance(amount)`. A terminal gets a bar with the time left; a log gets a line now and then."""
    from tqdm import tqdm

    options: dict[str, Any] = {}
    if not sys.stderr.isatty():
        options = dict.fromkeys(("delay", "mininterval", "maxinterval"), _SECONDS_BETWEEN_LINES)
        options["file"] = _LogLines()
        options["bar_format"] = "{desc}: {percentage:.0f}%, {remaining} left" if total else "{desc}: {n:,.0f}"
    if total and (status := _job_status.get()):
        options["bar_format"] = "{desc}: {percentage:.0f}%" + f" ({status()})"
    with tqdm(
        desc=what, total=total, initial=done, disable=not shown, leave=False, miniters=1, **options
    ) as bar:
        yield bar.update
