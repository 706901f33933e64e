"""What a package's `serve.py` runs."""

import argparse
import sys
from dataclasses import fields
from pathlib import Path

from pipeline.base.console import log, show_logs
from pipeline.base.errors import MunseoError
from pipeline.base.files import read_versioned
from pipeline.serving.settings import ServerSettings, flag
from pipeline.serving.source import Folder
from pipeline.serving.workers import serve

FORMAT = 1
SERVICE = "service.json"
MODEL = "model"


def packaged_source(package: Path, device: str = "cpu", precision: float | None = None) -> Folder:
    """The model in a package's folder. Its precision is by default the one that it was packaged with."""
    service = read_versioned(package / SERVICE, FORMAT)
    return Folder(
        name=service["name"],
        folder=package / MODEL,
        known_version=service["version"],
        device=device,
        precision=service["precision"] if precision is None else precision,
    )


def main(package: Path) -> None:
    parser = argparse.ArgumentParser(
        description="Serve the model in this folder. README.md has the routes.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    for option in fields(ServerSettings):
        parser.add_argument(
            flag(option.name), type=option.type, default=option.default, help=option.metadata["help"]
        )
    parser.add_argument("--precision", type=float, help=f"Overrides the target in {SERVICE}.")
    parser.add_argument("--device", default="cpu", help="For a model on torch: auto, cpu, cuda or mps.")
    options = vars(parser.parse_args())
    show_logs()
    try:
        source = packaged_source(package, options.pop("device"), options.pop("precision"))
        serve(source, ServerSettings(**options))
    except MunseoError as error:
        log.error("Error: %s", error)
        sys.exit(error.exit_code)
