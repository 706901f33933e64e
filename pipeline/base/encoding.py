"""Bytes to text, for files, pages and names alike."""

import codecs
import re

from pipeline.base.errors import MunseoError

_WESTERN = ("cp1252", "mac-roman", "cp850")  # Excel's CSV, CSV (Macintosh) and CSV (MS-DOS)
_WIDE = ("utf-16", "utf-32", "utf-16-le", "utf-16-be")
_WESTERN_LETTERS = re.compile(r"(?<=[A-Za-z])[ß-öø-ü’]|[ß-öø-ü‘“](?=[a-z])|[£€©®°–—…”\xa0]")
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
            "Mend that line, or save the file as UTF-8.",
        ) from None


def detect_encoding(data: bytes, declared: str | None = None) -> str:
    """The encoding of `data`: UTF-8, UTF-16, UTF-32, CP949, a Western one, or the declared one.

    Corrupt data fits none. It gets the one in which it is least corrupt, so decoding shows where.
    """
    has_nul = b"\0" in data
    if not has_nul and data.decode("utf-8", "replace").encode() == data:
        return "utf-8"
    from charset_normalizer import from_bytes

    multibyte = ["utf-8", *_declared_codec(declared), "cp949"]
    candidates = [*multibyte, *_WESTERN, *(_WIDE if has_nul else ())]
    sample = telling_bytes(data)
    matches = from_bytes(sample, cp_isolation=candidates, preemptive_behaviour=False, enable_fallback=has_nul)
    chaos = {codecs.lookup(match.encoding).name: match.chaos for match in matches}
    if not chaos:
        return min(multibyte, key=lambda name: sample.decode(name, "replace").count("\ufffd"))
    best = min(candidates, key=lambda name: chaos.get(name, 1))
    return _western(sample) if best in _WESTERN else best


def telling_bytes(data: bytes) -> bytes:
    """`data` with its long runs of ASCII cut short, since they say nothing about the encoding."""
    return _LONG_ASCII.sub(rb"\1\2", data)


def _western(sample: bytes) -> str:
    """The library can't tell these apart, so take the one that gives the most everyday letters and signs."""
    letters = {name: len(_WESTERN_LETTERS.findall(sample.decode(name, "replace"))) for name in _WESTERN}
    letters["cp1252"] += 1  # one odd byte is more likely damage than the only sign of a rare encoding
    return max(_WESTERN, key=letters.__getitem__)


def _declared_codec(declared: str | None) -> list[str]:
    """Python's name for a declared encoding, unless it is unknown or is a candidate anyway."""
    try:
        name = codecs.lookup(declared or "").name
        "a".encode(name)  # `hex` and `zip` are codecs too
    except (LookupError, ValueError):
        return []
    name = _SUPERSETS.get(name, name)
    return [] if name in _WESTERN or name.startswith("utf") else [name]
