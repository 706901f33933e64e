"""The settings that `munseo init` writes down, from a look at the top of the data."""

from itertools import islice
from pathlib import PurePath
from typing import Any
from urllib.parse import urlsplit

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.base.locate import Locator, is_url
from pipeline.corpus.read import Findings, Reading, Row, read_source
from pipeline.corpus.readers.layout import parts_of
from pipeline.corpus.readers.table import SAMPLE_ROWS
from pipeline.corpus.settings import NONE, DatasetSettings, as_list
from pipeline.corpus.values import PARTS, as_text
from pipeline.text.clean import clean
from pipeline.text.normalize import guess_language


def look(settings: DatasetSettings, locate: Locator) -> tuple[dict[str, Any], set[str]]:
    """The guesses: `language`, and those of `text`, `label`, `title` and `split` on which all tables agree.

    And which of `label` and `title` the data has, whether or not a column names them.
    """
    present: set[str] = set()
    texts: list[str] = []
    tables: list[dict[str, Any]] = []
    findings = Findings(settings)
    for source in settings.sources():
        for reading in read_source(locate(source), settings):
            rows = list(islice(reading.rows, SAMPLE_ROWS))
            texts += [clean(row.text, settings.clean) for row in rows[:200] if row.text.strip()]
            present |= _targets(reading, rows)
            findings.add(reading)
            roles = reading.roles
            text = roles.text if len(roles.text) > 1 else roles.text[0]
            found = {"text": text, "label": roles.label, "title": roles.title, "split": roles.split}
            tables.append({} if reading.table.fixed else found)
    if not tables:
        raise MunseoError(f"There are no rows in {', '.join(settings.sources())}.", "Name a file with data.")
    for warning in findings.conclude():
        log.warning("%s", warning)
    agreed = {
        key: name for key, name in tables[0].items() if name and all(t.get(key) == name for t in tables)
    }
    if settings.split.method not in (None, "given"):
        agreed.pop("split", None)  # a column of dates or groups is not a value for `split`
    if not settings.text and present == {"label", "title"} and {"text", "title"} <= agreed.keys():
        # A subject line says much about the label. Title models get the body alone.
        agreed["text"] = [agreed["title"], *as_list(agreed["text"])]
    agreed.update({role: NONE for role in ("label", "title") if getattr(settings, role) == NONE})
    return {"language": settings.language or guess_language(texts), **agreed}, present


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
