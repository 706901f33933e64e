"""Reading HTML: the tree, its text, and what a page says about itself."""

import json
import re
from collections.abc import Iterator
from datetime import date
from email.utils import parsedate
from typing import Any

import lxml.etree
import lxml.html
from lxml.html import HtmlElement

from pipeline.crawl.addresses import resolve
from pipeline.crawl.decode import decode
from pipeline.crawl.records import Failure, Page
from pipeline.text.normalize import normalize

_BLOCKS = {"br", "hr", "p", "div", "li", "dd", "dt", "tr", "blockquote", "pre", "section", "article", "table"}
_BLOCKS |= {"h1", "h2", "h3", "h4", "h5", "h6"}
_DAY = re.compile(r"(?<!\d)((?:19|20)\d\d)(?:\s*[-./년]\s*(\d\d?)\s*[-./월]\s*(\d\d?)|(\d\d)(\d\d))")


def parse(page: Page) -> HtmlElement:
    markup = normalize(decode(page.body, page.content_type))
    # Old pages open a <font> on every line and close none, and parsers silently stop at depth 256.
    markup = re.sub(r"(?i)</?font\b[^<>]*>", "", markup)
    parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    try:
        return lxml.html.document_fromstring(markup.encode("utf-8"), parser=parser)
    except lxml.etree.LxmlError:
        raise Failure("empty page") from None


def one_line(text: str) -> str:
    return " ".join(normalize(text).split())


def letters(text: str) -> str:
    """Only the letters and digits, so that texts compare equal whatever their spacing and quotes."""
    return re.sub(r"[\W_]+", "", text).casefold()


def lines_of(element: HtmlElement) -> list[str]:
    """The element's text, broken where a browser would break it."""
    pieces = []
    for event, node in lxml.etree.iterwalk(element, events=("start", "end")):
        pieces.append("\0" if node.tag in _BLOCKS else " " if node.tag in ("td", "th") else "")
        if event == "start":
            pieces.append(node.text or "")
        elif node is not element:
            pieces.append(node.tail or "")
    return [line for line in map(one_line, "".join(pieces).split("\0")) if line]


def text_of(element: HtmlElement) -> str:
    return " ".join(lines_of(element))


def iso_date(text: str | None) -> str | None:
    """The day, in the writer's time zone, in `2024-05-30T11:40`, `2024년 5월 30일` or an RSS date."""
    text = text or ""
    found = _DAY.search(text)
    try:
        if mailed := parsedate(text.replace("Sept ", "Sep ")):
            return date(*mailed[:3]).isoformat()
        return date(*(int(part) for part in found.groups() if part)).isoformat() if found else None
    except (ValueError, OverflowError):
        return None


class Metadata:
    """A page's meta tags and its schema.org description of an article."""

    def __init__(self, tree: HtmlElement) -> None:
        self._values: dict[str, str] = {}
        for tag in tree.iter("meta"):
            self._add(tag.get("property") or tag.get("name") or tag.get("itemprop") or "", tag.get("content"))
        for link in tree.xpath("//link[@rel='canonical']"):
            self._add("canonical", link.get("href"))
        for item in _schema_items(tree):
            if re.search("Article|Posting", str(item.get("@type"))):
                for name in ("headline", "datePublished", "articleSection", "publisher"):
                    self._add(name, item.get(name))

    def _add(self, name: str, value: Any) -> None:
        value = value[0] if isinstance(value, list) and value else value
        value = value.get("name") if isinstance(value, dict) else value
        if isinstance(value, str) and one_line(value):
            self._values.setdefault(name.lower(), one_line(value))

    def all(self, *names: str) -> list[str]:
        return [self._values[name] for name in names if name in self._values]

    def first(self, *names: str) -> str | None:
        return next(iter(self.all(*names)), None)

    def own_url(self, base: str) -> str | None:
        return resolve(url, base) if (url := self.first("canonical", "og:url")) else None

    def published(self) -> str | None:
        stated = self.all("article:published_time", "datepublished", "pubdate", "og:regdate", "dc.date")
        return next(filter(None, map(iso_date, stated)), None)


def _schema_items(tree: HtmlElement) -> Iterator[dict[str, Any]]:
    for script in tree.xpath("//script[@type='application/ld+json']"):
        try:
            found = json.loads(script.text or "", strict=False)
        except (ValueError, RecursionError):
            continue
        found = found.get("@graph", found) if isinstance(found, dict) else found
        yield from (
            item for item in (found if isinstance(found, list) else [found]) if isinstance(item, dict)
        )
