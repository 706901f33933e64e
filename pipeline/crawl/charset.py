"""The character encoding that a page declares, and the one that its links use."""

import re
from contextlib import suppress

from pipeline.base.encoding import decode, detect_encoding
from pipeline.crawl.records import Page

_NAMED = rb"""(?:charset|encoding)\s*=\s*["']?([\w-]+)"""
_IN_PAGE = re.compile(rb"<(?:meta|\?xml)[^<>]{0,300}?" + _NAMED, re.I)


def page_text(page: Page) -> str:
    """The page's bytes as text. A corrupt byte becomes U+FFFD, since sites cut teasers in mid-character."""
    return decode(page.body, declared=_declared_encoding(page), errors="replace")


def query_encoding(page: Page) -> str:
    """The encoding in which a browser sends the queries of the page's links: the page's own."""
    declared = _declared_encoding(page)
    # ASCII bytes fit every encoding, and may still spell Korean as character references.
    encoding = declared if declared and page.body.isascii() else detect_encoding(page.body, declared)
    return "utf-8" if encoding.startswith("utf") else encoding


def _declared_encoding(page: Page) -> str | None:
    """The first usable encoding that the header or the markup names, apart from Unicode, which shows itself."""
    header = page.content_type.encode("ascii", "ignore")
    for found in re.findall(_NAMED, header, re.I) + _IN_PAGE.findall(page.body):
        name = re.sub(r"^(x-)?windows-949$", "cp949", found.decode("ascii").lower())
        with suppress(LookupError, ValueError):
            if not name.startswith("utf") and "a".encode(name) == b"a":
                return name
    return None
