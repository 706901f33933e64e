"""Libraries that only an optional extra installs."""

from importlib.util import find_spec

from pipeline.base.errors import MunseoError

EXTRAS = {"ray": "ray"}


def require(extra: str) -> None:
    if find_spec(EXTRAS[extra]) is None:
        raise MunseoError(
            f"This needs Munseo's `{extra}` extra, and {EXTRAS[extra]} is not installed.",
            f'Run: pip install "PATH/TO/munseo[{extra}]"',
        )
