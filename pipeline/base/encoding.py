"""Bytes to text, for files, pages and names alike."""

import codecs
import re

from pipeline.base.errors import MunseoError

_WESTERN = ("cp1252", "mac-roman", "cp850")  # Excel's CSV, CSV (Macintosh) and CSV (MS-DOS)
_WIDE = ("utf-16-le", "utf-16-be")
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_WESTERN_LETTERS = re.compile(r"[ß-öø-üœš’‘“”´–—…•«»\xa0]|(?<![a-z])[À-Ý£€¥¢©®°±§½¼¾¿¡]|[™®°²£€](?![a-z])")
# As in browsers, these names stand for the larger Windows encodings.
_SUPERSETS = {"euc_kr": "cp949", "iso8859-1": "cp1252", "ascii": "cp1252", "gb2312": "gb18030"}
_LONG_ASCII = re.compile(rb"([\x01-\x7f]{20})[\x01-\x7f]+([\x01-\x7f]{20})")


def decode(data: bytes, name: str = "The text", declared: str | None = None, errors: str = "strict") -> str:
    """The text of `data`, without a byte-order mark.

    `declared` is the encoding that a page or a header names; the bytes may overrule it.
    A corrupt byte is an error that gives `name` and the line, or U+FFFD with `errors="replace"`.
    """
    encoding = detect_encoding(data, declared)
    try:
        return data.decode(encoding, errors).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise MunseoError(
            f"{name}, line {line}, has a byte that is not valid {encoding.upper()}.",
            "Fix that line, or save the file as UTF-8.",
        ) from None


def detect_encoding(data: bytes, declared: str | None = None) -> str:
    """The encoding of `data`: UTF-8, UTF-16, UTF-32, CP949, a Western one, or the declared one.

    Corrupt data fits none. It gets the one in which it is least corrupt, so decoding shows where.
    """
    if marked := marked_encoding(data):
        return marked
    wide = 100 * data.count(0) > len(data)
    if not wide and _utf8_share(data) >= 0.9:
        return "utf-8"
    from charset_normalizer import from_bytes

    multibyte = ["utf-8", *_declared_codec(declared), "cp949"]
    candidates = [*multibyte, *_WESTERN, *(_WIDE if wide else ())]
    if not re.search(rb"[\x80-\xff]{2}", data):  # the Western `don´t` is valid CP949 too
        candidates = [name for name in candidates if name != "cp949"]
    # The library looks at a few places only, and ASCII tells nothing.
    sample = _LONG_ASCII.sub(rb"\1\2", data)
    matches = from_bytes(sample, cp_isolation=candidates, preemptive_behaviour=False)
    chaos = {codecs.lookup(match.encoding).name: match.chaos for match in matches}
    if not chaos:
        return min(multibyte, key=lambda name: sample.decode(name, "replace").count("\ufffd"))
    best = min(candidates, key=lambda name: chaos.get(name, 1))
    if best not in _WESTERN:
        return best
    return "utf-8" if _utf8_share(sample) >= 0.5 else _western(sample)  # any bytes are valid in these


def marked_encoding(data: bytes) -> str | None:
    """The encoding that a byte-order mark at the start of `data` names."""
    return next((name for mark, name in _MARKS.items() if data.startswith(mark)), None)


def _utf8_share(data: bytes) -> float:
    """Valid UTF-8 characters beyond ASCII, as a share of those and the invalid bytes."""
    text = data.decode("utf-8", "ignore")
    invalid = len(data) - len(text.encode())
    valid = len(text) - len(text.encode("ascii", "ignore"))
    return valid / (valid + invalid) if invalid else 1.0


def _western(sample: bytes) -> str:
    """The library can't tell these apart, so take the one that gives the most everyday letters and signs."""
    names: tuple[str, ...] = _WESTERN
    if len(re.findall(rb"[\x80-\xff]", sample)) == 1:  # more likely damage than the sign of a rare encoding
        names = ("utf-8", "cp1252")
    return max(names, key=lambda name: len(_WESTERN_LETTERS.findall(sample.decode(name, "replace"))))


def _declared_codec(declared: str | None) -> list[str]:
    """Python's name for a declared encoding, unless it is unknown or is a candidate anyway."""
    try:
        name = codecs.lookup(declared or "").name
        "a".encode(name)  # `hex` and `zip` are codecs too
    except (LookupError, ValueError):
        return []
    name = _SUPERSETS.get(name, name)
    return [] if name in _WESTERN or name.startswith("utf") else [name]
