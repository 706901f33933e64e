"""The one form that all text takes before anything else looks at it."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Literal

Language = Literal["ko", "en"]

# Controls, lone surrogates, soft hyphens and zero-width marks. The joiner stays, since emoji need it.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u2060\ufeff\ud800-\udfff\ufffe\uffff]"
)
_LINE_BREAK = re.compile("\r\n|[\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")
_HANGUL = re.compile("[가-힣ㄱ-ㅣ]")
_LATIN = re.compile("[A-Za-z]")


def normalize(text: str) -> str:
    """NFC, with `\\n` as the only line break and no invisible characters. (NFKC would change `ㅋ`.)"""
    return unicodedata.normalize("NFC", _LINE_BREAK.sub("\n", _INVISIBLE.sub("", text)))


def guess_language(texts: Iterable[str]) -> Language:
    """Korean if Hangul makes up a fair share of the letters; Korean text is often full of English terms."""
    sample = normalize(" ".join(text[:2000] for text in texts))
    return "ko" if 5 * len(_HANGUL.findall(sample)) > len(_LATIN.findall(sample)) else "en"
