"""Which column is the text, the label and so on: as the user says, else by name, else by content."""

from dataclasses import dataclass, field
from typing import Any

from pipeline.base.errors import MunseoError, suggest
from pipeline.corpus.labels import label_names
from pipeline.corpus.names import NAMES, by_rank, last_step, rank
from pipeline.corpus.readers.table import SAMPLE_ROWS, Record, Table
from pipeline.corpus.settings import NONE, DatasetSettings, ReadSettings, as_list
from pipeline.corpus.values import as_name, as_text, fold, is_code, is_figure, is_structure, part_named

_LONGEST_LABEL = 60


@dataclass(frozen=True)
class Roles:
    """The column that each part of a document comes from."""

    text: list[str]
    label: str | list[str] | None = None
    title: str | None = None
    id: str | None = None
    split: str | None = None
    """The column that the split goes by: part names, dates or groups."""
    missing: dict[str, MunseoError] = field(default_factory=dict)
    """For each role whose named column this table lacks, the error to raise if that can't be borne."""


def find_text(table: Table, sample: list[Record], settings: ReadSettings) -> Roles:
    """The text columns alone, as prediction needs them. Only if all the named ones are missing is it an error."""
    if table.fixed:
        return Roles(["text"])
    return _Guesser(table, sample).text_roles(as_list(settings.text))


def find_roles(table: Table, sample: list[Record], settings: DatasetSettings) -> Roles:
    """Every role, as training needs them."""
    if table.fixed:
        return _fixed_roles(table, settings)
    return _Guesser(table, sample, settings.label_separator).roles(settings)


def _fixed_roles(table: Table, settings: DatasetSettings) -> Roles:
    def no_column(role: str, name: str) -> MunseoError:
        return MunseoError(
            f"{table.name} was read as plain text, so it has no column '{name}'.",
            f"If it is a table, set `separator` (--separator); otherwise remove `{role}`.",
        )

    def column(name: str) -> str | None:
        return name if name in table.columns else None

    if settings.split.column not in (None, NONE):
        raise no_column("split", str(settings.split.column))
    label = None if settings.label == NONE else column("label")
    missing = {}
    if settings.label not in (None, NONE) and not label:
        missing["label"] = no_column("label", as_list(settings.label)[0])
    return Roles(["text"], label, column("first-line"), column("id"), missing=missing)


def _prose_length(cell: Any) -> int:
    """The characters in a cell that could be a document's: none in figures, codes and nested data."""
    if is_structure(cell):
        return 0
    texts = [as_text(item).strip() for item in (cell if isinstance(cell, list) else [cell])]
    return sum(len(text) for text in texts if not is_code(text))


class _Guesser:
    """Hands out a table's columns, each to one role, going by a sample of its rows."""

    def __init__(self, table: Table, sample: list[Record], label_separator: str | None = None) -> None:
        self.table = table
        self.label_separator = label_separator
        self.rows = [record.cells for record in sample if not record.problem] or [r.cells for r in sample]
        self.saw_all_rows = len(sample) < SAMPLE_ROWS
        self.values = {
            column: [text for cells in self.rows if (text := as_text(cells.get(column)).strip())]
            for column in table.columns
        }
        self.prose = {
            column: sum(_prose_length(cells.get(column)) for cells in self.rows) for column in table.columns
        }
        self.free = list(table.columns)

    def text_roles(self, names: list[str]) -> Roles:
        """The named text columns that are there. One named for the text stands in for a missing body."""
        absent = [name for name in names if not self._find(name, "text")]
        if absent == names:
            return Roles([self._take(name, "text") for name in names] or self._text())
        text = [self._take(name, "text") for name in names if name not in absent]
        if any(rank(last_step(name), "title") is None for name in absent):
            text += [column for column in self._by_name("text") if self.prose[column]][:1]
        return Roles(text, missing={"text": self._no_column(absent[0], "text")} if absent else {})

    def roles(self, settings: DatasetSettings) -> Roles:
        """The columns that the settings name, and guesses for the other roles."""
        split = settings.split
        text = [self._take(name, "text") for name in as_list(settings.text)]
        asked = {"label": settings.label, "title": settings.title, "id": settings.id, "split": split.column}
        found: dict[str, Any] = {}
        missing = {}
        for role, names in asked.items():
            if names == NONE:
                found[role] = None
            elif (
                names and role in ("label", "title") and not any(self._find(n, role) for n in as_list(names))
            ):
                found[role] = None
                missing[role] = self._no_column(as_list(names)[0], role)
            elif names:
                columns = [self._take(name, role) for name in as_list(names)]
                found[role] = columns if len(columns) > 1 else columns[0]
        if "split" not in found:
            part_column = self._part_column()  # claimed even if unused, so that it is not taken for the label
            by_method = {None: part_column, "given": part_column}
            found["split"] = self._date() if split.method == "date" else by_method.get(split.method)
        text = text or self._text()
        for role in ("id", "title"):
            if role not in found:
                found[role] = self._claim([c for c in self._by_name(role) if c not in self.table.gathered])
        if "label" not in found:
            found["label"] = self._claim(as_list(self._label()))
        if not settings.text:
            self._warn_of_other_texts(text[0])
        return Roles(text, **found, missing=missing)

    def _find(self, name: str, role: str) -> str | None:
        """The column with that name or number. For the text, a list of objects stands for its prose."""
        columns = self.table.columns
        matches = [c for c in columns if c == name] or [c for c in columns if fold(c) == fold(name)]
        below = [c for c in columns if c.startswith(f"{name}.") and self.prose[c]]
        if role == "text" and below and not any(self.values[column] for column in matches):
            return max(below, key=self.prose.__getitem__)
        if not matches and name.isdecimal() and 1 <= int(name) <= len(columns):
            return columns[int(name) - 1]
        return matches[0] if matches else None

    def _no_column(self, name: str, role: str) -> MunseoError:
        columns = self.table.columns
        choices = [*columns, "hash", "stratified"] if role == "split" else columns
        hint = suggest(name, choices) if self.table.named else "It has no header: give a number from 1."
        if paths := [column for column in columns if name in column.split(".")]:
            hint = f"Give a whole path: {', '.join(paths[:10])}."
        return MunseoError(f"{self.table.name} has no column '{name}' for `{role}`.", hint)

    def _take(self, name: str, role: str) -> str:
        column = self._find(name, role)
        if column is None:
            raise self._no_column(name, role)
        self._claim([column])
        return column

    def _claim(self, ranked: list[str]) -> str | None:
        if ranked and ranked[0] in self.free:
            self.free.remove(ranked[0])
        return ranked[0] if ranked else None

    def _by_name(self, role: str) -> list[str]:
        ranked = by_rank(self.free, role, self.table.gathered)
        if ranked and self.values.get(f"{ranked[0]} (2)", self.values[ranked[0]]) != self.values[ranked[0]]:
            raise MunseoError(
                f"{self.table.name} has two columns named '{ranked[0]}'.",
                f"Set `{role}` (--{role}) to '{ranked[0]}', or to '{ranked[0]} (2)' for the second.",
            )
        return ranked

    def _is_category(self, column: str) -> bool:
        """Whether the column's values are short and come again, as labels do."""
        values = self.values[column]
        if self.label_separator:
            values = [
                name for row in self.rows for name in label_names(row.get(column), self.label_separator)
            ]
        repeats = bool(values) and len(set(map(as_name, values))) <= max(len(values) / 2, 1)
        dates = any(is_figure(value) and len(value) > 5 for value in values)
        return repeats and max(map(len, values)) <= _LONGEST_LABEL and not dates

    def _text(self) -> list[str]:
        # The label must never stand in for a text column that is missing or empty.
        prose = {c: 0 if self._is_label_like(c) else self.prose[c] for c in self.free}
        longest = max(prose, key=lambda c: (prose[c] > 0 and not self._is_category(c), prose[c]), default="")
        most = prose.get(longest, 0)
        named = [
            c
            for c in self._by_name("text")
            if fold(c) == "text" or self.prose[c] >= most / (10 if self._plain_name(c) else 4)
        ]
        if not named and not most:
            raise MunseoError(
                f"No column of {self.table.name} looks like text: {', '.join(self.table.columns[:20])}.",
                "Name it with `text` (--text).",
            )
        chosen = [self._find(column, "text") or column for column in named[:1]] or [longest]
        if not self.table.named:  # Zhang et al. spread a document over every column after the class
            first = self.table.columns[0]
            chosen = [c for c in self.free if c == longest or (c != first and self._is_sentences(c))]
        for column in chosen:
            self._claim([column])
        return chosen

    def _warn_of_other_texts(self, text: str) -> None:
        rivals = [
            column
            for column in self.free
            if self._is_sentences(column)
            and rank(last_step(column), "title") is None
            and (column not in self.table.gathered or text in self.table.gathered)
            and self.prose[column] >= self.prose[text] / 5
        ]
        if rivals and fold(last_step(text)) != "text":
            self.table.warnings.append(
                f"In {self.table.name}, '{text}' is taken as the text, and not {', '.join(rivals[:5])}. "
                "Set `text` (--text) to choose, or to join several."
            )

    def _is_label_like(self, column: str) -> bool:
        longest = max(map(len, self.values[column]), default=0)
        return rank(column, "label") is not None and longest <= _LONGEST_LABEL

    def _is_short(self, column: str) -> bool:
        return sum(map(len, self.values[column])) <= 100 * len(self.values[column])

    def _plain_name(self, column: str) -> bool:
        return fold(column) in NAMES["text"] and not self._is_category(column)

    def _is_sentences(self, column: str) -> bool:
        values = self.values[column]
        spaced = sum(" " in value and not is_figure(value) for value in values)
        return spaced > len(values) / 2 and not self._is_category(column)

    def _part_column(self) -> str | None:
        def names_parts(column: str) -> bool:
            values = self.values[column]
            parts = [part for value in values if (part := part_named(value))]
            if fold(column) == "split" or (rank(column, "split") is not None and "train" in parts):
                return len(parts) > len(values) / 2
            return len(parts) == len(values) and {"train", "test"} <= set(parts)

        return self._claim([c for c in self.free if c != self.table.folder_column and names_parts(c)])

    def _date(self) -> str:
        column = self._claim(self._by_name("date"))
        if column is None:
            raise MunseoError(
                f"No column of {self.table.name} is named like a date.", "Write `split: date:COLUMN`."
            )
        return column

    def _label(self) -> str | None:
        named = [column for column in self._by_name("label") if self._may_name_the_label(column)]
        named += [column for column in self.table.class_names if column in self.free and column not in named]
        named += as_list(self.table.folder_column)
        if not named:
            return self._label_by_content()
        rivals = [column for column in named[1:] if self._is_category(column)]
        if rivals and fold(named[0]) != "label":
            self.table.warnings.append(
                f"In {self.table.name}, '{named[0]}' is taken as the label, and not {', '.join(rivals)}. "
                "Set `label` (--label) to choose."
            )
        return named[0]

    def _may_name_the_label(self, column: str) -> bool:
        # Inside a list, a `type` or a `tag` is that of an entity or a word, and not of the document.
        vague = column in self.table.gathered and fold(last_step(column)).endswith(("type", "tag"))
        return (self._is_short(column) or self._is_category(column)) and not vague

    def _label_by_content(self) -> str | None:
        others = [
            column
            for column in self.free
            if rank(column, "date") is None
            and column not in self.table.gathered
            and not any(is_structure(cells.get(column)) for cells in self.rows)
        ]
        repeating = [column for column in others if self._is_category(column)]
        found = [column for column in repeating if len(set(self.values[column])) > 1]
        # A file sorted by label shows only one at its top, and there may be a file for each label.
        if not found and (len(repeating) == 1 or not self.saw_all_rows):
            found = repeating
        if not found and len(others) == 1 and (not self.table.named or len(self.table.columns) == 2):
            values = self.values[others[0]]  # a small file, or one with very many classes
            likely = len(set(values)) < 0.9 * len(values) or (len(values) < 20 and not self.table.named)
            found = others if likely and self._is_short(others[0]) else []
        if len(found) > 1:
            raise MunseoError(
                f"Several columns of {self.table.name} could be the label: {', '.join(found)}.",
                "Choose with `label` (--label), name them all if each marks one label, or write `none`.",
            )
        return found[0] if found else None
