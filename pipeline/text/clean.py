"""Cleaning. Training and prediction run this same code."""

import html
import re
from collections.abc import Sequence
from functools import cache
from html.entities import html5
from typing import TYPE_CHECKING

import numpy as np

from pipeline.text.boilerplate import strip_news_boilerplate
from pipeline.text.code_points import code_points
from pipeline.text.normalize import normalize

if TYPE_CHECKING:  # predicting needs no pydantic
    from pipeline.text.settings import CleanSettings

# Only HTML's own tags count: reviews put film titles in angle brackets, and Reuters puts tickers there.
_BLOCKS = "br|p|div|li|ul|ol|tr|table|h[1-6]|hr|blockquote|pre|section|article|header|footer|figure|dd|dt|dl"
_INLINE = (
    "a|b|i|u|s|em|strong|span|font|img|sub|sup|small|big|code|mark|center|tbody|thead|html|head|body"
    "|title|meta|link|iframe|figcaption|o:p|script|style|button|input|label|form|nav|video|source"
)
_ATTRIBUTES = (
    r"""(?:\s++[\w:-]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s<>]++)|\s++(?:nowrap|async|controls))*+"""
)
_TAG = re.compile(rf"</?(?:({_BLOCKS})|(t[dh])|{_INLINE}){_ATTRIBUTES}\s*+/?>|<!doctype[^<>]*+>", re.I)
_HIDDEN = re.compile(r"<(script|style)\b[^<>]*+>(?:(?!<\1).)*?</\1\s*>|<!--(?:(?!<!--).)*?-->", re.I | re.S)
# The semicolon is required: html.unescape alone turns `?a=1&copy=2` into `?a=1©=2`.
_ENTITY = re.compile(r"&(?:amp;)*(#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});")

# Setting, pattern, replacement. ASCII classes let a particle follow directly, as in `010-…-5678로`.
MASKS = {
    "mask_emails": (
        re.compile(r"(?<![\w.+-])[\w.+-]{1,64}+@[A-Za-z0-9-]{1,63}(?:\.[A-Za-z0-9-]{1,63})+", re.ASCII),
        "[EMAIL]",
    ),
    "mask_resident_numbers": (
        re.compile(r"(?<!\d)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01]) ?[-–]? ?[1-8](?:\d{6}|\*{6})(?!\d)"),
        "[RRN]",
    ),
    "mask_phones": (
        re.compile(
            r"(?<!\d)(?<!\d[-.,])(?:\+\d{1,3}[-. ]?\(?\d{1,4}\)?[-. ]?\d{3,4}[-. ]?\d{4}"
            r"|\(?0(?:1[016789]|2|[3-6][1-5]|70|80|50\d)\)?[-. ]?\d{3,4}[-. ]?\d{4}"
            r"|1(?:5[2-9]|6[046-9]|8[0-9])\d-(?!1[5-9]\d\d)\d{4}"  # 1588-…, but not a span of years
            r"|(?:1-)?(?:\(\d{3}\) ?|\d{3}[-.])\d{3}[-.]\d{4})(?!-?\d)"
        ),
        "[PHONE]",
    ),
}

_FULL_WIDTH = re.compile("[\uff01-\uff5e]")
_TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}

_FEW_TEXTS = 8
_PLAIN, _DIGIT, _OTHER, _SPACE = range(4)
# ASCII, a middle dot, dashes and quotation marks, arrows, shapes and symbols, CJK brackets, jamo, Hanja, Hangul.
_PLAIN_RANGES = ["!~", "··", "\u2010\u2027", "←↙", "■♯", "\u3008\u3011", "ㄱㅣ", "\u4e00\u9fff", "가힣"]


def clean(text: str, settings: "CleanSettings") -> str:
    """Normalize one raw text, and apply the steps that the data set's `clean` settings turn on."""
    if settings.html:
        text = _strip_html(text)
    text = normalize(text)
    if settings.whitespace:
        text = "\n".join(filter(None, [" ".join(line.split()) for line in text.split("\n")]))
    if settings.boilerplate:
        text = strip_news_boilerplate(text)
    for setting, (pattern, mask) in MASKS.items():
        if getattr(settings, setting):
            text = masked(text, pattern, mask)
    if settings.repeats:
        text = _longer_run(settings.repeats).sub(lambda run: run[1] * settings.repeats, text)
    return text


def masked(text: str, pattern: re.Pattern[str], mask: str) -> str:
    """Replace each match by `mask`, also where it is typed in full-width letters and digits."""
    if not _FULL_WIDTH.search(text):
        return pattern.sub(mask, text)
    matches = list(pattern.finditer(half_width(text)))
    for match in reversed(matches):
        text = text[: match.start()] + mask + text[match.end() :]
    return text


def half_width(text: str) -> str:
    """The text with ASCII in place of full-width letters, digits and marks. Every character keeps its position."""
    return text.translate(_TO_ASCII)


def clean_all(texts: Sequence[str], settings: "CleanSettings") -> list[str]:
    """`clean` of each text. Most texts need only long runs shortened, and NumPy does that for all at once."""
    if len(texts) < _FEW_TEXTS or settings.boilerplate:
        return [clean(text, settings) for text in texts]
    codes = code_points("\0" + "\0".join(texts) + "\0")
    ends = np.flatnonzero(codes == 0)
    if len(ends) != len(texts) + 1:  # a text holds a NUL itself
        return [clean(text, settings) for text in texts]
    kinds = _letter_kinds().take(codes, mode="clip")
    gaps = kinds >= _SPACE
    suspect = kinds == _OTHER
    suspect[1:] |= gaps[1:] & gaps[:-1]
    digits = kinds == _DIGIT
    # Every masked number has four digits in a row.
    suspect[3:] |= digits[3:] & digits[2:-1] & digits[1:-2] & digits[:-3]
    cleaned = list(texts)
    if settings.repeats and len(codes) > settings.repeats:
        excess = kinds == _PLAIN
        excess[: settings.repeats] = False
        for back in range(1, settings.repeats + 1):
            excess[back:] &= codes[back:] == codes[:-back]
        if excess.any():
            cleaned = codes[~excess].tobytes().decode("utf-32-le", "surrogatepass").split("\0")[1:-1]
    for row in np.unique(np.searchsorted(ends, np.flatnonzero(suspect)) - 1).tolist():
        cleaned[row] = clean(texts[row], settings)
    return cleaned


@cache
def _letter_kinds() -> np.ndarray:
    """By code point. A plain letter is one that no step but the shortening of runs looks at."""
    kinds = np.full(0xD7A5, _OTHER, np.uint8)
    for ends in _PLAIN_RANGES:
        kinds[ord(ends[0]) : ord(ends[1]) + 1] = _PLAIN
    kinds[[ord(mark) for mark in "<&@"]] = _OTHER
    kinds[ord("0") : ord("9") + 1] = _DIGIT
    kinds[[0, ord(" ")]] = _SPACE
    return kinds


@cache
def _longer_run(length: int) -> re.Pattern[str]:
    return re.compile(rf"([^\d\s])\1{{{length},}}")


def _strip_html(text: str) -> str:
    if "<" in text:
        text = _TAG.sub(lambda tag: "\n" if tag[1] else " " if tag[2] else "", _HIDDEN.sub("", text))
    if "&" in text:
        text = _ENTITY.sub(_decode_entity, text)
    return text


def _decode_entity(entity: re.Match[str]) -> str:
    name = entity[1]
    return html.unescape(f"&{name};") if name[0] == "#" else html5.get(f"{name};", entity[0])
