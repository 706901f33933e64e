"""`munseo stage`: what dvc.yaml runs."""

import argparse
import importlib
import os
import sys

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.base.files import check_format
from pipeline.stages.table import STAGES
from pipeline.workspace.layout import FORMAT, Workspace
from pipeline.workspace.locks import IN_FLOW


def stage(words: list[str]) -> None:
    """Run one stage. Use `dvc repro`, which knows what needs running."""
    parser = argparse.ArgumentParser("munseo stage", description=stage.__doc__)
    parser.add_argument("kind", choices=dict.fromkeys(each.command for each in STAGES.values()))
    parser.add_argument("name", nargs="?", help="The entry.")
    parser.add_argument("--format", type=int, default=FORMAT, help="The version of the dvc.yaml that calls.")
    given = parser.parse_args(words)
    check_format(given.format, FORMAT, "This workspace's dvc.yaml")
    names = [given.name] if given.name else []
    module = importlib.import_module(f"pipeline.stages.{given.kind}")
    _spare_pandas()
    workspace = Workspace.find()
    try:
        module.run(workspace, *names)
    except Exception as error:
        if not os.environ.get(IN_FLOW):  # a flow may try again, and notes its failures at its end
            _note_failure(workspace, "@".join([given.kind, *names]), error)
        raise


def _note_failure(workspace: Workspace, stage_name: str, error: Exception) -> None:
    from flows.failure import note_failure

    reason = str(error) if isinstance(error, MunseoError) else f"{type(error).__name__}: {error}"
    try:
        note_failure(workspace, {stage_name: reason})
    except (OSError, MunseoError) as second:  # as on a full disk; the stage's own error matters more
        log.warning("The report could not be marked as out of date: %s", second)


def _spare_pandas() -> None:
    """pyarrow imports pandas to see whether its first array is made from a Series. No stage gives it one.

    If that import fails, pyarrow tries it again only when it is asked for a DataFrame.
    """
    if "pyarrow" in sys.modules and "pandas" not in sys.modules:
        sys.meta_path.insert(0, _NoPandas)
        try:
            sys.modules["pyarrow"].array([0]).to_numpy()
        finally:
            sys.meta_path.remove(_NoPandas)


class _NoPandas:
    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)
