"""Notice a text column that is filled in together with the label, such as an agent's reply."""

from collections import Counter

from pipeline.base.messages import message
from pipeline.corpus.read import Row
from pipeline.corpus.values import as_text, is_code

MIN_ROWS = 3
MIN_AGREEMENT = 0.9


class GapCounter:
    """Counts the rows in which a text column, the label, or both are empty."""

    def __init__(self) -> None:
        self.labelled = 0
        self.unlabelled = 0
        self.empty_with_label: Counter[str] = Counter()
        self.empty_without_label: Counter[str] = Counter()

    def add(self, rows: list[tuple[Row, bool]], text_columns: list[str]) -> None:
        """Count rows that could be read, each given with whether it has a label."""
        for row, has_label in rows:
            if len(text_columns) == 1:
                empty = [] if row.text.strip() else text_columns
            else:
                empty = [column for column in text_columns if not as_text(row.cells.get(column)).strip()]
            if empty and not has_label and not _has_words(row):
                continue  # an unused row of a form, with at most its number
            self.labelled += has_label
            self.unlabelled += not has_label
            if empty:
                (self.empty_with_label if has_label else self.empty_without_label).update(empty)

    def warnings(self) -> list[str]:
        """One for each column that is empty in (almost) exactly the rows without a label."""
        return [
            message(
                "text_empty_with_label",
                "'{column}' is empty exactly where the label is ({rows:,} rows), so it may be written along "
                "with the label, as a reply is. That is leakage: scores will be high, and new rows won't "
                "have it. Check `text` (--text).",
                column=column,
                rows=both,
            )
            for column, both in self.empty_without_label.items()
            if self.labelled
            and both >= max(MIN_ROWS, MIN_AGREEMENT * (self.unlabelled + self.empty_with_label[column]))
        ]


def _has_words(row: Row) -> bool:
    texts = (as_text(cell).strip() for cell in row.cells.values())
    return any(text and not is_code(text) for text in texts)
