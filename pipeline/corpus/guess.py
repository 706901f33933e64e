"""The settings that `munseo init` writes down, from a look at the top of the data."""

from dataclasses import dataclass
from itertools import islice
from pathlib import PurePath
from typing import Any
from urllib.parse import urlsplit

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.base.locate import Locator, is_url
from pipeline.corpus.leakage import GapCounter
from pipeline.corpus.preview import Preview
from pipeline.corpus.read import Findings, Reading, Row, read_source
from pipeline.corpus.readers.layout import parts_of
from pipeline.corpus.readers.table import SAMPLE_ROWS, Table
from pipeline.corpus.settings import NONE, DatasetSettings, as_list
from pipeline.corpus.values import PARTS, as_text
from pipeline.text.clean import clean
from pipeline.text.normalize import guess_language

LANGUAGE_SAMPLE_ROWS = 200
PLENTY_OF_TEXT = 3_000_000
"""Characters, or about a million Korean tokens: enough to learn word vectors from nothing."""


@dataclass(frozen=True)
class Look:
    """What the top of a data set shows."""

    guesses: dict[str, Any]
    """Keys for its entry: the language, and every guess on which all its tables agree."""
    targets: set[str]
    """Which of `label` and `title` it has, whether or not a column names them."""
    labels: set[str]
    """The labels of those rows."""
    preview: Preview
    """Of its first table with labels, or else of its first table."""
    has_little_text: bool
    """Whether the whole data set has fewer characters than `PLENTY_OF_TEXT`."""


def look(settings: DatasetSettings, locate: Locator) -> Look:
    """Read the top of each table of a data set, and log any warnings."""
    targets: set[str] = set()
    labels: set[str] = set()
    texts: list[str] = []
    tables: list[dict[str, Any]] = []
    characters = 0
    shown: tuple[Reading, list[Row]] | None = None
    findings, gaps = Findings(settings), GapCounter()
    for source in settings.sources():
        for reading in read_source(locate(source), settings, findings.row_filter):
            rows = list(islice(reading.rows, SAMPLE_ROWS))
            characters += sum(len(row.text) for row in rows)
            # A value of `where` may first come late in the file.
            while characters < PLENTY_OF_TEXT or findings.row_filter.has_unseen_values():
                if (further := next(reading.rows, None)) is None:
                    break
                characters += len(further.text)
            readable = [(row, bool(reading.labels(row.cells))) for row in rows if not row.problem]
            gaps.add(readable, reading.roles.text)
            texts += [
                clean(row.text, settings.clean) for row in rows[:LANGUAGE_SAMPLE_ROWS] if row.text.strip()
            ]
            labels.update(name for row in rows for name in reading.labels(row.cells) or [])
            targets |= _targets(reading, rows)
            findings.add(reading)
            tables.append(_column_guesses(reading) | _file_guesses(reading.table))
            if shown is None or (reading.roles.label and not shown[0].roles.label):
                shown = (reading, rows)
    for warning in [*findings.conclude(), *gaps.warnings()]:
        log.warning("%s", warning)
    if shown is None:
        kept = " that `where` keeps" if findings.row_filter.left_out else ""
        raise MunseoError(
            f"There are no rows{kept} in {', '.join(settings.sources())}.", "Name a file with data."
        )
    guesses = {"language": settings.language or guess_language(texts), **_agreed(tables, settings, targets)}
    preview = Preview.of(*shown, as_list(guesses.get("text")))
    return Look(guesses, targets, labels, preview, characters < PLENTY_OF_TEXT)


def _column_guesses(reading: Reading) -> dict[str, Any]:
    if reading.table.fixed:
        return {}
    roles = reading.roles
    text = roles.text if len(roles.text) > 1 else roles.text[0]
    # With other rows, a spare column could pass for the label on a later night.
    spare_columns = set(reading.table.columns) - {*roles.text, roles.title, roles.id, roles.split}
    label = roles.label or (NONE if spare_columns else None)
    return {"text": text, "label": label, "title": roles.title, "id": roles.id, "split": roles.split}


def _file_guesses(table: Table) -> dict[str, Any]:
    """How the file was read, as far as that was a guess. A workbook, JSON and Parquet say what they are."""
    facts = table.facts
    guesses = {"encoding": facts.get("encoding")}
    if table.fixed:
        guesses["format"] = facts["format"]
    if "separator" in facts:
        guesses["separator"] = {"\t": "tab", None: NONE}.get(facts["separator"], facts["separator"])
    if "header_end" in facts:
        guesses["header"] = f"{facts['header']}-{facts['header_end']}"
    elif "header" in facts:
        guesses["header"] = facts["header"] or NONE
    if "other_sheets" in facts:  # an only sheet may be named after its month
        guesses["sheet"] = facts["sheet"]
    return guesses


def _agreed(tables: list[dict[str, Any]], settings: DatasetSettings, targets: set[str]) -> dict[str, Any]:
    agreed = {
        key: name for key, name in tables[0].items() if name and all(t.get(key) == name for t in tables)
    }
    if settings.levels:
        agreed.pop("label", None)
    if settings.split.method not in (None, "given"):
        agreed.pop("split", None)  # a column of dates or groups is not a value for `split`
    if not settings.text and targets == {"label", "title"} and {"text", "title"} <= agreed.keys():
        # A subject line says much about the label. Title models get the body alone.
        agreed["text"] = [agreed["title"], *as_list(agreed["text"])]
    return agreed | {role: NONE for role in ("label", "title") if getattr(settings, role) == NONE}


def _targets(reading: Reading, top: list[Row]) -> set[str]:
    """Which of `label` and `title` a table has, going by its top rows."""
    roles = reading.roles
    # A column that is empty at the top may be filled further down.
    partial = len(top) == SAMPLE_ROWS and not reading.table.fixed
    found = set()
    if roles.label and (partial or any(reading.labels(row.cells) for row in top)):
        found.add("label")
    if roles.title and (partial or any(as_text(row.cells.get(roles.title)).strip() for row in top)):
        found.add("title")
    return found


def parts_by_name(paths: list[str]) -> str | list[str] | dict[str, str | list[str]]:
    """The value of `source` for these paths. Files named for train and test become those parts."""
    if len(paths) == 1:
        return paths[0]
    pure = [PurePath(urlsplit(path).path if is_url(path) else path) for path in paths]
    for names in ([path.name for path in pure], [path.parent.name for path in pure]):
        parts = parts_of(names)
        if any(parts):
            groups = {part: [p for p, its in zip(paths, parts, strict=True) if its == part] for part in PARTS}
            return {part: group if len(group) > 1 else group[0] for part, group in groups.items() if group}
    return list(paths)
