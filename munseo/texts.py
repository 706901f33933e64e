"""Texts from whatever a notebook holds them in."""

import math
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from pipeline.base.console import log
from pipeline.base.errors import MunseoError


def is_pandas(given: Any) -> bool:
    """Whether it is a Series or a DataFrame. pandas is not imported to find out."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(given, pandas.Series | pandas.DataFrame)


def as_texts(given: Any, columns: Sequence[str] = ()) -> list[str]:
    """A text for each row. A DataFrame gives the model's `columns` joined; a missing value is an empty text."""
    if isinstance(given, str):
        return [given]
    if isinstance(given, Mapping):  # iterating would give its keys
        raise MunseoError("This takes texts, not a mapping.", "Give a list, a Series or a DataFrame.")
    if not is_pandas(given):
        rows = given[:, 0] if getattr(given, "shape", ())[1:] == (1,) else given
        return [_as_text(row) for row in rows]
    table = given.to_frame() if given.ndim == 1 else given[_choose_columns(list(given.columns), columns)]
    cells = table.astype(object).where(table.notna(), "").to_numpy().tolist()
    return ["\n".join(str(cell) for cell in row if cell != "") for row in cells]


def text_columns(given: Any) -> list[str]:
    """The name of the column that `as_texts` reads by default, if it has one."""
    if not is_pandas(given):
        return []
    names = [given.name] if given.ndim == 1 else _choose_columns(list(given.columns), ())
    return [name for name in names if isinstance(name, str)]


def _as_text(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if not isinstance(value, str):
        raise MunseoError(f"A text must be a string, not {value!r}.", "Give one string for each row.")
    return str(value)


def _choose_columns(present: list[Any], wanted: Sequence[str]) -> list[Any]:
    if found := [name for name in wanted if name in present]:
        if lacking := [name for name in wanted if name not in present]:
            log.warning("The model also reads the column %s, which the DataFrame lacks.", ", ".join(lacking))
        return found
    if "text" in present:
        return ["text"]
    if len(present) == 1:
        return present
    raise MunseoError(
        f"The DataFrame has no column {' or '.join(repr(name) for name in dict.fromkeys([*wanted, 'text']))}.",
        "Pass the text column alone, as in frame['body'].",
    )
