"""Rows to cleaned documents, or to rejections that say why."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from pipeline.base.locate import Locator
from pipeline.base.messages import message
from pipeline.corpus.batches import in_batches
from pipeline.corpus.columns import Roles
from pipeline.corpus.keys import Identifier, Identity
from pipeline.corpus.labels import SEVERAL_LABELS, Renamer
from pipeline.corpus.leakage import GapCounter
from pipeline.corpus.names import last_step
from pipeline.corpus.own_way import way_of_reading
from pipeline.corpus.read import Findings, Reading, Row, joined_text, read_source
from pipeline.corpus.settings import DatasetSettings
from pipeline.corpus.values import as_name, as_text, fold, part_in_name, part_named
from pipeline.text.clean import clean, clean_all
from pipeline.text.labels import join_labels
from pipeline.text.normalize import normalize

MAX_KNOWN_LABELS = 10_000


class Document(NamedTuple):
    """A cleaned row, before deduplicating and splitting."""

    id: str
    text: str
    label: str | None
    title: str | None
    body: str | None
    """The text without the title, if the title is one of the text's columns."""
    part: str | None
    """The part that the data puts it in."""
    split_value: str
    """Its date or group, if the split goes by one."""
    file: str
    row: int
    identity: Identity
    context: str | None
    """The cells that only reviewers see, as a JSON object, if the data set names any."""


class Rejection(NamedTuple):
    """A row that does not become a document."""

    file: str
    row: int
    reason: str
    content: str


class _RowLabels(NamedTuple):
    joined: str | None
    """After renaming, in the form of `Document.label`."""
    has_any: bool
    """Before renaming."""
    problem: str


class DatasetReader:
    """Iterates once over a data set, and then knows how each file was read."""

    def __init__(self, settings: DatasetSettings, locate: Locator, decided: Iterable[str] = ()) -> None:
        """`decided` has the labels that reviewers gave, which `rename` may name though the source lacks them."""
        self.settings = settings
        self.locate = locate
        self.files: list[dict[str, Any]] = []
        self.warnings: list[str] = []
        self.text_columns: list[str] = []
        """Of the first table with labels, or else of the first table. Empty for text without columns."""
        self.way_of_reading: dict[str, Any] = {}
        """How that table was read, which `munseo predict` tries first."""
        self.filtered = 0
        """The number of rows that `where` left out."""
        self._gaps = GapCounter()
        self._count = 0
        # On levels, `arrange_labels` renames, once it knows the whole tree.
        self._rename = Renamer({} if settings.levels else settings.rename, [*settings.classes, *decided])
        self._title_steps = settings.clean.model_copy(update={"boilerplate": False})
        # Naming a method asks for a new split, whatever the files are called.
        self._own_split = settings.split.method in (None, "given")

    def __iter__(self) -> Iterator[Document | Rejection]:
        findings = Findings(self.settings)
        pooled = []
        for given, source in self.settings.parts():
            for reading in read_source(self.locate(source), self.settings, findings.row_filter):
                part = given or (reading.part if self._own_split else None)
                rows = 0
                for item in self._items(reading, part):
                    rows += 1
                    yield item
                if not self.files or (reading.roles.label and not self._has_label_column()):
                    self.text_columns = [] if reading.table.fixed else reading.roles.text
                    self.way_of_reading = way_of_reading(reading.table, self.settings)
                if self._own_split and not part and not reading.roles.split:
                    pooled.append(reading.table.name)
                self.files.append({**reading.describe(), "rows": rows})
                reading.table.warnings += _rival_warnings(reading)
                findings.add(reading)
        self.filtered = findings.row_filter.left_out
        self.warnings = [
            *findings.conclude(),
            *self._gaps.warnings(),
            *_pooled_test_warnings(pooled),
            *self._rename.warnings(),
        ]

    def _has_label_column(self) -> bool:
        return any("label" in file["roles"] for file in self.files)

    def _items(self, reading: Reading, part: str | None) -> Iterator[Document | Rejection]:
        identify = Identifier(reading)
        overruled = 0
        known_labels: dict[str, _RowLabels] = {}
        for rows in in_batches(reading.rows):
            texts = clean_all([row.text for row in rows], self.settings.clean)
            ids = [_id(_cell(row, reading.roles.id)) for row in rows]
            labels = [self._labels(row, reading, known_labels) for row in rows]
            readable = [
                (row, found.has_any) for row, found in zip(rows, labels, strict=True) if not row.problem
            ]
            self._gaps.add(readable, reading.roles.text)
            for fields in zip(rows, texts, labels, ids, identify(rows, ids), strict=True):
                item = self._convert(*fields, reading.roles, part)
                if self._own_split and isinstance(item, Document) and item.split_value:
                    overruled += part_named(item.split_value) != item.part
                yield item
        if overruled:
            reading.table.warnings.append(
                message(
                    "split_overruled",
                    "All of {table} is used as {part}, though its column '{column}' puts {rows:,} rows elsewhere.",
                    table=reading.table.name,
                    part=part,
                    column=reading.roles.split,
                    rows=overruled,
                )
            )

    def _labels(self, row: Row, reading: Reading, known: dict[str, _RowLabels]) -> _RowLabels:
        """Read a row's labels. `known` remembers them by their cell, since a label column has few values."""
        columns = reading.labels.columns
        cell = row.cells.get(columns[0]) if len(columns) == 1 else None if columns else ""
        if type(cell) is str and cell in known:
            return known[cell]
        stored = reading.labels(row.cells)
        labels = self._rename(stored or [])
        problem = ""
        if stored is None:
            problem = reading.labels.problem
        elif len(labels) > 1 and not self.settings.multi_label:
            problem = SEVERAL_LABELS
        found = _RowLabels(join_labels(labels) or None, bool(stored), problem)
        if type(cell) is str and len(known) < MAX_KNOWN_LABELS:
            known[cell] = found
        return found

    def _convert(
        self,
        row: Row,
        text: str,
        labels: _RowLabels,
        id_: str,
        identity: Identity,
        roles: Roles,
        part: str | None,
    ) -> Document | Rejection:
        """`text` is the row's, cleaned."""
        problem = row.problem
        if not problem and not text.strip():
            problem = "empty after cleaning" if row.text.strip() else "empty text"
        problem = problem or labels.problem
        split_value = as_name(_cell(row, roles.split)) if roles.split else ""
        if roles.split and self._own_split and not part:
            part = part_named(split_value)
            if not part and (split_value or labels.joined):
                problem = problem or "split is not train, validation or test"
        if problem:
            content = " | ".join(filter(None, map(as_text, row.columns.values())))
            return Rejection(row.file, row.number, problem if content.strip() else "empty row", content)
        self._count += 1
        title = body = None
        if roles.title:
            title = " ".join(clean(_cell(row, roles.title), self._title_steps).split()) or None
        if roles.title in roles.text:
            rest = [column for column in roles.text if column != roles.title]
            body = clean(joined_text(row.cells, rest), self.settings.clean)
        context = self._context(row, roles.context) if roles.context else None
        id_ = id_ or str(self._count)
        return Document(
            id_, text, labels.joined, title, body, part, split_value, row.file, row.number, identity, context
        )

    def _context(self, row: Row, columns: list[str]) -> str:
        """The cells are cleaned as a title is, so masked details stay masked."""
        cells = {column: clean(_cell(row, column), self._title_steps) for column in columns}
        return json.dumps(cells, ensure_ascii=False)


def _id(cell: str) -> str:
    """An id as it is stored: trimmed, and `7.0` is `7`."""
    if cell.isascii() and cell.isalnum():
        return cell
    name = normalize(cell).strip()
    return as_name(name) if name.endswith(".0") else name


def _cell(row: Row, column: str | None) -> str:
    return as_text(row.cells.get(column)) if column else ""


def _rival_warnings(reading: Reading) -> Iterator[str]:
    """Name the other columns that could be a guessed text or label, unless it is called just that."""
    roles = reading.roles
    for role, taken in (("text", roles.text[0]), ("label", roles.label)):
        if isinstance(taken, str) and fold(last_step(taken)) != role and (rivals := roles.rivals.get(role)):
            yield message(
                "rival_columns",
                "In {table}, '{taken}' is taken as the {role}, and not {rivals}. Set `{role}` (--{role}) to choose.",
                table=reading.table.name,
                taken=taken,
                role=role,
                rivals=", ".join(rivals[:10]),
            )


def _pooled_test_warnings(pooled: list[str]) -> list[str]:
    """`pooled` is the tables that were given no part, and so are split together."""
    held_out = [name for name in pooled if part_in_name(name.rsplit("/", 1)[-1]) in ("validation", "test")]
    if not held_out or len(pooled) == 1:
        return []
    return [
        message(
            "pooled_test",
            "{table} is named like a held-out part, but is pooled with the other files and split again. "
            "To keep it apart, write `source: {{train: FILE, test: FILE}}`; to pool it, `split: hash`.",
            table=held_out[0],
        )
    ]
