"""Show a guess: a few rows as they were read, and the other columns that could be the text or the label."""

import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from pipeline.corpus.read import Reading, Row, joined_text
from pipeline.corpus.values import as_text

SHOWN_ROWS = 3
SHOWN_VALUES = 3
MAX_RIVALS = 12
MAX_TEXT_LENGTH = 70
MAX_VALUE_LENGTH = 24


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
        return cls(rows, list(_rivals(reading, top)))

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


def _short(text: str, length: int) -> str:
    """Quoted, on one line, and without characters that a terminal would obey."""
    line = " ".join(text.split())
    return repr(line if len(line) <= length else line[: length - 1] + "…")
