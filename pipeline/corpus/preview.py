"""Show a guess: a few rows as they were read, and the other columns that could be the text or the label."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from pipeline.corpus.names import rank
from pipeline.corpus.read import Reading, Row, joined_text
from pipeline.corpus.values import as_text

SHOWN_ROWS = 3
SHOWN_VALUES = 3
MAX_RIVALS = 12
MAX_TEXT_LENGTH = 70
MAX_VALUE_LENGTH = 24
MIN_NESTED_SHARE = 0.7
"""Of the rows, for one column to pass for a level below another. Names such as 기타 have several parents."""


@dataclass(frozen=True)
class Preview:
    """Lines for the terminal."""

    rows: list[str]
    rivals: list[str]
    """Each starts with the option that picks its column."""

    @classmethod
    def of(cls, reading: Reading, top: list[Row], text_columns: list[str]) -> Self:
        """Describe a table by its `top` rows. `text_columns` overrides the reading's own, if there are any."""
        usable = [row for row in top if row.text.strip()]
        labelled = [row for row in usable if reading.labels(row.cells)] or usable
        # Rows from all over the top, since a sorted file starts with one class.
        spread = labelled[:: max(len(labelled) // SHOWN_ROWS, 1)][:SHOWN_ROWS]
        rows = [f"{reading.table.name} is read as:"]
        for row in spread:
            text = joined_text(row.cells, text_columns or reading.roles.text)
            labels = ", ".join(reading.labels(row.cells) or [])
            label = f"  label: {_short(labels, MAX_TEXT_LENGTH)}" if labels else ""
            place = f"row {row.number}" if row.file == reading.table.name else row.file
            rows.append(f"  {place}  text: {_short(text, MAX_TEXT_LENGTH)}{label}")
        return cls(rows, [*_rivals(reading, top), *_other_ways_to_label(reading, top)])

    def lines(self) -> list[str]:
        """The whole preview."""
        return [*self.rows, "Other columns that could be meant:", *self.rivals] if self.rivals else self.rows


def option(role: str, column: str) -> str:
    """The option that gives a column a role, quoted where a shell needs that."""
    return f"--{role} {column if column.replace('_', '').isalnum() else shlex.quote(column)}"


def _rivals(reading: Reading, top: list[Row]) -> Iterator[str]:
    for role in ("text", "label"):
        for column in reading.roles.rivals.get(role, [])[:MAX_RIVALS]:
            values = Counter(text for row in top if (text := as_text(row.cells.get(column)).strip()))
            if role == "text":
                examples = _short(next(iter(values)), MAX_TEXT_LENGTH)
            else:
                commonest = [_short(value, MAX_VALUE_LENGTH) for value, _ in values.most_common(SHOWN_VALUES)]
                examples = f"{len(values):,} values in {len(top):,} rows, such as {', '.join(commonest)}"
            yield f"  {option(role, column)}  {examples}"


def _other_ways_to_label(reading: Reading, top: list[Row]) -> Iterator[str]:
    """Where the label was guessed: the columns that are levels of it, and the choice of no label."""
    label = reading.roles.label
    if not isinstance(label, str) or "label" not in reading.roles.rivals:
        return
    rivals = reading.roles.rivals["label"][:MAX_RIVALS]
    cells = {name: [as_text(row.cells.get(name)).strip() for row in top] for name in [label, *rivals]}
    above = [name for name in rivals if _is_level_below(cells[label], cells[name])]
    below = [name for name in rivals if _is_level_below(cells[name], cells[label])]
    if above or below:
        levels = sorted([*above, label, *below], key=lambda name: len(set(cells[name]) - {""}))
        yield f"  {' '.join(option('level', name) for name in levels)}  as broad and fine classes together"
    if rank(label, "label") is None and reading.table.named:
        yield f"  --label none  if the rows have no labels yet, and {label} is something else"


def _is_level_below(fine: list[str], broad: list[str]) -> bool:
    """Whether one column's values divide those of another."""
    pairs = [pair for pair in zip(fine, broad, strict=True) if all(pair)]
    parents = defaultdict(set)
    for child, parent in pairs:
        parents[child].add(parent)
    nested = sum(len(parents[child]) == 1 for child, _ in pairs)
    return 1 < len({parent for _, parent in pairs}) < len(parents) and nested >= MIN_NESTED_SHARE * len(pairs)


def _short(text: str, length: int) -> str:
    """Quoted, on one line, and without characters that a terminal would obey."""
    line = " ".join(text.split())
    return repr(line if len(line) <= length else line[: length - 1] + "…")
