"""Rows to cleaned documents, or to rejections that say why."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from pipeline.base.locate import Locator
from pipeline.corpus.columns import Roles, cell
from pipeline.corpus.keys import Identifier, Identity
from pipeline.corpus.read import Reading, Row, joined_text, read_source
from pipeline.corpus.settings import DatasetSettings
from pipeline.corpus.values import as_name, as_text, part_named
from pipeline.text.clean import clean
from pipeline.text.labels import join_labels
from pipeline.text.normalize import normalize
from pipeline.text.settings import CleanSettings

SEVERAL_LABELS = "several labels"


class Document(NamedTuple):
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


class Rejection(NamedTuple):
    file: str
    row: int
    reason: str
    content: str


@dataclass
class DatasetReader:
    """Iterates once over a data set, and then knows how each file was read."""

    settings: DatasetSettings
    locate: Locator
    files: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    text_columns: list[str] = field(default_factory=list)
    """Of the first table with labels, or else of the first table. Empty for text without columns."""
    _count: int = 0

    @cached_property
    def _title_steps(self) -> CleanSettings:
        return self.settings.clean.model_copy(update={"boilerplate": False})

    def __iter__(self) -> Iterator[Document | Rejection]:
        for given, source in self.settings.parts():
            for reading in read_source(self.locate(source), self.settings, self.settings.split):
                rows = 0
                for item in self._items(reading, given):
                    rows += 1
                    yield item
                if not self.files or (reading.roles.label and not self._has_label_column()):
                    self.text_columns = [] if reading.table.fixed else reading.roles.text
                self.files.append({**reading.describe(), "rows": rows})
                self.warnings += reading.table.warnings

    def _has_label_column(self) -> bool:
        return any("label" in file["roles"] for file in self.files)

    def _items(self, reading: Reading, given: str | None) -> Iterator[Document | Rejection]:
        # Naming a method asks for a new split, whatever the files are called.
        own_split = self.settings.split.method in (None, "given")
        part = given or (reading.part if own_split else None)
        identify = Identifier(reading)
        overruled = 0
        for row in reading.rows:
            item = self._convert(row, reading.roles, identify, part, own_split)
            if isinstance(item, Document) and own_split and item.split_value:
                overruled += part_named(item.split_value) != item.part
            yield item
        if overruled:
            self.warnings.append(
                f"All of {reading.table.name} is used as {part}, though its column '{reading.roles.split}' "
                f"puts {overruled:,} rows elsewhere."
            )

    def _convert(
        self, row: Row, roles: Roles, identify: Identifier, part: str | None, own_split: bool
    ) -> Document | Rejection:
        cells, steps = row.columns, self.settings.clean
        text = clean(row.text, steps)
        label = cell(cells, roles.label)
        split_value = as_name(as_text(cell(cells, roles.split))) if roles.split else ""
        problem = row.problem
        if not problem and not text.strip():
            problem = "empty after cleaning" if row.text.strip() else "empty text"
        names = [as_text(item) for item in (label if isinstance(label, list) else [label])]
        if separator := self.settings.label_separator:
            names = [part for name in names for part in name.split(separator)]
        elif len(names) > 1:
            problem = problem or SEVERAL_LABELS
        label = as_name(names[0]) if len(names) == 1 else join_labels(map(as_name, names))
        if roles.split and own_split and not part:
            part = part_named(split_value)
            if not part and (split_value or label):
                problem = problem or "split is not train, validation or test"
        if problem:
            content = " | ".join(filter(None, map(as_text, cells.values())))
            return Rejection(row.file, row.number, problem if content.strip() else "empty row", content)
        self._count += 1
        name = normalize(as_text(cell(cells, roles.id))).strip() if roles.id else ""
        name = as_name(name) if name.endswith(".0") else name
        title = as_text(cell(cells, roles.title))
        title = title and " ".join(clean(title, self._title_steps).split())
        body = None
        if roles.title in roles.text:
            body = clean(joined_text(cells, [name for name in roles.text if name != roles.title]), steps)
        return Document(
            id=name or str(self._count),
            text=text,
            label=label or None,
            title=title or None,
            body=body,
            part=part,
            split_value=split_value,
            file=row.file,
            row=row.number,
            identity=identify(row, name),
        )
