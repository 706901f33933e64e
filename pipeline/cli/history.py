"""`munseo results`, `ui`, `versions` and `rollback`."""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.base.console import log
from pipeline.base.errors import MunseoError

if TYPE_CHECKING:
    from pipeline.tracking.registry import Registry

Name = Annotated[str, typer.Argument(help="An entry of `models` or `ensembles`.")]


def results() -> None:
    """Print the last run's table of results."""
    from pipeline.base.files import read_json
    from pipeline.report.terminal import print_results
    from pipeline.workspace.layout import Workspace

    summary = Workspace.find().root / "reports" / "summary.json"
    if not summary.exists():
        raise MunseoError("There are no results yet.", "Run `dvc repro`.")
    print_results(read_json(summary))


def ui(
    port: Annotated[int, typer.Option(min=1, max=65535)] = 5000,
    host: Annotated[
        str, typer.Option(help="There is no authentication, so think before you widen this.")
    ] = "127.0.0.1",
) -> None:
    """Open MLflow on this workspace's runs and models."""
    from pipeline.base.children import child_process
    from pipeline.base.ports import listen
    from pipeline.tracking.store import team_address, ui_command
    from pipeline.workspace.layout import Workspace

    if address := team_address():
        log.info("This workspace logs to the server that MLFLOW_TRACKING_URI names. Open %s", address)
        return
    listen(host, port).close()
    command = ui_command(Workspace.find(), host, port)
    log.info("Starting MLflow at http://%s:%d (Ctrl-C stops it)", host, port)
    # Its job runner, for features that Munseo doesn't use, would start several more processes.
    with child_process(command, env={"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", **os.environ}) as server:
        raise typer.Exit(server.wait())


def _registry(name: str) -> "Registry":
    from pipeline.tracking.registry import Registry
    from pipeline.workspace.layout import Workspace

    workspace = Workspace.find()
    workspace.section_of(name)
    return Registry(workspace, name)


def versions(name: Name) -> None:
    """List a model's registered versions, and why each was promoted or refused."""
    registry = _registry(name)
    champion = registry.resolve("champion")
    for version in registry.versions():
        outcome = "rolled back" if "rolled_back" in version.tags else version.tags.get("promotion", "")
        print(
            version.version,
            "champion" if int(version.version) == champion else outcome,
            version.tags.get("reason", ""),
            sep="\t",
        )


def rollback(name: Name) -> None:
    """Give @champion back to the version before."""
    registry = _registry(name)
    removed, restored = registry.roll_back()
    (registry.workspace.report("models", name) / "promotion.json").unlink(
        missing_ok=True
    )  # so the report is redone
    log.info(
        "%s@champion is version %d again, in place of %d. Restart any server of it.", name, restored, removed
    )


COMMANDS = (results, ui, versions, rollback)
