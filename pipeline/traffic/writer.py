"""Appending to the request log, without ever holding up an answer."""

import errno
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryFile
from typing import Self

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.traffic.log import begun_at, make_private_folder, new_file_name

FLUSH_SECONDS = 0.25
_PRUNE_INTERVAL = timedelta(minutes=1)
_MAX_WAITING_BYTES = 100_000_000
_FILES_PER_LIMIT = 20  # so that deleting the oldest file takes about a twentieth of the log


def _check_folder(folder: Path) -> None:
    """Make the log's folder, and refuse one that can't be written. A full disk is the writer's to report."""
    try:
        make_private_folder(folder)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise MunseoError(
                f"The log can't be written in {folder} ({error.strerror}).", "Give --log another folder."
            ) from None


class LogWriter:
    """One worker's writer. Each has files of its own, and any may delete the folder's oldest.

    Use it as a context manager: a thread flushes while it is open, and leaving it flushes the rest.

    Args:
        folder: Where the files are.
        max_days: No line is kept for longer.
        max_megabytes: The size of all files together.
        report: Is told after each write how many lines were lost, and 0 if the write succeeded.
    """

    def __init__(
        self, folder: Path, max_days: float, max_megabytes: float, report: Callable[[int], None]
    ) -> None:
        self._folder = folder
        self._max_age = timedelta(days=max_days)
        self._max_bytes = max_megabytes * 1e6
        self._report = report
        self._waiting = bytearray()
        self._waiting_lock = threading.Lock()
        self._file_lock = threading.Lock()
        self._path: Path | None = None
        self._size = 0
        self._begun = self._pruned = datetime.min.replace(tzinfo=UTC)
        self._is_stopped = False
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> Self:
        _check_folder(self._folder)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._thread.join()

    def append(self, lines: bytes) -> None:
        """Queue whole lines for the next flush. They are dropped if the disk has fallen far behind."""
        with self._waiting_lock:
            if len(self._waiting) < _MAX_WAITING_BYTES:
                self._waiting += lines
                return
        self._lose(lines, "the disk is too slow")

    def write(self, lines: bytes) -> bool:
        """Write whole lines now, and return whether that worked."""
        with self._file_lock:
            written = 0
            try:
                for piece in _pieces(lines, int(self._max_bytes / _FILES_PER_LIMIT)):
                    self._write_piece(piece)
                    written += len(piece)
            except OSError as error:
                self._lose(lines[written:], error.strerror or type(error).__name__)
                return False
            finally:
                self._prune()
            if self._is_stopped:
                log.info("The log in %s is being written again.", self._folder)
            self._is_stopped = False
            self._report(0)
            return True

    def _run(self) -> None:
        while not self._closed.wait(FLUSH_SECONDS):
            self._flush()
        self._flush()

    def _flush(self) -> None:
        with self._waiting_lock:
            lines, self._waiting = self._waiting, bytearray()
        if lines:
            self.write(bytes(lines))
        elif datetime.now(UTC) - self._pruned > _PRUNE_INTERVAL:
            self._prune()

    def _write_piece(self, piece: bytes) -> None:
        now = datetime.now(UTC)
        is_full = self._size + len(piece) > self._max_bytes / _FILES_PER_LIMIT
        is_old = now - self._begun > self._max_age / _FILES_PER_LIMIT
        if self._path is None or is_full or is_old or not self._path.exists():
            make_private_folder(self._folder)
            self._path, self._size, self._begun = self._folder / new_file_name(now), 0, now
        # Opened for each write, so that another worker, or a person, may delete or move the file.
        with open(self._path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            try:
                file.write(piece)
                file.flush()
            except OSError:
                self._abandon_file(self._path)
                raise
        self._size += len(piece)

    def _abandon_file(self, path: Path) -> None:
        """A failed write may have left half a line, to which nothing must be appended."""
        self._path = None
        if not self._size:
            with suppress(OSError):
                path.unlink()

    def _lose(self, lines: bytes, cause: str) -> None:
        if not self._is_stopped:
            log.warning(
                "The log in %s has stopped (%s). Answers go on, and it resumes once it can be written.",
                self._folder,
                cause,
            )
        self._is_stopped = True
        self._report(lines.count(b"\n"))

    def _prune(self) -> None:
        """Delete the files that are past the limit of days, and the least recently written ones past that of size."""
        self._pruned = now = datetime.now(UTC)
        files = []
        for path in self._folder.glob("log-*.jsonl"):
            with suppress(OSError, ValueError):  # another worker has deleted it, or it only looks like ours
                if begun := begun_at(path):
                    status = path.stat()
                    files.append((status.st_mtime_ns, begun, status.st_size, path))
        total = 0
        for _, begun, size, path in sorted(files, reverse=True):
            total += size
            if total > self._max_bytes or now - begun > self._max_age:
                with suppress(OSError):  # on Windows a reader may hold it, until the next time
                    path.unlink()


def _pieces(lines: bytes, size: int) -> Iterator[bytes]:
    """Cut after the first line break past every `size` bytes."""
    start = 0
    while start < len(lines):
        end = lines.find(b"\n", start + size) + 1 or len(lines)
        yield lines[start:end]
        start = end
