"""Find today's rows again in the data that an earlier model was made from."""

from collections import defaultdict
from collections.abc import Callable, Hashable

import numpy as np

from pipeline.runtime.record import DataRows

UNMATCHED = -1
KEY_STEM = 17
"""Exact copies of a row share so many characters of their keys."""

# What two rows must have in common to be the same row, the surest first. The text comes before the key
# because, where a column has slipped, an id stands beside another row's text.
_IDENTITIES: list[Callable[[str, int, str | None], Hashable]] = [
    lambda key, text, label: (key, text, label),
    lambda key, text, label: (text, label),
    lambda key, text, label: (key, text),
    lambda key, text, label: text,
    lambda key, text, label: key,
    lambda key, text, label: key[:KEY_STEM],
]


def match_rows(now: DataRows, before: DataRows) -> np.ndarray:
    """For each of today's rows, its position among the earlier ones, or `UNMATCHED`. No row is matched twice."""
    rows_now, rows_before = (
        list(zip(rows.keys, rows.hashes.tolist(), rows.labels, strict=True)) for rows in (now, before)
    )
    matches = np.full(len(rows_now), UNMATCHED)
    for identity in _IDENTITIES:
        free: dict[Hashable, list[int]] = defaultdict(list)
        for position in np.setdiff1d(np.arange(len(rows_before)), matches)[::-1].tolist():
            free[identity(*rows_before[position])].append(position)
        for row in np.flatnonzero(matches == UNMATCHED).tolist():
            if candidates := free.get(identity(*rows_now[row])):
                matches[row] = candidates.pop()
    return matches
