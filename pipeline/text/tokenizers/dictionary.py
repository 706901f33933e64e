"""A user's dictionary: a UTF-8 file with a word or phrase on each line."""

import re
from pathlib import Path

from pipeline.base.errors import MunseoError
from pipeline.text.normalize import normalize


def dictionary_pattern(path: str | None) -> re.Pattern[str] | None:
    """Its one group matches any entry, the longest first."""
    if path is None:
        return None
    try:
        lines = normalize(Path(path).read_text(encoding="utf-8-sig")).split("\n")
    except (OSError, UnicodeDecodeError) as error:
        raise MunseoError(
            f"Could not read the dictionary {path} ({error}).", "Save it as UTF-8, a word a line."
        ) from None
    words = sorted({line.split("\t")[0].strip() for line in lines} - {""}, key=lambda w: (-len(w), w))
    # A Korean word takes particles, but a Latin one must not match inside another (AI in MAIL).
    inside_latin = "(?!(?<=[A-Za-z])[A-Za-z])"
    return re.compile(f"{inside_latin}({'|'.join(map(re.escape, words))}){inside_latin}") if words else None
