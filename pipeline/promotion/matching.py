"""Find today's rows again in the data that an earlier model was made from."""

from collections import defaultdict
from collections.abc import Callable, Hashable

import numpy as np

from pipeline.runtime.record import DataRows

UNMATCHED = -1
KEY_STEM = 17
"""A key starts with a letter and 16 hexadecimal digits, which the exact copies of a row share."""

_MAX_RELABELLED_SHARE = 0.3
_MIN_REUSED_IDS = 10

Identity = Callable[[str, int, str | None], Hashable]
"""What two rows must have in common to be the same row, from a row's key, text hash and label."""

# The surest come first. The text comes before the key because, where a column has slipped, an id stands beside
# another row's text.
_BY_TEXT: list[Identity] = [
    lambda key, text, label: (key, text, label),
    lambda key, text, label: (text, label),
    lambda key, text, label: (key, text),
    lambda key, text, label: text,
]
_BY_KEY: list[Identity] = [lambda key, text, label: key, lambda key, text, label: key[:KEY_STEM]]


def match_rows(now: DataRows, before: DataRows) -> np.ndarray:
    """For each of today's rows, its position among the earlier ones, or `UNMATCHED`. No row is matched twice."""
    matches = np.full(len(now.keys), UNMATCHED)
    _match(now, before, _BY_TEXT, matches)
    by_text = matches.copy()
    _match(now, before, _BY_KEY, matches)
    # An edited row keeps its label, unless its class is gone. If many don't, the export has reused old rows' ids.
    present = set(now.labels)
    by_key = [row for row in np.flatnonzero(matches != by_text) if before.labels[matches[row]] in present]
    relabelled = sum(now.labels[row] != before.labels[matches[row]] for row in by_key)
    ids_are_reused = relabelled >= max(_MAX_RELABELLED_SHARE * len(by_key), _MIN_REUSED_IDS)
    return by_text if ids_are_reused else matches


def _match(now: DataRows, before: DataRows, identities: list[Identity], matches: np.ndarray) -> None:
    """Fill in `matches` for the rows that are still unmatched on both sides."""
    rows_now = list(zip(now.keys, now.hashes.tolist(), now.labels, strict=True))
    rows_before = list(zip(before.keys, before.hashes.tolist(), before.labels, strict=True))
    for identity in identities:
        free: dict[Hashable, list[int]] = defaultdict(list)
        for position in np.setdiff1d(np.arange(len(rows_before)), matches)[::-1].tolist():
            free[identity(*rows_before[position])].append(position)
        for row in np.flatnonzero(matches == UNMATCHED).tolist():
            if candidates := free.get(identity(*rows_now[row])):
                matches[row] = candidates.pop()
