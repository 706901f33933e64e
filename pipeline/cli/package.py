"""`munseo package`."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.base.errors import MunseoError
from pipeline.cli import trained


def package(
    name: trained.Name,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder, or an earlier package.")],
    precision: trained.Precision = None,
    min_confidence: trained.MinConfidence = None,
    alias: trained.Alias = None,
    onnx: Annotated[bool, typer.Option(help="Run encoders on ONNX Runtime, and not on torch.")] = True,
) -> None:
    """Write a folder that serves a model without Munseo, with its requirements and a Dockerfile."""
    from pipeline.packaging import build
    from pipeline.packaging.origin import Origin
    from pipeline.workspace.layout import Workspace

    if trained.is_package(name, alias):
        raise MunseoError(f"{name} is a package already.", "Name the model that it was made from.")
    source = trained.find_model(name, alias, "cpu", precision, min_confidence)
    version = source.version()
    origin = Origin()
    if not trained.is_folder(name, alias):
        number = int(version) if isinstance(source, trained.Registered) else None
        origin = Origin.find(Workspace.find(), source.name, number)
    build.package(source, version, origin, out, onnx)
