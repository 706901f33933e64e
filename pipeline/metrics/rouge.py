"""ROUGE-1, -2 and -L as F1 (Lin 2004), for any script. Common libraries drop every letter outside a-z."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from unicodedata import normalize

NAMES = ("rouge1", "rouge2", "rougeL")


@lru_cache(maxsize=2**17)
def is_word(token: str) -> bool:
    """False for punctuation and symbols."""
    return any(letter.isalnum() for letter in token)


def words(tokens: Iterable[str]) -> list[str]:
    """The units of ROUGE over morphemes: tokens in lower case, without punctuation."""
    return [normalize("NFC", token).lower() for token in tokens if is_word(token)]


def letters(text: str) -> list[str]:
    """The units of ROUGE over letters, which no tokenizer and no spacing can change."""
    return [letter for letter in normalize("NFC", text).lower() if letter.isalnum()]


def rouge_n(candidate: Sequence[str], reference: Sequence[str], n: int) -> float:
    """0 where either side is shorter than `n`."""
    ours, theirs = (Counter(zip(*(s[i:] for i in range(n)), strict=False)) for s in (candidate, reference))
    return 2 * (ours & theirs).total() / max(ours.total() + theirs.total(), 1)


def rouge_l(candidate: Sequence[str], reference: Sequence[str]) -> float:
    """From the longest common subsequence, with a row of its table held in the bits of one integer."""
    places: dict[str, int] = {}
    for place, unit in enumerate(reference):
        places[unit] = places.get(unit, 0) | 1 << place
    row = full = (1 << len(reference)) - 1
    for unit in candidate:
        matched = row & places.get(unit, 0)
        row = ((row + matched) | (row - matched)) & full
    return 2 * (len(reference) - row.bit_count()) / max(len(candidate) + len(reference), 1)


def rouge(candidate: Sequence[str], reference: Sequence[str]) -> dict[str, float]:
    """All three, over units from `words` or `letters`."""
    scores = rouge_n(candidate, reference, 1), rouge_n(candidate, reference, 2), rouge_l(candidate, reference)
    return dict(zip(NAMES, scores, strict=True))


def repeats(tokens: Iterable[str]) -> bool:
    """Whether a word occurs twice. Single letters, which in Korean are mostly particles, don't count."""
    longer = [word for word in words(tokens) if len(word) > 1]
    return len(set(longer)) < len(longer)
