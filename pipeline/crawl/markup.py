"""Reading HTML: the tree, its text, and what a page says about itself."""

import html
import json
import re
from collections.abc import Iterator
from typing import Any

import lxml.etree
import lxml.html
from lxml.html import HtmlElement

from pipeline.crawl.addresses import resolve
from pipeline.crawl.charset import page_text
from pipeline.crawl.dates import iso_date
from pipeline.crawl.records import Failure, Page
from pipeline.text.normalize import normalize

_BLOCKS = {"br", "hr", "p", "div", "li", "dd", "dt", "tr", "blockquote", "pre", "section", "article", "table"}
_BLOCKS |= {"h1", "h2", "h3", "h4", "h5", "h6"}
_TAG = re.compile(r"</(p|div|span|a|b|i|em|strong|h\d|li|figure|table)>|<(p|br|img)(\s[^<>]*|/)?>", re.I)
_SENTENCES = re.compile(r".*[^.\d][.!?。][\"'”’)]?(?=\s|$)")


def parse(page: Page) -> HtmlElement:
    """The tree of a page's HTML, or the Failure `empty page`."""
    return parse_html(page_text(page))


def parse_html(markup: str) -> HtmlElement:
    """The tree of a document or a fragment, without comments, or the Failure `empty page`."""
    # Old pages open a <font> on every line and close none, and parsers silently stop at depth 256.
    markup = re.sub(r"(?i)</?font\b[^<>]*>", "", normalize(markup))
    parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    try:
        return lxml.html.document_fromstring(markup.encode("utf-8"), parser=parser)
    except lxml.etree.LxmlError:
        raise Failure("empty page") from None


def as_html(text: str) -> str:
    """HTML for a text from a feed or a script, which may be HTML, escaped HTML or plain lines."""
    if _TAG.search(text):
        return text
    text = html.unescape(text)
    if _TAG.search(text):
        return text
    return "<br>".join(map(html.escape, text.splitlines()))


def one_line(text: str) -> str:
    """The text normalized, with each run of white space as one space."""
    return " ".join(normalize(text).split())


def letters(text: str) -> str:
    """Only the letters and digits, so that texts compare equal whatever their spacing and quotes."""
    return re.sub(r"[\W_]+", "", text).casefold()


def lines_of(element: HtmlElement) -> list[str]:
    """The element's text, broken where a browser would break it."""
    pieces = []
    for event, node in lxml.etree.iterwalk(element, events=("start", "end")):
        if node.tag in _BLOCKS:
            pieces.append("\0")
        elif node.tag in ("td", "th"):
            pieces.append(" ")
        if event == "start":
            pieces.append(node.text or "")
        elif node is not element:
            pieces.append(node.tail or "")
    return [line for line in map(one_line, "".join(pieces).split("\0")) if line]


def text_of(element: HtmlElement) -> str:
    """The element's text on one line."""
    return " ".join(lines_of(element))


def is_prose(text: str) -> bool:
    """Whether whole sentences make up most of it, as menus, headlines and clipped teasers do not."""
    finished = (_SENTENCES.match(line) for line in text.splitlines())
    return 2 * sum(found.end() for found in finished if found) > len(text)


class Metadata:
    """A page's meta tags and its schema.org description of an article."""

    def __init__(self, tree: HtmlElement) -> None:
        self._values: dict[str, str] = {}
        for tag in tree.iter("meta"):
            self._add(tag.get("property") or tag.get("name") or tag.get("itemprop") or "", tag.get("content"))
        for link in tree.xpath("//link[@rel='canonical']"):
            self._add("canonical", link.get("href"))
        for item in schema_items(tree):
            if re.search("Article|Posting", str(item.get("@type"))):
                for name in ("headline", "datePublished", "articleSection", "publisher"):
                    self._add(name, item.get(name))

    def _add(self, name: str, value: Any) -> None:
        value = value[0] if isinstance(value, list) and value else value
        value = value.get("name") if isinstance(value, dict) else value
        if isinstance(value, str) and one_line(value):
            self._values.setdefault(name.lower(), one_line(value))

    def all(self, *names: str) -> list[str]:
        """The values of those of `names` that the page states, in that order."""
        return [self._values[name] for name in names if name in self._values]

    def first(self, *names: str) -> str | None:
        """The value of the first of `names` that the page states."""
        return next(iter(self.all(*names)), None)

    def own_url(self, base: str) -> str | None:
        """The address that the page gives as its own."""
        url = self.first("canonical", "og:url")
        return resolve(url, base) if url else None

    def published(self) -> str | None:
        """The day of publication."""
        stated = self.all("article:published_time", "datepublished", "pubdate", "og:regdate", "dc.date")
        return next(filter(None, map(iso_date, stated)), None)


def schema_items(tree: HtmlElement) -> Iterator[dict[str, Any]]:
    """The things that the page describes in JSON-LD."""
    for script in tree.xpath("//script[@type='application/ld+json']"):
        try:
            found = json.loads(script.text or "", strict=False)
        except (ValueError, RecursionError):
            continue
        found = found.get("@graph", found) if isinstance(found, dict) else found
        items = found if isinstance(found, list) else [found]
        yield from (item for item in items if isinstance(item, dict))
