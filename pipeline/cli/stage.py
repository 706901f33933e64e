"""`munseo stage`: what dvc.yaml runs."""

import importlib
from typing import Annotated

import typer

from pipeline.base.errors import MunseoError, suggest
from pipeline.stages.table import STAGES


def stage(
    kind: str,
    name: Annotated[str | None, typer.Argument()] = None,
    format_: Annotated[
        int | None, typer.Option("--format", help="The version of the dvc.yaml that calls.")
    ] = None,
) -> None:
    """Run one stage. Use `dvc repro`, which knows what needs running."""
    from pipeline.base.files import check_format
    from pipeline.workspace.layout import FORMAT, Workspace

    commands = dict.fromkeys(each.command for each in STAGES.values())
    if kind not in commands:
        raise MunseoError(f"There is no stage '{kind}'.", suggest(kind, commands))
    if format_ is not None:
        check_format(format_, FORMAT, "This workspace's dvc.yaml")
    importlib.import_module(f"pipeline.stages.{kind}").run(Workspace.find(), *([name] if name else []))
