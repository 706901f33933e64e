"""A real Prefect server for a workspace. Prefect's temporary one never fires a schedule."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count

import httpx
import psutil
from filelock import FileLock, Timeout

from pipeline.base.children import child_process, stop_family
from pipeline.base.console import log
from pipeline.base.errors import MunseoError, TransientError
from pipeline.base.files import read_json, write_json
from pipeline.base.ports import LOOPBACK, free_port, listen
from pipeline.workspace.layout import Workspace

_START_SECONDS = 300
_SETTINGS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "10",
    "PREFECT_RUNNER_POLL_FREQUENCY": "5",
}


def _answers(api: str) -> bool:
    """Any reply will do: a team's server may want a key, which Prefect's client has."""
    try:
        return httpx.get(f"{api.rstrip('/')}/health", timeout=10).status_code < 500
    except (httpx.HTTPError, httpx.InvalidURL):
        return False


@contextmanager
def prefect_server(
    workspace: Workspace, wait: float, scheduling: bool = False, port: int | None = None
) -> Iterator[str]:
    """Point Prefect at the server that PREFECT_API_URL names, or at a local one that stops with the block.

    Enter this before Prefect is imported. A single run shares the server of a schedule that is running.
    """
    for key, value in _SETTINGS.items():
        os.environ.setdefault(key, value)
    if api := os.environ.get("PREFECT_API_URL"):
        if not _answers(api):
            raise TransientError(
                f"No Prefect server answers at {api}.", "Start it, or unset PREFECT_API_URL."
            )
        yield api
        return
    home = workspace.state / "prefect"
    home.mkdir(parents=True, exist_ok=True)
    os.environ["PREFECT_HOME"] = str(home)
    lock, note = FileLock(home / "server.lock"), home / "server.json"
    for key in ("NO_PROXY", "no_proxy"):
        os.environ[key] = ",".join(
            filter(None, [os.environ.get(key) or os.environ.get(key.swapcase()), LOOPBACK])
        )
    for waited in count():
        with suppress(Timeout):
            lock.acquire(timeout=1)
            break
        if note.exists() and (running := read_json(note))["scheduling"]:
            if scheduling:
                raise MunseoError(
                    "This workspace is on a schedule already.", "Stop that `munseo schedule` first."
                )
            os.environ["PREFECT_API_URL"] = running["api"]
            yield running["api"]
            return
        if waited >= wait:
            raise TransientError(
                "Another flow is running in this workspace.", "Start again when it has ended."
            )
        if not waited:
            log.info("Another flow is running in this workspace. Waiting up to %.0f s for it to end.", wait)
    try:
        with _local_server(workspace, port or free_port(), scheduling) as api:
            yield api
    finally:
        lock.release()


@contextmanager
def _local_server(workspace: Workspace, port: int, scheduling: bool) -> Iterator[str]:
    home = workspace.state / "prefect"
    note, api = home / "server.json", f"http://{LOOPBACK}:{port}/api"
    if note.exists():  # the last command was killed, and its server may have lived on
        last = read_json(note)
        with suppress(psutil.Error):
            if (orphan := psutil.Process(last["pid"])).create_time() == last["born"]:
                stop_family(orphan)
    listen(LOOPBACK, port).close()
    os.environ["PREFECT_API_URL"] = api
    command = [sys.executable, "-m", "prefect", "server", "start", "--host", LOOPBACK, "--port", str(port)]
    if not scheduling:
        command.append("--no-ui")
    log.info("Starting a Prefect server at http://%s:%d", LOOPBACK, port)
    with (
        (home / "server.log").open("wb") as output,
        # In a session of its own, so that Ctrl-C stops the flow first and the flow can still report that.
        child_process(
            command,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        ) as server,
    ):
        about = {"pid": server.pid, "born": psutil.Process(server.pid).create_time(), "api": api}
        write_json(note, {**about, "scheduling": False})
        deadline = time.monotonic() + _START_SECONDS
        while not _answers(api):
            if server.poll() is not None or time.monotonic() > deadline:
                raise TransientError("The Prefect server did not start.", f"See {home / 'server.log'}.")
            time.sleep(0.3)
        write_json(note, {**about, "scheduling": scheduling})
        yield api
    note.unlink(missing_ok=True)
