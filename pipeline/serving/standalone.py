"""What a package's `serve.py` runs."""

import argparse
import sys
from dataclasses import fields
from pathlib import Path

from pipeline.base.console import log, show_logs
from pipeline.base.errors import MunseoError
from pipeline.serving.settings import ServerSettings, flag
from pipeline.serving.source import SERVICE, packaged_source
from pipeline.serving.workers import serve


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
    parser.add_argument("--min-confidence", type=float, help=f"For titles: overrides that in {SERVICE}.")
    parser.add_argument("--device", default="cpu", help="For a model on torch: auto, cpu, cuda or mps.")
    options = vars(parser.parse_args())
    show_logs()
    try:
        thresholds = options.pop("precision"), options.pop("min_confidence")
        source = packaged_source(package, options.pop("device"), *thresholds)
        serve(source, ServerSettings(**options))
    except MunseoError as error:
        log.error("Error: %s", error)
        sys.exit(error.exit_code)
