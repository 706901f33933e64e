"""Labels that look like misspellings of other labels."""

import difflib
import json
import re
import unicodedata
from itertools import combinations

from pipeline.corpus.values import fold

_MAX_LABELS_COMPARED = 500
_MEANINGFUL_MARKS = re.compile(r"[\d+#]+|-(?=\d)")


def label_typos(sizes: dict[str, int]) -> dict[str, str]:
    """`{misspelt: right}`, given the number of documents with each label. No right label is itself misspelt."""
    typos: dict[str, str] = {}
    for usual, rare in similar_labels(sizes):
        typos.setdefault(rare, typos.get(usual, usual))
    return typos


def similar_labels(sizes: dict[str, int]) -> list[list[str]]:
    """Pairs `[usual, rare]` that differ only in case or spacing, or by a slip that is much the rarer."""
    labels = sorted(sizes, key=lambda label: -sizes[label])[:_MAX_LABELS_COMPARED]
    keystrokes = {label: unicodedata.normalize("NFD", fold(label)) for label in labels}
    marks = {label: _MEANINGFUL_MARKS.findall(label) for label in labels}
    pairs = []
    for usual, rare in combinations(labels, 2):
        if marks[usual] != marks[rare]:  # level1 and level2, C++ and C#
            continue
        a, b = keystrokes[usual], keystrokes[rare]
        if a == b or (5 * sizes[rare] <= sizes[usual] and _one_slip_apart(a, b)):
            pairs.append([usual, rare])
    return pairs


def rename_line(typos: dict[str, str], rename: dict[str, str | None]) -> str:
    """The `rename:` line of params.yaml that fixes `typos` as well as doing what `rename` does."""
    kept = {old: new and typos.get(new, new) for old, new in rename.items()}
    return f"rename: {json.dumps(typos | kept, ensure_ascii=False)}"


def _one_slip_apart(a: str, b: str) -> bool:
    if min(len(a), len(b)) < 4 or abs(len(a) - len(b)) > 1:
        return False
    matching = sum(block.size for block in difflib.SequenceMatcher(None, a, b).get_matching_blocks())
    return matching >= max(len(a), len(b)) - 1
