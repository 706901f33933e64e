"""Read a labelled file as a stored model would meet it: by its columns, and cleaned in its way."""

import re
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.base.locate import Locator
from pipeline.corpus.columns import match_column, no_column
from pipeline.corpus.dates import parse_dates
from pipeline.corpus.documents import DatasetReader, Document, Rejection
from pipeline.corpus.names import usual_levels
from pipeline.corpus.readers.layout import source_tables
from pipeline.corpus.settings import NONE, DatasetSettings, as_list
from pipeline.evaluation.levels import TruthReader
from pipeline.runtime.model import TrainedModel
from pipeline.text.tree import LabelPath

_FULL_DATE = re.compile(
    r"\d{2,4}\D{1,2}\d{1,2}\D{1,2}\d|\d{1,2}[-./] ?\d{1,2}[-./] ?\d{4}"
    r"|20\d\d[01]\d[0-3]\d(?:\d{6})?$"  # 20260131, perhaps with the time
    r"|(?:\d\d?[ -][A-Za-z]{3,9}|[A-Za-z]{3,9} \d\d?),?[ -]\d{4}"  # 31 Jan 2026, Jan 31, 2026
)
_MIN_DATE_SHARE = 0.9
_NO_DATE = "(no date)"
_EMPTY = "(empty)"


@dataclass
class LabelledFile:
    """The rows that can be scored. Each list has a value for each."""

    texts: list[str] = field(default_factory=list)
    """Cleaned."""
    targets: list[str] = field(default_factory=list)
    """The true labels, in the form of `Documents.labels`, or the true titles."""
    parts: list[str] = field(default_factory=list)
    """The value or the month that `--by` puts the row under."""
    paths: list[LabelPath] = field(default_factory=list)
    """Only for a model with a tree: the true paths, which may stop at a parent."""
    left_out: Counter[str] = field(default_factory=Counter)
    """The other rows, by reason."""


def read_labelled(
    path: Path, model: TrainedModel, given: dict[str, Any], defaults: dict[str, Any], by: str | None
) -> LabelledFile:
    """Read the rows that have a label or, for a title model, a title.

    Args:
        path: A file or folder.
        model: Its cleaning is applied.
        given: The keys of a `datasets:` entry that the user typed.
        defaults: The same keys as the model was trained with. Columns that the file lacks are guessed.
        by: A column to divide the rows by.
    """
    target = model.model.target
    entry = {"source": str(path), **given, "clean": vars(model.text.cleaning)}
    defaults = _usable(defaults, path, DatasetSettings.parse(entry, "evaluate"), by)
    if given.keys() & {"label", "levels"}:
        defaults.pop("levels", None)
    if "levels" in given | defaults:
        defaults.pop("label", None)
    entry = {**defaults, **entry}
    entry["split"] = {"method": "group", "column": by} if by else "hash"
    reader = DatasetReader(DatasetSettings.parse(entry, "evaluate"), Locator(Path(), Path()))

    found = LabelledFile()
    tree = model.levels.tree if model.levels else None
    in_tree = TruthReader(tree, reader.settings) if tree else None
    for item in reader:
        if isinstance(item, Rejection):
            found.left_out[item.reason] += 1
            continue
        truth = getattr(item, target)
        if truth and tree and in_tree:
            true_path = in_tree.path(truth)
            truth = true_path and tree.label(true_path)
            found.paths += [true_path] if true_path else []
        if truth:
            found.texts.append(_model_input(item, target))
            found.targets.append(truth)
            found.parts.append(item.split_value or _EMPTY)
        else:
            found.left_out[f"no {target}"] += 1
    if not found.texts:
        raise MunseoError(
            f"{path.name} has no row with a text and a {target}.",
            f"Name the columns with --text and --{target}. `munseo inspect` shows how it is read.",
        )
    _tell_reading(reader, target)
    found.parts = _months(found.parts)
    return found


def _usable(
    defaults: dict[str, Any], path: Path, settings: DatasetSettings, by: str | None
) -> dict[str, Any]:
    """Drop the defaults that name a column which the file's first table lacks, and check `by`."""
    with closing(source_tables(path, settings)) as tables:  # type: ignore[type-var]
        table, _ = next(tables, (None, None))
    if table is None:
        return {}
    if by and not match_column(table, by):
        raise no_column(table, by, "--by")

    def is_usable(key: str, value: Any) -> bool:
        if key not in ("text", "label", "levels", "title"):
            return True
        names = [str(name) for name in (value if isinstance(value, list) else [value])]
        return not table.fixed and NONE not in names and all(name in table.columns for name in names)

    usable = {key: value for key, value in defaults.items() if value and is_usable(key, value)}
    levels = usual_levels(table.columns)
    if defaults.get("levels") and len(levels) > 1 and usable.keys().isdisjoint(["label", "levels"]):
        usable["levels"] = levels  # the file has its own names for the model's levels
    return usable


def _model_input(document: Document, target: str) -> str:
    """A title model must never find the title in its input."""
    return document.body if target == "title" and document.body is not None else document.text


def _tell_reading(reader: DatasetReader, target: str) -> None:
    roles = next(file["roles"] for file in reader.files if target in file["roles"])
    log.info(
        "Text: %s. %s: %s.", " + ".join(roles["text"]), target.title(), " + ".join(as_list(roles[target]))
    )
    for warning in reader.warnings:
        if not warning.startswith("`rename`"):  # that is the training data's, and need not apply here
            log.warning("%s", warning)


def _months(values: list[str]) -> list[str]:
    """Turn a column of dates, but for a few stray cells, into their months. Any other column stays as it is."""
    filled = [value for value in values if value != _EMPTY]
    min_dates = _MIN_DATE_SHARE * len(filled)
    like_dates = list(filter(_FULL_DATE.match, filled))
    if len(like_dates) < min_dates:
        return values
    distinct = sorted(set(like_dates))
    month_of = {_EMPTY: _EMPTY}
    for value, seconds in zip(distinct, parse_dates([_local(each) for each in distinct], None), strict=True):
        if seconds is not None:
            month_of[value] = f"{datetime.fromtimestamp(seconds, UTC):%Y-%m}"
    if sum(value in month_of for value in filled) < min_dates:
        return values
    return [month_of.get(value, _NO_DATE) for value in values]


def _local(date: str) -> str:
    """Drop a time zone, so that a month begins at the writer's midnight."""
    return re.sub(r"(:\d\d(?:\.\d+)?) ?(?:[+-]\d\d:?\d\d|[A-Z]{1,2}[SD]T)$", r"\1", date)
