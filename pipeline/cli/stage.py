"""`munseo stage`: what dvc.yaml runs."""

import argparse
import importlib
import sys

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
    module = importlib.import_module(f"pipeline.stages.{given.kind}")
    _spare_pandas()
    module.run(Workspace.find(), *names)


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
