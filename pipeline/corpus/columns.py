"""Which column is the text, the label and so on: as the user says, else by name, else by content."""

from dataclasses import dataclass, field
from typing import Any

from pipeline.base.errors import MunseoError, suggest
from pipeline.corpus.labels import label_names
from pipeline.corpus.names import by_rank, is_listed, last_step, rank, starts_as_text
from pipeline.corpus.readers.table import SAMPLE_ROWS, Record, Table
from pipeline.corpus.settings import NONE, DatasetSettings, ReadSettings, as_list
from pipeline.corpus.values import as_name, as_text, fold, is_code, is_figure, is_structure, part_named

MAX_MEAN_LABEL_LENGTH = 100
"""Single class names can be far longer, so only the mean over a column's cells counts."""
MAX_LABEL_LIKE_LENGTH = 60
"""A column that is named like the label is never taken for the text, unless a cell is longer."""


@dataclass(frozen=True)
class Roles:
    """The column that each part of a document comes from."""

    text: list[str]
    label: str | list[str] | None = None
    title: str | None = None
    id: str | None = None
    split: str | None = None
    """The column that the split goes by: part names, dates or groups."""
    context: list[str] = field(default_factory=list)
    """The columns that only reviewers see."""
    rivals: dict[str, list[str]] = field(default_factory=dict)
    """For a guessed `text` or `label`, the other columns that could be it."""
    missing: dict[str, MunseoError] = field(default_factory=dict)
    """For each role whose named column this table lacks, the error to raise if that can't be borne."""

    def columns(self) -> dict[str, Any]:
        """The roles that have a column, each with its column or list of columns."""
        return {
            role: names for role, names in vars(self).items() if names and role not in ("rivals", "missing")
        }


def match_column(table: Table, name: str) -> str | None:
    """Return the column with this name, whatever its case and spacing, or with this number from 1."""
    columns = table.columns
    matches = [c for c in columns if c == name] or [c for c in columns if fold(c) == fold(name)]
    if not matches and name.isdecimal() and 1 <= int(name) <= len(columns):
        return columns[int(name) - 1]
    return matches[0] if matches else None


def no_column(table: Table, name: str, setting: str) -> MunseoError:
    """The error for a column that a setting names, and that the table lacks."""
    if table.fixed:
        return MunseoError(
            f"{table.name} was read as plain text, so it has no column '{name}'.",
            f"If it is a table, set `separator` (--separator); otherwise remove `{setting}`.",
        )
    choices = [*table.columns, "hash", "stratified"] if setting == "split" else table.columns
    hint = suggest(name, choices) if table.named else "It has no header: give a number from 1."
    if paths := [column for column in table.columns if name in column.split(".")]:
        hint = f"Give a whole path: {', '.join(paths[:10])}."
    elif table.named and not hint.startswith("Did you") and "header" in table.facts:
        hint += " If those are not its columns, correct `header` or `separator`."
    return MunseoError(f"{table.name} has no column '{name}' for `{setting}`.", hint)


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
    def column(name: str) -> str | None:
        return name if name in table.columns else None

    if settings.split.column not in (None, NONE):
        raise no_column(table, str(settings.split.column), "split")
    label = None if settings.label == NONE else column("label")
    missing = {}
    if settings.label not in (None, NONE) and not label:
        missing["label"] = no_column(table, as_list(settings.label)[0], "label")
    if settings.context:
        missing["context"] = no_column(table, as_list(settings.context)[0], "context")
    return Roles(["text"], label, column("first-line"), column("id"), missing=missing)


def _prose_length(cell: Any) -> int:
    """The characters in a cell that could be a document's: none in figures, codes and nested data."""
    if is_structure(cell):
        return 0
    texts = [as_text(item).strip() for item in (cell if isinstance(cell, list) else [cell])]
    return sum(len(text) for text in texts if not is_code(text) and not is_figure(text))


def _are_short(values: list[str]) -> bool:
    return sum(map(len, values)) <= MAX_MEAN_LABEL_LENGTH * len(values)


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
        self.set_aside: set[str] = set()
        """Columns that may be the id or the title, but are not guessed to be the text or the label."""

    def text_roles(self, names: list[str]) -> Roles:
        """The named text columns that are there. One named for the text stands in for a missing body."""
        absent = [name for name in names if not self._find(name, "text")]
        if absent == names:
            return Roles([self._take(name, "text") for name in names] or self._text())
        text = [self._take(name, "text") for name in names if name not in absent]
        if any(rank(last_step(name), "title") is None for name in absent):
            text += [column for column in self._by_name("text") if self.prose[column]][:1]
        return Roles(text, missing={"text": no_column(self.table, absent[0], "text")} if absent else {})

    def roles(self, settings: DatasetSettings) -> Roles:
        """The columns that the settings name, and guesses for the other roles."""
        split = settings.split
        text = [self._take(name, "text") for name in as_list(settings.text)]
        found, missing = self._named_roles(settings)
        # A column that `where` holds to one value can't be the label.
        constant = [match_column(self.table, name) for name, kept in settings.where.items() if len(kept) == 1]
        self.set_aside = {*found["context"], *filter(None, constant)}
        if "split" not in found:
            part_column = self._part_column()  # claimed even if unused, so that it is not taken for the label
            by_method = {None: part_column, "given": part_column}
            found["split"] = self._date() if split.method == "date" else by_method.get(split.method)
        text = text or self._text()
        for role in ("id", "title"):
            if role not in found:
                found[role] = self._claim([c for c in self._by_name(role) if c not in self.table.gathered])
        rivals = {}
        if "label" not in found:
            found["label"] = self._claim(as_list(self._label()))
            rivals["label"] = self._other_labels()
        if not settings.text:
            rivals["text"] = self._other_texts(text[0])
        return Roles(text, **found, rivals=rivals, missing=missing)

    def _named_roles(self, settings: DatasetSettings) -> tuple[dict[str, Any], dict[str, MunseoError]]:
        """The roles other than text that the settings decide, and errors for the columns that are absent."""
        asked = {
            "label": settings.label,
            "title": settings.title,
            "id": settings.id,
            "split": settings.split.column,
        }
        found: dict[str, Any] = {"context": []}
        missing = {}
        for role, names in asked.items():
            if names == NONE:
                found[role] = None
            elif names and role != "split" and not any(self._find(name, role) for name in as_list(names)):
                found[role] = None
                setting = "levels" if role == "label" and settings.levels else role
                missing[role] = no_column(self.table, as_list(names)[0], setting)
            elif names:
                columns = [self._take(name, role) for name in as_list(names)]
                found[role] = columns if len(columns) > 1 else columns[0]
        for name in as_list(settings.context):
            if column := match_column(self.table, name):
                found["context"].append(column)
            else:
                missing["context"] = no_column(self.table, name, "context")
        return found, missing

    def _find(self, name: str, role: str) -> str | None:
        """The column with that name or number. For the text, a list of objects stands for its prose."""
        column = match_column(self.table, name)
        below = [c for c in self.table.columns if c.startswith(f"{name}.") and self.prose[c]]
        if role == "text" and below and not (column and self.values[column]):
            return max(below, key=self.prose.__getitem__)
        return column

    def _candidates(self) -> list[str]:
        return [column for column in self.free if column not in self.set_aside]

    def _take(self, name: str, role: str) -> str:
        column = self._find(name, role)
        if column is None:
            raise no_column(self.table, name, role)
        self._claim([column])
        return column

    def _claim(self, ranked: list[str]) -> str | None:
        if ranked and ranked[0] in self.free:
            self.free.remove(ranked[0])
        return ranked[0] if ranked else None

    def _by_name(self, role: str) -> list[str]:
        columns = self._candidates() if role in ("text", "label") else self.free
        ranked = by_rank(columns, role, self.table.gathered)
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
        repeats = bool(values) and len({fold(as_name(value)) for value in values}) <= max(len(values) / 2, 1)
        dates = any(is_figure(value) and len(value) > 5 for value in values)
        return repeats and _are_short(values) and not dates

    def _text(self) -> list[str]:
        # The label must never stand in for a text column that is missing or empty.
        prose = {c: 0 if self._is_label_like(c) else self.prose[c] for c in self._candidates()}
        longest = max(prose, key=lambda c: (prose[c] > 0 and not self._is_category(c), prose[c]), default="")
        most = prose.get(longest, 0)
        named = [column for column in self._by_name("text") if self._may_name_the_text(column, most)]
        # Where names end alike, `문의내용` is made of two names for a text, and `답변내용` of only one.
        named.sort(
            key=lambda c: (c in self.table.gathered, rank(last_step(c), "text"), not starts_as_text(c))
        )
        if not named and not most:
            raise MunseoError(
                f"No column of {self.table.name} looks like text: {', '.join(self.table.columns[:20])}.",
                "Name it with `text` (--text).",
            )
        chosen = [self._find(column, "text") or column for column in named[:1]] or [longest]
        if not named and self._is_category(longest):
            self.table.warnings.append(
                f"In {self.table.name}, '{longest}' is taken as the text for want of another, though its values "
                "repeat as labels do. Check that the file has its text column, or set `text` (--text)."
            )
        if not self.table.named:  # Zhang et al. spread a document over every column after the class
            first = self.table.columns[0]
            chosen = [c for c in self._candidates() if c == longest or (c != first and self._is_sentences(c))]
        for column in chosen:
            self._claim([column])
        return chosen

    def _may_name_the_text(self, column: str, most_prose: int) -> bool:
        """A column of sentences that is named like the text is it, however much longer another one is."""
        is_filled = len(self.values[column]) > len(self.rows) / 2
        if fold(column) == "text" or (is_filled and self._is_sentences(column)):
            return True
        return self.prose[column] >= most_prose / (4 if self._is_category(column) else 10)

    def _other_texts(self, text: str) -> list[str]:
        return [
            column
            for column in self._candidates()
            if self._is_sentences(column)
            and rank(last_step(column), "title") is None
            and (column not in self.table.gathered or text in self.table.gathered)
        ]

    def _is_label_like(self, column: str) -> bool:
        longest = max(map(len, self.values[column]), default=0)
        is_short = longest <= MAX_LABEL_LIKE_LENGTH or self._is_category(column)
        return rank(column, "label") is not None and is_short

    def _is_short(self, column: str) -> bool:
        return _are_short(self.values[column])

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
        # The `Response Type` of a survey export is named like a label, but never varies.
        is_constant = self.saw_all_rows and len(set(self.values.get(named[0], []))) == 1
        if is_constant and not is_listed(last_step(named[0])) and (varied := self._other_labels()):
            raise self._ambiguous_label([*varied, named[0]])
        return named[0]

    def _ambiguous_label(self, columns: list[str]) -> MunseoError:
        return MunseoError(
            f"Several columns of {self.table.name} could be the label: {', '.join(columns)}.",
            "Choose with `label` (--label), name them all if each marks one label, or write `none`.",
        )

    def _other_labels(self) -> list[str]:
        """In a file that is sorted by it, a label has a single value in the top rows."""
        return [
            column
            for column in self._plain_columns()
            if self._is_category(column) and (len(set(self.values[column])) > 1 or not self.saw_all_rows)
        ]

    def _may_name_the_label(self, column: str) -> bool:
        # Inside a list, a `type` or a `tag` is that of an entity or a word, and not of the document.
        vague = column in self.table.gathered and fold(last_step(column)).endswith(("type", "tag"))
        return (self._is_short(column) or self._is_category(column)) and not vague

    def _plain_columns(self) -> list[str]:
        """The candidates that hold one plain value in a row, and no dates."""
        return [
            column
            for column in self._candidates()
            if rank(column, "date") is None
            and column not in self.table.gathered
            and not any(is_structure(cells.get(column)) for cells in self.rows)
        ]

    def _label_by_content(self) -> str | None:
        others = self._plain_columns()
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
            raise self._ambiguous_label(found)
        return found[0] if found else None
