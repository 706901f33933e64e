"""Bytes to text. An encoding is accepted only if the whole file is valid in it and reads as real text.

A general detector is not enough here: it takes a UTF-8 file with one corrupt byte for a legacy encoding,
and a short CP949 file for Chinese, both without a word. So it only advises, in the error.
"""

import codecs
import re
from collections.abc import Iterator

from pipeline.base.errors import MunseoError
from pipeline.corpus.settings import Limits
from pipeline.corpus.table import File, over_limit

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_WESTERN = ("cp1252", "mac-roman", "cp850")  # Excel's CSV, CSV (Macintosh) and CSV (MS-DOS)
_USUAL_WESTERN = re.compile(
    r"(?<![^\x00-\x7f]{2})(?:[ß-ïñ-öø-üœš](?:(?<=[A-Za-z].)|(?=[a-z]))|\b[àé]\b|(?<![a-z])[À-ÖØ-Ý](?=[A-Za-z])"
    r"|(?<=[A-Z])[À-ÖØ-Ý]|[‘’“”–—…•·«»´\xa0\xad]"
    r"|[£€¥¢©®™°±×§½¼¾²³µ¿¡](?!(?<=[a-z].)[a-z]))"
)
_CHUNK = 1 << 20


def find_encoding(file: File, given: str | None) -> str:
    with file.path.open("rb") as stream:
        start = stream.read(4096)
    marked = next((name for mark, name in _MARKS.items() if start.startswith(mark)), None)
    if known := marked or given or _unmarked_utf16(start):
        return _checked(file, known)
    if start.count(0) > len(start) / 20 + 2:
        raise MunseoError(f"{file.name} is not text or a known kind of table.", "Save it as CSV or xlsx.")
    if _first_fault(file, "utf-8") is None:
        return "utf-8"
    sample = _non_ascii_lines(file)
    as_utf8 = sample.decode("utf-8", "replace")
    if 2 * as_utf8.count("\ufffd") <= len(re.findall(r"[^\x00-\x7f]", as_utf8)) and not _is_cp949(sample, 1):
        return _checked(file, "utf-8")
    if _is_cp949(sample, 0.7):
        return _checked(file, "cp949")
    # One odd byte is more likely damage than the only sign of a rare encoding.
    candidates = _WESTERN if len(re.findall(rb"[\x80-\xfc]", sample)) > 1 else _WESTERN[:1]
    western = max(candidates, key=lambda name: _western_share(sample, name))
    if _western_share(sample, western) >= 0.8:
        return _checked(file, western)
    raise _unknown(file, sample)


def read_lines(file: File, encoding: str, limits: Limits) -> Iterator[str]:
    """Lines with their ends, without byte-order marks, which joined files also have in the middle."""
    with file.path.open(encoding=encoding, newline="") as stream:
        number = 0
        while line := stream.readline(limits.cell_characters + 3):
            number += 1
            if len(line) > limits.cell_characters + 2:
                raise over_limit(f"{file.name}, line {number},", "cell_characters", limits)
            if line != "\x1a":  # the end-of-file mark of DOS
                yield line.lstrip("\ufeff")


def _unmarked_utf16(start: bytes) -> str | None:
    for encoding in ("utf-16-le", "utf-16-be"):
        text = start.decode(encoding, "replace")
        if b"\0" in start and len(re.findall(r"[\t\n\r -~가-힣ㄱ-ㅣ\u1100-\u11ff]", text)) > 0.8 * len(text):
            return encoding
    return None


def _first_fault(file: File, encoding: str) -> int | None:
    """The line of the first byte that is not valid, or None."""
    decoder = codecs.getincrementaldecoder(encoding)()
    with file.path.open("rb") as stream:
        try:
            while chunk := stream.read(_CHUNK):
                decoder.decode(chunk)
            decoder.decode(b"", final=True)
        except UnicodeError:
            pass
        else:
            return None
    codecs.register_error("munseo-mark", lambda error: ("\udfff", getattr(error, "end", 0)))
    with file.path.open(encoding=encoding, errors="munseo-mark") as text:
        line = 1
        try:
            while piece := text.read(_CHUNK):
                before, fault, _ = piece.partition("\udfff")
                line += before.count("\n")
                if fault:
                    break
        except UnicodeError:  # UTF-16 was named, and the file lacks its byte-order mark
            return 1
    return line


def _checked(file: File, encoding: str) -> str:
    if (line := _first_fault(file, encoding)) is not None:
        raise MunseoError(
            f"{file.name}, line {line}, has a byte that is not valid {encoding.upper()}.",
            "Mend that line or, if the file has another encoding, set `encoding` (--encoding).",
        )
    return encoding


def _non_ascii_lines(file: File) -> bytes:
    sample = bytearray()
    with file.path.open("rb") as stream:
        while len(sample) < 200_000 and (line := stream.readline(_CHUNK)):
            if not line.isascii():
                sample += line
    return bytes(sample)


def _is_cp949(sample: bytes, share: float) -> bool:
    """Whether that share reads as everyday Korean. Western text can be valid CP949, but as rare syllables."""
    letters = re.findall(r"[^\x00-\x7f]", sample.decode("cp949", "replace"))
    codes = [letter.encode("cp949", "replace") for letter in letters]
    usual = sum(code[-1] > 0xA0 and (0xB0 <= code[0] <= 0xC8 or 0xA1 <= code[0] <= 0xA4) for code in codes)
    # Chinese and Japanese encodings give a mix of Hanja and Hangul too, but without Korean's particles.
    hanja = sum(code[0] >= 0xCA for code in codes)
    particles = sum(letter in "이다는의에을를은가고요" for letter in letters)
    return usual >= share * len(codes) and hanja <= max(len(codes) / 20, 3 * particles)


def _western_share(sample: bytes, encoding: str) -> float:
    text = sample.decode(encoding, "replace")
    return len(_USUAL_WESTERN.findall(text)) / max(len(re.findall(r"[^\x00-\x7f]", text)), 1)


def _unknown(file: File, sample: bytes) -> MunseoError:
    from charset_normalizer import from_bytes

    best = from_bytes(sample).best()
    return MunseoError(
        f"{file.name}, line {_first_fault(file, 'utf-8')}, is not UTF-8, and the file does not read as "
        "Korean (CP949) or Western text either.",
        "Mend that line, or set `encoding` (--encoding)" + (f"; it may be {best.encoding}." if best else "."),
    )
