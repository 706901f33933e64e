"""Which column is the text, the label and so on: as the user says, else by name, else by content."""

from dataclasses import dataclass
from typing import Any

from pipeline.base.errors import MunseoError, suggest
from pipeline.corpus.names import NAMES, rank
from pipeline.corpus.readers.json_files import field
from pipeline.corpus.readers.table import Record, Table
from pipeline.corpus.settings import NONE, ReadSettings, SplitSettings, as_list
from pipeline.corpus.values import as_name, as_text, fold, is_code, is_figure, part_named


@dataclass(frozen=True)
class Roles:
    text: list[str]
    label: str | None = None
    title: str | None = None
    id: str | None = None
    split: str | None = None
    """The column that the split goes by: part names, dates or groups."""


def cell(cells: dict[str, Any], column: str | None) -> Any:
    if column is None:
        return None
    return cells[column] if column in cells else field(cells, column)


def find_roles(
    table: Table, sample: list[Record], settings: ReadSettings, split: SplitSettings | None
) -> Roles:
    """Without `split`, only the text is wanted, as in prediction."""
    if table.fixed:
        has = set(table.columns)
        label = "label" if "label" in has and settings.label != NONE else None
        for role, asked in (("label", settings.label), ("split", split.column if split else None)):
            if split and asked not in (None, NONE) and role not in has:
                raise MunseoError(
                    f"{table.name} was read as plain text, so it has no column '{asked}'.",
                    f"If it is a table, set `separator` (--separator); otherwise remove `{role}`.",
                )
        return Roles(
            ["text"], label, "first-line" if "first-line" in has else None, "id" if "id" in has else None
        )
    return _Guesser(table, sample).roles(settings, split)


class _Guesser:
    def __init__(self, table: Table, sample: list[Record]) -> None:
        self.table = table
        rows = [record.cells for record in sample if not record.problem] or [r.cells for r in sample]
        self.values = {
            column: [text for cells in rows if (text := as_text(cell(cells, column)).strip())]
            for column in table.columns
        }
        self.prose = {
            column: sum(len(v) for v in values if not is_code(v)) for column, values in self.values.items()
        }
        self.free = list(table.columns)

    def roles(self, settings: ReadSettings, split: SplitSettings | None) -> Roles:
        text = [self._take(name, "text") for name in as_list(settings.text)]
        if split is None:
            return Roles(text or self._text())
        asked = {"label": settings.label, "title": settings.title, "id": settings.id, "split": split.column}
        found: dict[str, str | None] = {
            role: None if name == NONE else self._take(name, role) for role, name in asked.items() if name
        }
        if "split" not in found:
            part_column = self._part_column()  # claimed even if unused, so that it is not taken for the label
            by_method = {None: part_column, "given": part_column}
            found["split"] = self._date() if split.method == "date" else by_method.get(split.method)
        text = text or self._text()
        for role in ("id", "title"):
            if role not in found:
                found[role] = self._claim(self._by_name(role))
        if "label" not in found:
            found["label"] = self._label()
        return Roles(text, **found)

    def _take(self, name: str, role: str) -> str:
        columns = self.table.columns
        matches = [c for c in columns if c == name] or [c for c in columns if fold(c) == fold(name)]
        if not matches and name.isdecimal() and 1 <= int(name) <= len(columns):
            matches = [columns[int(name) - 1]]
        if not matches:
            choices = [*columns, "hash", "stratified"] if role == "split" else columns
            hint = suggest(name, choices) if self.table.named else "It has no header: give a number from 1."
            raise MunseoError(f"{self.table.name} has no column '{name}' for `{role}`.", hint)
        self._claim(matches[:1])
        return matches[0]

    def _claim(self, ranked: list[str]) -> str | None:
        if ranked and ranked[0] in self.free:
            self.free.remove(ranked[0])
        return ranked[0] if ranked else None

    def _by_name(self, role: str) -> list[str]:
        ranks = {c: found for c in self.free if (found := rank(c.rsplit(".", 1)[-1] or c, role)) is not None}
        ranked = sorted(ranks, key=ranks.__getitem__)
        if ranked and self.values.get(f"{ranked[0]} (2)", self.values[ranked[0]]) != self.values[ranked[0]]:
            raise MunseoError(
                f"{self.table.name} has two columns named '{ranked[0]}'.",
                f"Set `{role}` (--{role}) to '{ranked[0]}', or to '{ranked[0]} (2)' for the second.",
            )
        return ranked

    def _repeats(self, column: str) -> bool:
        values = self.values[column]
        return bool(values) and len(set(map(as_name, values))) <= max(len(values) / 2, 1)

    def _is_category(self, column: str) -> bool:
        values = self.values[column]
        dates = any(is_figure(value) and len(value) > 5 for value in values)
        return self._repeats(column) and max(map(len, values)) <= 60 and not dates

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
        chosen = named[:1] or [longest]
        if not self.table.named:  # Zhang et al. spread a document over every column after the class
            chosen = [c for c in self.free if c == longest or self._is_sentences(c)]
        for column in chosen:
            self.free.remove(column)
        return chosen

    def _is_label_like(self, column: str) -> bool:
        return rank(column, "label") is not None and max(map(len, self.values[column]), default=0) <= 60

    def _is_short(self, column: str) -> bool:
        return sum(map(len, self.values[column])) <= 100 * len(self.values[column])

    def _plain_name(self, column: str) -> bool:
        return fold(column) in NAMES["text"] and not self._is_category(column)

    def _is_sentences(self, column: str) -> bool:
        values = self.values[column]
        spaced = sum(" " in value and not is_figure(value) for value in values)
        return spaced > len(values) / 2 and not self._is_category(column) and column != self.table.columns[0]

    def _part_column(self) -> str | None:
        def names_parts(column: str) -> bool:
            values = self.values[column]
            parts = [part for value in values if (part := part_named(value))]
            if fold(column) == "split" or (rank(column, "split") is not None and "train" in parts):
                return len(parts) > len(values) / 2
            return len(parts) == len(values) and {"train", "test"} <= set(parts)

        return self._claim([column for column in self.free if names_parts(column)])

    def _date(self) -> str:
        column = self._claim(self._by_name("date"))
        if column is None:
            raise MunseoError(
                f"No column of {self.table.name} is named like a date.", "Write `split: date:COLUMN`."
            )
        return column

    def _label(self) -> str | None:
        if named := [column for column in self._by_name("label") if self._is_short(column)]:
            rivals = [column for column in named[1:] if self._is_category(column)]
            if rivals and fold(named[0]) != "label":
                self.table.warnings.append(
                    f"In {self.table.name}, '{named[0]}' is taken as the label, and not {', '.join(rivals)}. "
                    "Set `label` (--label) to choose."
                )
            return named[0]
        others = [column for column in self.free if rank(column, "date") is None]
        repeating = [column for column in others if self._is_category(column)]
        varied = [column for column in repeating if len(set(self.values[column])) > 1]
        found = varied or repeating  # a file sorted by label shows only one at its top
        if not found and len(others) == 1 and (not self.table.named or len(self.table.columns) == 2):
            values = self.values[others[0]]  # a small file, or one with very many classes
            likely = len(set(values)) < 0.9 * len(values) or (len(values) < 20 and not self.table.named)
            found = others if likely and self._is_short(others[0]) else []
        if len(found) > 1:
            raise MunseoError(
                f"Several columns of {self.table.name} could be the label: {', '.join(found)}.",
                "Choose with `label` (--label), or write `none`.",
            )
        return found[0] if found else None
