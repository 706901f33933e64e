"""Recognize Korean or English text that was once decoded with the wrong encoding."""

import re

_TELLTALES = re.compile(r"\ufffd|Ã[\xa0-\xbf]|â€|[ëìí][\xa0-\xbf‚-›Œ-ž]{2}|(?:\?{2,3} ){3}")
_ACCENTED = re.compile(r"[\xc0-\xd6\xd8-\xf6\xf8-\u017f]")
_LETTER = re.compile(r"[^\W\d_]")
_OWN_LETTER = re.compile(r"[A-Za-z가-힣ㄱ-ㅣ\u1100-\u11ff]")
_MIN_FOREIGN_SHARE = 0.3  # of the letters. Hanja in a Korean headline are fewer
_MIN_ACCENTED_SHARE = 0.25  # Hangul that is read as Latin-1 has an accented letter for each syllable


def looks_garbled(text: str) -> bool:
    """Whether a text has the marks of a wrong encoding."""
    mostly_accented = len(_ACCENTED.findall(text)) > _MIN_ACCENTED_SHARE * len(text)
    return mostly_accented or bool(_TELLTALES.search(text))


def looks_unreadable(text: str) -> bool:
    """Whether a text is garbled, or largely of other scripts, as it is when read as CP949, GBK or Shift-JIS."""
    letters = len(_LETTER.findall(text))
    foreign = letters - len(_OWN_LETTER.findall(text))
    return foreign > _MIN_FOREIGN_SHARE * letters or looks_garbled(text)
