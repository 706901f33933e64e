"""Find what separates the cells of a text file. What is known comes before any guess.

1. The separator that yields a column which the user or the model has named.
2. The one under which the file is a regular CSV: properly quoted rows, all of one width.
3. For irregular files, the one that gives a header of usual names, or mostly rows of one width.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from pipeline.corpus.names import is_known, is_listed
from pipeline.corpus.readers.csv_rows import split_rows, standard_row
from pipeline.corpus.readers.header import MAX_HEADER_ROW, MAX_NAME_LENGTH
from pipeline.corpus.values import fold, is_figure

SEPARATORS = "\t,;|"
SAMPLE_LINES = 300
MAX_SAMPLE_LINES = 5000
MIN_ROWS_AGAINST_PROSE = 4
"""Fewer lines of prose can have the same number of commas by chance."""

Rows = list[list[str]]


@dataclass(frozen=True)
class Evidence:
    """What the top of a file looks like under one separator."""

    separator: str
    width: int
    """The header's number of cells, or else the usual one."""
    asked_names: int
    """The most columns that were asked for in one of the top rows."""
    usual_names: int
    """Likewise, the most usual column names."""
    share: float
    """The share of rows that have the usual width."""
    is_regular: bool
    may_be_table: bool
    cannot_be_prose: bool

    @property
    def rank(self) -> tuple[float, ...]:
        """Higher is more likely."""
        is_tab = self.separator == "\t"
        return (self.asked_names, self.is_regular, self.usual_names, round(self.share, 1), is_tab, self.width)


def sample_lines(lines: Iterator[str]) -> list[str]:
    """Take the first lines, and go on to the end of a quoted cell that they leave open."""
    sample = list(islice(lines, SAMPLE_LINES))
    quotes = sum(line.count('"') for line in sample)
    while quotes % 2 and len(sample) < MAX_SAMPLE_LINES and (line := next(lines, None)) is not None:
        sample.append(line)
        quotes += line.count('"')
    return sample


def find_separator(lines: list[str], asked: set[str], *, expect_prose: bool = False) -> str | None:
    """Return the separator, or None if the lines have one column.

    Args:
        lines: From `sample_lines`.
        asked: The folded names of the columns that the user or the model expects.
        expect_prose: Whether the file is more likely plain text, so that a few commas are not proof enough.
    """
    candidates = [
        evidence
        for evidence in (weigh(lines, separator, asked) for separator in SEPARATORS)
        if evidence.asked_names
        or evidence.usual_names
        or (evidence.cannot_be_prose if expect_prose else evidence.may_be_table)
    ]
    best = max(candidates, key=lambda evidence: evidence.rank, default=None)
    if best is None:
        return None
    first = next((line.strip().strip('"') for line in lines if line.strip()), "")
    is_lone_name = fold(first) in asked or (is_known(first) and not any(s in first for s in SEPARATORS))
    has_header = best.asked_names or best.usual_names
    if is_lone_name and not has_header and (best.separator != "\t" or fold(first) in asked):
        return None
    return best.separator


def weigh(lines: list[str], separator: str, asked: set[str]) -> Evidence:
    """Split the lines by one separator, and describe the result."""
    rows = [row.cells for row in split_rows(lines, separator) if any(cell.strip() for cell in row.cells)]
    width, count = Counter(map(len, reversed(rows))).most_common(1)[0] if rows else (1, 0)
    asked_names, asked_width = _asked_header(rows, asked)
    usual_names, usual_width = _usual_header(rows, width)

    divided = [row for row in rows if sum(bool(cell.strip()) for cell in row) > 1]
    is_even = width > 1 and bool(divided) and (count >= 0.6 * len(rows) or len(divided) >= 0.9 * len(rows))
    # In prose a comma has a space after it, and there is no column of labels or numbers at either end.
    is_spaced = separator != "\t" and sum(row[1].startswith(" ") for row in divided) > len(divided) / 2
    has_key = is_even and any(_is_key([row[end].strip() for row in divided]) for end in (0, -1))
    is_standard = width > 1 and count == len(rows) and _is_standard("".join(lines), separator)
    has_quoted_cell = is_standard and any('"' in line for line in lines)
    is_regular = is_standard and (has_quoted_cell or not is_spaced)
    is_long = len(divided) >= max(MIN_ROWS_AGAINST_PROSE, 0.9 * len(rows))
    return Evidence(
        separator,
        width=asked_width or usual_width or width,
        asked_names=asked_names,
        usual_names=usual_names,
        share=count / max(len(rows), 1),
        is_regular=is_regular,
        may_be_table=is_regular or (is_even and (has_key or not is_spaced)),
        cannot_be_prose=has_quoted_cell
        or (is_even and separator == "\t")
        or (is_long and (is_regular or (has_key and not is_spaced))),
    )


def _is_standard(text: str, separator: str) -> bool:
    position = 0
    while position < len(text) and (row := standard_row(separator).match(text, position)):
        position = row.end()
    return position == len(text)


def _asked_header(rows: Rows, asked: set[str]) -> tuple[int, int]:
    """The number of asked names in the row that has most, and its width. Zeros if there is none."""
    best = (0, 0)
    for place, row in enumerate(rows[:MAX_HEADER_ROW] if asked else []):
        names = len(asked.intersection(map(fold, row))) if len(row) > 1 else 0
        if names > best[0] and (not place or _heads_divided_rows(rows, place)):
            best = (names, len(row))
    return best


def _usual_header(rows: Rows, width: int) -> tuple[int, int]:
    """The number of usual column names in the row that has most, and its width. Zeros if there is none."""
    best = (0, 0)
    for place, row in enumerate(rows[:MAX_HEADER_ROW]):
        names = sum(map(is_known, row)) if len(row) > 1 and max(map(len, row)) <= MAX_NAME_LENGTH else 0
        if names <= best[0] or (names == 1 and (place or len(row) != width)):
            continue
        if _heads_divided_rows(rows, place) or (not place and any(map(is_listed, row))):
            best = (names, len(row))
    return best


def _heads_divided_rows(rows: Rows, place: int) -> bool:
    """A line of prose can read as names (`배송 문의, 환불 문의`), but the lines below it are not divided."""
    below = rows[place + 1 :]
    return 2 * sum(len(row) > 1 for row in below) >= len(below)


def _is_key(cells: list[str]) -> bool:
    return len(set(cells)) <= len(cells) / 2 or all(map(is_figure, cells[1:] or cells))
