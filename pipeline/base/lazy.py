"""Tables of components that are imported only when they are picked."""

import importlib
from collections.abc import Mapping
from typing import Any

from pipeline.base.errors import MunseoError, suggest


def pick(table: Mapping[str, str], name: str, what: str) -> Any:
    """Import the object that `table` gives for `name` as `module:attribute`."""
    if not isinstance(name, str) or name not in table:
        raise MunseoError(f"There is no {what} '{name}'.", suggest(name, table))
    module, attribute = table[name].split(":")
    return getattr(importlib.import_module(module), attribute)
