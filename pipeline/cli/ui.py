"""`munseo ui`."""

import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from typing import Annotated

import typer

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.workspace.layout import Workspace

# Munseo uses neither, and the job runner would start several more processes.
_SERVER_SETTINGS = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_ENABLE_AI_GATEWAY": "false"}


def ui(
    dataset: Annotated[
        str | None, typer.Argument(help="The data set to open. By default the first that has runs.")
    ] = None,
    run: Annotated[
        str | None, typer.Option(metavar="ID", help="Open this run, which the report names.")
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535)] = 5000,
    host: Annotated[
        str, typer.Option(help="There is no authentication, so think before you widen this.")
    ] = "127.0.0.1",
    browser: Annotated[bool, typer.Option(help="From a terminal, open the runs in the browser.")] = True,
) -> None:
    """Open MLflow on a data set's runs and their scores."""
    from pipeline.base.children import child_process
    from pipeline.base.ports import listen
    from pipeline.tracking.address import team_address
    from pipeline.tracking.outbox import send_waiting
    from pipeline.tracking.store import ui_command
    from pipeline.tracking.view import prepare_views, run_page

    workspace, team = Workspace.find(), team_address()
    if dataset:
        workspace.entry("datasets", dataset)
    if not team:
        listen(host, port).close()
    send_waiting(workspace)
    pages = prepare_views(workspace)
    if run:
        pages, dataset = {run: run_page(workspace, run)}, None
    if team:
        log.info("This workspace logs to the server that MLFLOW_TRACKING_URI names, %s", team)
        _show(team, pages, dataset, browser)
        return

    reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    address = f"http://[{reachable}]:{port}" if ":" in reachable else f"http://{reachable}:{port}"
    log.info("Starting MLflow at %s (Ctrl-C stops it)", address)
    path = workspace.state / f"ui-{port}.log"  # its line for every request would scroll the links away
    options = {"env": {**_SERVER_SETTINGS, **os.environ}, "stderr": subprocess.STDOUT}
    with (
        path.open("wb") as output,
        child_process(ui_command(workspace, host, port), stdout=output, **options) as server,
    ):
        if _comes_up(server, reachable, port):
            _show(address, pages, dataset, browser)
        if server.wait():
            raise MunseoError(f"MLflow's server ended with the code {server.returncode}.", f"See {path}.")


def _comes_up(server: subprocess.Popen, host: str, port: int) -> bool:
    """Wait until the server listens. False if it ends first."""
    while server.poll() is None:
        with suppress(OSError), socket.create_connection((host, port), timeout=1):
            return True
        time.sleep(0.2)
    return False


def _show(address: str, pages: dict[str, str], dataset: str | None, browser: bool) -> None:
    """Print the link of the wanted data set, or of each, and open the first."""
    if dataset:
        pages = {name: page for name, page in pages.items() if name == dataset}
    for name, page in pages.items():
        print(f"{name}: {address}{page}", flush=True)
    if not pages:
        log.info("%s has no runs yet. `dvc repro` makes them.", dataset or "This workspace")
    if browser and sys.stderr.isatty():
        typer.launch(address + next(iter(pages.values()), ""))
