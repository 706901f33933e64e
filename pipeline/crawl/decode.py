"""From the bytes of a page to its text. Korean sites often declare no encoding, or the wrong one."""

import codecs
import re
import zlib

from pipeline.crawl.records import Failure, Retry

GZIP_MAGIC = b"\x1f\x8b"

_MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_NAMED = rb"""(?:charset|encoding)\s*=\s*["']?([\w-]+)"""
_IN_PAGE = re.compile(rb"<(?:meta|\?xml)[^<>]{0,300}?" + _NAMED, re.I)
# As in browsers, these names stand for the larger Windows encodings.
_WIDER = {"euc_kr": "cp949", "iso8859-1": "cp1252", "ascii": "cp1252", "gb2312": "gb18030"}
_ALIASES = {"windows-949": "cp949", "x-windows-949": "cp949"}
_ASCII = re.compile(r"[\x00-\x7f]+")


def decode(body: bytes, content_type: str = "") -> str:
    """The bytes are believed before any declaration: UTF-8 and CP949 are hard to mistake for others."""
    for mark, encoding in _MARKS.items():
        if body.startswith(mark):
            return body.decode(encoding, "replace")
    text = body.decode("utf-8", "replace")
    beyond_ascii = _ASCII.sub("", text)
    if 10 * beyond_ascii.count("\ufffd") <= len(beyond_ascii):  # sites cut teasers in mid-character
        return text
    korean = body.decode("cp949", "replace")
    if _reads_as_korean(korean):
        return korean
    names = re.findall(_NAMED, content_type.encode("ascii", "ignore"), re.I) + _IN_PAGE.findall(body)
    for name in (name.decode("ascii").lower() for name in names):
        try:
            encoding = codecs.lookup(_ALIASES.get(name, name)).name
            if not encoding.startswith("utf"):
                return body.decode(_WIDER.get(encoding, encoding))
        except (LookupError, ValueError):
            continue
    if 2 * beyond_ascii.count("\ufffd") <= len(beyond_ascii):
        return text
    from charset_normalizer import from_bytes

    guess = from_bytes(body, preemptive_behaviour=False).best()
    return str(guess) if guess else text


def _reads_as_korean(text: str) -> bool:
    """Other encodings read as CP949 give errors, Hanja, and the rare syllables that EUC-KR lacks."""
    letters = [c for c in _ASCII.sub("", text)[:5000] if c.isalpha() or c == "\ufffd"]
    common = sum("가" <= c <= "힣" and len(c.encode("euc_kr")) == 2 for c in letters)
    return common > 0 and common >= 0.8 * len(letters)


def inflate(packed: bytes, max_bytes: int) -> bytes:
    """Unpack gzip or zlib data, never holding more than `max_bytes` of the result."""
    body = b""
    while packed:
        unpacker = zlib.decompressobj(wbits=zlib.MAX_WBITS | 32)
        try:
            body += unpacker.decompress(packed, max_bytes + 1 - len(body))
        except zlib.error as error:
            raise Failure("bad compression", Retry.LATER, str(error)) from None
        if len(body) > max_bytes:
            raise Failure("too large")
        if not unpacker.eof:
            raise Failure("cut off", Retry.SOON)
        packed = unpacker.unused_data if unpacker.unused_data.startswith(GZIP_MAGIC) else b""
    return body
