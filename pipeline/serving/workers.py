"""Running the server: in this process, or in several that share a socket."""

import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn
from prometheus_client import multiprocess

from pipeline.base.compute import cores
from pipeline.base.console import log, show_logs
from pipeline.base.errors import MunseoError, TransientError
from pipeline.base.ports import bind, is_loopback
from pipeline.serving.connection import with_header_timeout
from pipeline.serving.metrics import SHARED_FOLDER, Metrics
from pipeline.serving.served import Follower
from pipeline.serving.server import Server
from pipeline.serving.settings import API_KEY, ServerSettings
from pipeline.serving.source import Source
from pipeline.traffic.writer import LogWriter

_EXIT_SECONDS = 3  # that a worker has beyond the grace period, before it is killed
_RESTART_SECONDS = 1


def api_key(address: str) -> str | None:
    """The key in the environment. Without one, warn if other machines can reach `address`."""
    key = os.environ.get(API_KEY)
    if key is not None and not (key.isascii() and key.isprintable() and key.split() == [key]):
        raise MunseoError(
            f"{API_KEY} is empty, or has a space or a letter outside ASCII.", "Correct it, or unset it."
        )
    if key is None and not is_loopback(address):
        log.warning("Anyone who can reach %s may use this model. Set %s to ask for a key.", address, API_KEY)
    return key


def serve(source: Source, settings: ServerSettings) -> None:
    """Serve until SIGTERM or Ctrl-C. The port refuses connections until a model is warm."""
    _exit_on_signals()
    with bind(settings.host, settings.port) as bound:
        address, port = bound.getsockname()[:2]
        worker = _Worker(source, settings, api_key(address), bound)

        def announce(version: str) -> None:
            host = f"[{settings.host}]" if ":" in settings.host else settings.host
            log.info("Serving %s at http://%s:%d/invocations (version %s)", source.name, host, port, version)

        if settings.workers == 1:
            worker.run(announce)
        else:
            _supervise(worker, announce)


def _exit_on_signals() -> None:
    """uvicorn has handlers of its own while it runs, and calls these once its requests have finished."""
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))


@dataclass(frozen=True)
class _Worker:
    source: Source
    settings: ServerSettings
    key: str | None
    bound: socket.socket

    def run(self, ready: Callable[[str], None]) -> None:
        metrics, settings = Metrics(), self.settings
        if not settings.log:
            self._serve(metrics, None, ready)
            return
        folder = Path(settings.log).expanduser()
        with LogWriter(folder, settings.log_days, settings.log_megabytes, metrics.count_log_write) as writer:
            self._serve(metrics, writer, ready)

    def _serve(self, metrics: Metrics, writer: LogWriter | None, ready: Callable[[str], None]) -> None:
        follower = Follower(self.source, metrics, writer)
        follower.start()
        config = uvicorn.Config(
            Server(follower, metrics, self.settings, self.key, writer).app(),
            workers=self.settings.workers,  # on Windows, uvicorn shares the socket only if it knows of others
            http=with_header_timeout(self.settings.body_seconds),
            log_level="warning",
            access_log=False,
            ws="none",
            lifespan="off",
            timeout_graceful_shutdown=self.settings.grace_seconds,  # type: ignore[arg-type]
        )
        config.load()
        self.bound.listen(config.backlog)
        ready(follower.served.version)
        uvicorn.Server(config).run([self.bound])

    def run_as_child(self, parent: Connection) -> None:
        """Sends the parent its version once it is ready, or else the error that stopped it."""

        def stop_with_parent() -> None:
            wait([parent])  # nothing is ever sent this way, so this returns when the parent's end closes
            os.kill(os.getpid(), signal.SIGTERM)

        show_logs()
        _exit_on_signals()
        threading.Thread(target=stop_with_parent, daemon=True).start()
        try:
            self.run(parent.send)
        except MunseoError as error:
            parent.send(error)


def _supervise(worker: _Worker, announce: Callable[[str], None]) -> None:
    """Start the workers, replace any that dies, and stop them all at the end."""
    context = multiprocessing.get_context("spawn")
    children: dict[BaseProcess, Connection] = {}

    def start() -> Connection:
        ours, theirs = context.Pipe()
        child = context.Process(target=worker.run_as_child, args=(theirs,))
        child.start()
        theirs.close()
        children[child] = ours
        return ours

    with TemporaryDirectory(prefix="munseo-metrics-") as shared:
        os.environ[SHARED_FOLDER] = shared
        os.environ["OMP_NUM_THREADS"] = str(max(cores() // worker.settings.workers, 1))
        try:
            starting = [start() for _ in range(worker.settings.workers)]
            versions = [_first_word(pipe) for pipe in starting]
            announce(versions[0])
            while True:
                wait([child.sentinel for child in children])
                for child in [child for child in children if not child.is_alive()]:
                    pipe = children.pop(child)
                    log.warning("A worker ended (%s). Starting another.", _last_word(pipe) or child.exitcode)
                    multiprocess.mark_process_dead(child.pid, shared)
                    time.sleep(_RESTART_SECONDS)
                    start()
        finally:
            worker.bound.close()  # or connections that no worker will take would still be accepted
            _stop(list(children), worker.settings.grace_seconds + _EXIT_SECONDS)


def _first_word(pipe: Connection) -> str:
    """Wait for a worker's version."""
    try:
        word = pipe.recv()
    except EOFError:
        raise TransientError("A worker died while it loaded the model.", "Try fewer --workers.") from None
    if isinstance(word, MunseoError):
        raise word
    return word


def _last_word(pipe: Connection) -> MunseoError | None:
    """The error with which a worker ended, if it sent one."""
    with pipe:
        try:
            word = pipe.recv()
        except (EOFError, ConnectionError):
            return None
    return word if isinstance(word, MunseoError) else None


def _stop(children: list[BaseProcess], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for child in children:
        child.terminate()
    for child in children:
        child.join(max(deadline - time.monotonic(), 0))
        child.kill()
