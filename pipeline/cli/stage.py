"""`munseo stage`: what dvc.yaml runs."""

import argparse
import importlib

from pipeline.base.files import check_format
from pipeline.stages.table import STAGES
from pipeline.workspace.layout import FORMAT, Workspace


def stage(words: list[str]) -> None:
    """Run one stage. Use `dvc repro`, which knows what needs running."""
    parser = argparse.ArgumentParser("munseo stage", description=stage.__doc__)
    parser.add_argument("kind", choices=dict.fromkeys(each.command for each in STAGES.values()))
    parser.add_argument("name", nargs="?", help="The entry.")
    parser.add_argument("--format", type=int, default=FORMAT, help="The version of the dvc.yaml that calls.")
    given = parser.parse_args(words)
    check_format(given.format, FORMAT, "This workspace's dvc.yaml")
    names = [given.name] if given.name else []
    importlib.import_module(f"pipeline.stages.{given.kind}").run(Workspace.find(), *names)
