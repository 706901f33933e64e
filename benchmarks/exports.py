"""A growing set of Korean headlines, exported night after night, and the ways in which an export breaks."""

import random
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks.corpora import read_rows
from benchmarks.team import write_table

FIRST_ROWS, NIGHTLY_ROWS, UNTOUCHED_ROWS = 600, 60, 3000


class Headline(NamedTuple):
    id: str
    text: str
    label: str


Rows = list[Headline]


class Fault(NamedTuple):
    name: str
    spoil: Callable[[Rows], Rows]


def cut_sorted(rows: Rows, share: float) -> Rows:
    return sorted(rows, key=lambda row: row.label)[: int(share * len(rows))]


def shuffle_labels(rows: Rows) -> Rows:
    labels = random.Random(0).sample([row.label for row in rows], len(rows))
    return [row._replace(label=label) for row, label in zip(rows, labels, strict=True)]


def shift_labels(rows: Rows, start: float = 0.0) -> Rows:
    first = max(int(start * len(rows)), 1)
    return rows[:first] + [rows[i]._replace(label=rows[i - 1].label) for i in range(first, len(rows))]


def garble(rows: Rows, start: float = 0.0) -> Rows:
    first = int(start * len(rows))
    return rows[:first] + [row._replace(text=row.text.encode().decode("latin-1")) for row in rows[first:]]


def truncate(rows: Rows) -> Rows:
    return [row._replace(text=row.text[:12]) for row in rows]


def swap_with_memo(rows: Rows) -> Rows:
    return [
        row._replace(text=f"접수 {row.id}번은 확인 후 {row.label} 담당 부서로 넘겼습니다") for row in rows
    ]


FAULTS = {
    4: Fault("sorted, cut at 30%", lambda rows: cut_sorted(rows, 0.3)),
    6: Fault("text garbled", garble),
    8: Fault("labels shuffled", shuffle_labels),
    11: Fault("labels shifted by one row", shift_labels),
    13: Fault("text cut at 12 characters", truncate),
    17: Fault("cut at 60%", lambda rows: rows[: int(0.6 * len(rows))]),
    18: Fault("labels shuffled", shuffle_labels),
    20: Fault("text swapped with a memo", swap_with_memo),
    22: Fault("last 15% of labels shifted", lambda rows: shift_labels(rows, 0.85)),
    25: Fault("last 10% of text garbled", lambda rows: garble(rows, 0.9)),
    27: Fault("sorted, cut at 85%", lambda rows: cut_sorted(rows, 0.85)),
}


class Exports:
    """The headlines in the order in which they arrive."""

    def __init__(self, data_dir: Path, seed: int, with_ids: bool) -> None:
        records = read_rows(data_dir / "ko" / "ynat.jsonl.xz")
        random.Random(seed).shuffle(records)
        self.rows = [Headline(f"N{i:05}", each["text"], each["label"]) for i, each in enumerate(records)]
        self.untouched = self.rows[-UNTOUCHED_ROWS:]
        """Rows that no export ever holds."""
        self.with_ids = with_ids

    def write(self, night: int, path: Path) -> int:
        """Write a night's export, broken if that night has a fault. Returns its number of rows."""
        rows = self.rows[: FIRST_ROWS + NIGHTLY_ROWS * (night - 1)]
        if night in FAULTS:
            rows = FAULTS[night].spoil(rows)
        first_column = 0 if self.with_ids else 1
        write_table(path, Headline._fields[first_column:], [row[first_column:] for row in rows])
        return len(rows)
