"""Numbers and names, and whether a body supports them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from pipeline.metrics.rouge import is_word

_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
_DIGITS = re.compile(r"\d+")
_SHORT_HANGUL = re.compile("[가-힣]{3,4}")
_NAME_SUPPORT = 0.9


@lru_cache(maxsize=2**14)
def _whole(word: str) -> re.Pattern[str]:
    escaped = re.escape(word)  # the look-behind comes second, so that the search can skip to the literal
    return re.compile(f"{escaped}(?<![a-z]{escaped})(?![a-z])")


@lru_cache(maxsize=2**14)
def _expanded(word: str) -> re.Pattern[str]:
    """Korean abbreviates by picking syllables: 해수부 is 해양수산부."""
    return re.compile(r"\w{0,4}".join(word))


def _numbers(text: str) -> list[str]:
    return [number.replace(",", "") for number in _NUMBER.findall(text)]


class Body:
    """A document's text, indexed for checking a title's words against it."""

    def __init__(self, text: str) -> None:
        self.text = text.lower()
        self.letters = set(self.text)
        # A dotted date, 2025.10.25, states 10.25 and 25 too.
        dates = re.findall(r"\d+(?:\.\d+){2,}|\d+\.\d+(?=\.)", text)
        parts = [date.split(".") for date in dates]
        self.numbers = {*_numbers(text), *(p for d in parts for p in d), *(".".join(d[-2:]) for d in parts)}

    def supports(self, word: str) -> bool:
        """Whether the body states this word or number, or the long form of a Korean abbreviation."""
        word = word.lower()
        if not self.letters.issuperset(word):
            return False
        if _DIGITS.search(word):
            return word in self.text and self.numbers.issuperset(_numbers(word))
        if word.isascii():  # as a whole word: "ai" is not in "Thailand"
            return word in self.text and bool(_whole(word).search(self.text))
        return word in self.text or bool(_SHORT_HANGUL.fullmatch(word) and _expanded(word).search(self.text))


def find_names(words: Iterable[str], titles: Sequence[Sequence[str]], texts: Sequence[str]) -> set[str]:
    """The words that hold a digit, or that training titles use only when their body does.

    That takes in people, places and bodies in any language with no tagger, and topic words along with them.
    """
    wanted = {word for word in words if is_word(word)}
    used: Counter[str] = Counter()
    supported: Counter[str] = Counter()
    for title, text in zip(titles, texts, strict=True):
        body, present = Body(text), wanted.intersection(title)
        used.update(present)
        supported.update(filter(body.supports, present))
    return {
        word
        for word in wanted
        if _DIGITS.search(word) or (len(word) > 1 and supported[word] >= _NAME_SUPPORT * used[word])
    }


def unsupported(title: str, names: Iterable[str], body: Body) -> list[str]:
    """The title's numbers, and those of `names`, that the body lacks."""
    numbers = [n for n in _NUMBER.findall(title) if n.replace(",", "") not in body.numbers]
    lacking = [name for name in names if not _DIGITS.search(name) and not body.supports(name)]
    return list(dict.fromkeys(numbers + lacking))
