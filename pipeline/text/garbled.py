"""Recognize Korean or English text that was once decoded with the wrong encoding."""

import re

_TELLTALES = re.compile(r"\ufffd|Ã[\xa0-\xbf]|â€|[ëìí][\xa0-\xbf‚-›Œ-ž]{2}|(?:\?{2,3} ){3}")
_ACCENTED = re.compile(r"[\xc0-\xd6\xd8-\xf6\xf8-\u017f]")
_MIN_ACCENTED_SHARE = 0.25  # Hangul that is read as Latin-1 has an accented letter for each syllable


def looks_garbled(text: str) -> bool:
    """Whether a text has the marks of a wrong encoding."""
    mostly_accented = len(_ACCENTED.findall(text)) > _MIN_ACCENTED_SHARE * len(text)
    return mostly_accented or bool(_TELLTALES.search(text))
