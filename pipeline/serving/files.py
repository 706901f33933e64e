"""Open a file for prediction: in the model's own way of reading, and by the columns that it was trained on."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Self

from pipeline.base.columns import RowBatch
from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.corpus.batches import expected_rows, read_batches
from pipeline.corpus.own_way import has_same_layout, own_settings
from pipeline.corpus.read import TextTable, one_of_each_kind, open_text_tables
from pipeline.corpus.settings import NONE, ReadSettings


@dataclass(frozen=True)
class InputFile:
    """An open file, folder or archive, whose rows can be gone through once."""

    path: Path
    settings: ReadSettings
    """Those that it is read with."""
    first: TextTable | None
    """Its first table that has rows."""
    rest: Iterator[TextTable]

    @classmethod
    def open(cls, path: Path, settings: ReadSettings, allow_missing: bool = False) -> Self:
        """Open the first table. With `allow_missing`, some of the text columns are enough."""
        settings = settings.model_copy(update={"label": NONE})  # so that none is searched for
        tables = open_text_tables(path, settings, allow_missing=allow_missing)
        return cls(path, settings, next(tables, None), tables)

    def expected_rows(self) -> int | None:
        """About how many rows it has, if that is cheap to tell."""
        is_one_table = self.first and "/" not in self.first.table.name
        return expected_rows(self.first) if self.first and is_one_table else None

    def batches(self) -> Iterator[RowBatch]:
        """Yield every row, and then log what the readers warn of."""
        warnings = []
        for opened in chain([self.first] if self.first else [], self.rest):
            yield from read_batches(opened)
            warnings += [(opened.table.name, warning) for warning in opened.table.warnings]
        for warning in one_of_each_kind(warnings):
            log.warning("%s", warning)


def open_input(path: Path, settings: ReadSettings, trained_on: list[str], way: dict[str, Any]) -> InputFile:
    """Open a file for a model.

    Args:
        path: A file, folder or archive.
        settings: What the user says of it, which always holds.
        trained_on: The model's text columns.
        way: The model's own way of reading. It is tried first, and if it doesn't fit, the layout is guessed.
    """
    for own in own_settings(way, settings) if way and trained_on else ():
        with suppress(MunseoError):  # a fault of the file itself comes up again below
            opened = InputFile.open(path, own.model_copy(update={"text": settings.text or trained_on}))
            if opened.first and has_same_layout(way, opened.first.table, opened.first.sample[0].cells):
                return opened
    return InputFile.open(path, settings) if settings.text else _by_columns(path, settings, trained_on)


def _by_columns(path: Path, settings: ReadSettings, trained_on: list[str]) -> InputFile:
    """The text is the first of these that the file has.

    The columns `trained_on`; a column `text`; some of `trained_on`; the column that looks most like prose.
    """
    choices = [(trained_on, False)] if trained_on else []
    if len(trained_on) > 1:
        if "text" not in trained_on:
            choices.append((["text"], False))
        choices.append((trained_on, True))
    for columns, allow_missing in choices:
        with suppress(MunseoError):  # a fault other than a missing column comes up again below
            return InputFile.open(
                path, ReadSettings(**{**settings.model_dump(), "text": columns}), allow_missing
            )
    opened = InputFile.open(path, settings)
    if opened.first and len(opened.first.table.columns) > 1:
        if len(trained_on) > 1:
            log.warning("The model reads %s, which %s lacks.", " + ".join(trained_on), path.name)
        log.info("Guessed the text column: %s (--text changes it)", " + ".join(opened.first.roles.text))
    return opened
