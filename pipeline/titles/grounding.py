"""Whether a body supports the numbers and words of a title."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from pipeline.metrics.rouge import is_word
from pipeline.text.documents import Documents

_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
_DIGITS = re.compile(r"\d+")
_SHORT_HANGUL = re.compile("[가-힣]{3,4}")
_RUN = re.compile(r"[가-힣]+|[^\W\d_가-힣]+")
_INFLECTION = re.compile(r"(?<=...)(?:ies|ied|ing|es|ed|e|s|y)$")
_NAME_SUPPORT = 0.9
_LONGEST_PIECE = 12  # syllables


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
        self.verdicts: dict[str, bool] = {}
        """`Grounding`'s, by word. The titles of one search share most of theirs."""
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


@dataclass(frozen=True)
class Grounding:
    """Which words need the body's support. That takes in names in any language, with no tagger."""

    free_words: frozenset[str]
    """Those that editors add by themselves, such as 개최 and `says`, in lower case."""

    @classmethod
    def learn(cls, documents: Documents) -> "Grounding":
        """A word is free if two titles, and over a tenth of those that use it, do so without their body."""
        used: Counter[str] = Counter()
        lacking: Counter[str] = Counter()
        for tokens, text in zip(documents.title_tokens, documents.texts, strict=True):
            body = Body(text)
            present = {
                token.lower() for token in tokens or [] if is_word(token) and not _DIGITS.search(token)
            }
            used.update(present)
            lacking.update(word for word in present if not body.supports(word))
        free = (word for word, count in lacking.items() if count > max(1, (1 - _NAME_SUPPORT) * used[word]))
        return cls(frozenset(free))

    def needs_support(self, token: str) -> bool:
        """False for a free word, a single letter and punctuation."""
        is_long_word = len(token) > 1 and is_word(token)
        return bool(_DIGITS.search(token)) or (is_long_word and token.lower() not in self.free_words)

    def unsupported(self, title: str, body: Body) -> list[str]:
        """The numbers and words of a title's text that the body lacks."""
        found = [number for number in _NUMBER.findall(title) if number.replace(",", "") not in body.numbers]
        for word in _RUN.findall(title):
            if word not in body.verdicts:
                body.verdicts[word] = self._has_ground(word.lower(), body)
            if not body.verdicts[word]:
                found.append(word)
        return list(dict.fromkeys(found))

    def _has_ground(self, word: str, body: Body) -> bool:
        if not self.needs_support(word) or body.supports(word):
            return True
        if word.isascii():
            stem = _INFLECTION.sub("", word)
            return bool(re.search(rf"(?<![a-z]){stem}.?(?:ies|ied|ing|es|ed|e|s|y)?(?![a-z])", body.text))
        return self._is_compound(word, body)

    def _is_compound(self, word: str, body: Body) -> bool:
        """Whether free and supported pieces make it up. A syllable may join them, as a particle does."""
        whole, joined = {0}, set[int]()  # the ends of prefixes that do, by whether a lone syllable is last
        for start in range(len(word)):
            if start in whole and start:
                joined.add(start + 1)
            if start in whole or start in joined:
                for end in range(start + 1, min(start + _LONGEST_PIECE, len(word)) + 1):
                    piece = word[start:end]
                    if piece in self.free_words or (len(piece) > 1 and body.supports(piece)):
                        whole.add(end)
            if not start and word[0] in body.letters:
                joined.add(1)
        return len(word) in whole | joined
