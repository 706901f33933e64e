"""A model's own way of reading: how its training table was read, to be tried first on a new file."""

from collections.abc import Iterator
from typing import Any

from pipeline.corpus.names import is_listed
from pipeline.corpus.readers.table import Table
from pipeline.corpus.settings import ReadSettings, as_list


def way_of_reading(table: Table, settings: ReadSettings) -> dict[str, Any]:
    """Return what a new file of the same export shares with this table, for the model's manifest.

    The header's row is not part of it: the model's column names find that, wherever it is.
    """
    way: dict[str, Any] = {}
    if settings.encoding:
        way["encoding"] = settings.encoding
    if table.facts.get("separator"):
        way["separator"] = table.facts["separator"]
    if "sheet" in table.facts and len(as_list(settings.sheet)) == 1:
        way["sheet"] = table.facts["sheet"]
    if "header" in table.facts and not table.named:
        way["headerless_columns"] = len(table.columns)
    if limits := settings.limits.model_dump(exclude_defaults=True):
        way["limits"] = limits
    return way


def own_settings(way: dict[str, Any], given: ReadSettings) -> Iterator[ReadSettings]:
    """Yield the settings to try in turn. What the user has `given` stays as it is."""
    own: dict[str, Any] = {key: way[key] for key in ("separator", "sheet", "limits") if key in way}
    if "headerless_columns" in way:
        own["header"] = 0
    # Most bytes are valid in an older encoding, whereas valid UTF-8 is never an accident.
    for encoding in dict.fromkeys(["utf-8", way.get("encoding", "utf-8")]):
        yield ReadSettings(**{**own, "encoding": encoding, **given.model_dump(exclude_defaults=True)})


def has_same_layout(way: dict[str, Any], table: Table, first_row: dict[str, Any]) -> bool:
    """Whether a table that was opened in the model's way, and has its text columns, is read rightly so."""
    if table.facts.get("separator") and len(table.columns) == 1:
        return False  # the header doesn't use the separator, so in the rows it may be punctuation
    if "headerless_columns" not in way:
        return True
    # Without column names to go by, it must have as many columns, and no row of names at its top.
    has_names = any(isinstance(cell, str) and is_listed(cell) for cell in first_row.values())
    return len(table.columns) == way["headerless_columns"] and not has_names
