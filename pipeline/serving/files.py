"""Opening a file for prediction, by the columns that the model was trained on."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.corpus.own_way import has_same_layout, own_settings
from pipeline.corpus.read import Row, read_rows
from pipeline.corpus.settings import ReadSettings


@dataclass(frozen=True)
class FileRows:
    """The rows of a file, which can be gone through once."""

    path: Path
    settings: ReadSettings
    """Those that it is read with."""
    first: list[Row]
    """The first row, if there is one."""
    rest: Iterator[Row]

    @classmethod
    def open(cls, path: Path, settings: ReadSettings, allow_missing: bool = False) -> "FileRows":
        rows = read_rows(path, settings, allow_missing=allow_missing)
        return cls(path, settings, list(islice(rows, 1)), rows)

    def __iter__(self) -> Iterator[Row]:
        return chain(self.first, self.rest)


def file_rows(
    path: Path, settings: ReadSettings, trained_on: list[str], way: dict[str, Any] | None = None
) -> FileRows:
    """Open a file in the model's own `way` of reading, or else by guessing its layout."""
    for own in own_settings(way, settings) if way and trained_on else ():
        with suppress(MunseoError):  # a fault of the file itself comes up again below
            rows = FileRows.open(path, own.model_copy(update={"text": settings.text or trained_on}))
            if rows.first and has_same_layout(way or {}, rows.first[0].columns):
                return rows
    return _by_columns(path, settings, trained_on)


def _by_columns(path: Path, settings: ReadSettings, trained_on: list[str]) -> FileRows:
    """Unless the user names the text, it is the first of these that the file has.

    The columns `trained_on`; a column `text`; some of `trained_on`; the column that looks most like prose.
    """
    if settings.text is not None:
        return FileRows.open(path, settings)
    choices = [(trained_on, False)] if trained_on else []
    if len(trained_on) > 1:
        if "text" not in trained_on:
            choices.append((["text"], False))
        choices.append((trained_on, True))
    for columns, allow_missing in choices:
        try:
            return FileRows.open(
                path, ReadSettings(**{**settings.model_dump(), "text": columns}), allow_missing
            )
        except MunseoError:
            continue  # a fault other than a missing column comes up again below
    rows = FileRows.open(path, settings)
    if rows.first and len(cells := rows.first[0].columns) > 1:
        guessed = next((name for name, value in cells.items() if value == rows.first[0].text), "")
        if len(trained_on) > 1:
            log.warning("The model reads %s, which %s lacks.", " + ".join(trained_on), path.name)
        log.info("Guessed the text column: %s (--text changes it)", guessed)
    return rows
