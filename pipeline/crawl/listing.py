"""Listing pages: which links are articles, which is the next page, and whether it is a listing at all."""

import re
from collections.abc import Iterator
from urllib.parse import parse_qsl, unquote, urlsplit

from lxml.html import HtmlElement

from pipeline.crawl import naver
from pipeline.crawl.addresses import canonical, is_front_page, resolve
from pipeline.crawl.markup import Metadata, text_of
from pipeline.crawl.records import Link
from pipeline.crawl.settings import CrawlSource

_FILE = re.compile(
    r"\.(jpe?g|png|gif|webp|svg|pdf|hwpx?|docx?|xlsx?|zip|exe|dmg|apk|mp[34]|css|js|xml|rss)$", re.I
)
_NOT_AN_ARTICLE = re.compile(
    r"(?i:(?<![a-z])(list|section|categor(y|ies)|tags?|topics?|search|login|author|reporter|page)(?![a-z]))"
    r"|[a-z]List"
)
_NUMBER_OR_SLUG = re.compile(r"\d{5}|(\w+-){3}\w")
_NEXT = re.compile(r"(다음\s?(페이지)?|next( page)?|older( posts)?)\W*", re.I)
_PAGE_PARAMETER = re.compile(r"p|pg|(cur|current)?_?page_?(no|num|index)?", re.I)


def _anchors(
    tree: HtmlElement, url: str, encoding: str, selector: str = "a"
) -> Iterator[tuple[HtmlElement, str]]:
    """The links to other pages at or under `selector`, each with its address."""
    base = resolve(tree.xpath("string(//base/@href)"), url) or url
    for element in tree.cssselect(selector):
        for anchor in element.xpath("descendant-or-self::*[@href]"):
            target = resolve(anchor.get("href"), base, encoding)
            if target and target != url and not anchor.get("href").startswith("#"):
                yield anchor, target


def article_links(tree: HtmlElement, url: str, encoding: str, source: CrawlSource) -> list[Link]:
    """The links that have the source's pattern, or else those that look like articles. Each comes once."""
    found: dict[str, Link] = {}
    for anchor, target in _anchors(tree, url, encoding):
        is_wanted = source.wants(target) if source.links else _leads_to_article(anchor, target, url)
        if is_wanted:
            found.setdefault(canonical(target), Link(target))
    return list(found.values())


def _leads_to_article(anchor: HtmlElement, target: str, listing: str) -> bool:
    if naver.is_naver(target):
        return naver.article_key(target) is not None
    parts = urlsplit(target)
    if _FILE.search(parts.path) or is_front_page(target):
        return False
    if anchor.xpath("ancestor::nav | ancestor::footer"):
        return False
    text = text_of(anchor)
    if len(text) >= 12 and len(text.split()) >= 3:
        return True
    paging = text.isdigit() or _NEXT.fullmatch(text) or anchor.get("rel") in ("next", "prev")
    if paging or parts.path == urlsplit(listing).path or _NOT_AN_ARTICLE.search(parts.path):
        return False
    return bool(re.search(r"\d", parts.path + parts.query)) or len(text.split()) >= 2


def next_page(tree: HtmlElement, url: str, encoding: str, selector: str | None) -> str | None:
    """The address of a listing's next page: the link that `selector` matches, or one of the usual forms."""
    marked = next((target for _, target in _anchors(tree, url, encoding, selector or "[rel~=next]")), None)
    if marked or selector:
        return marked
    # By number before by wording: on Korean sites, 다음 often skips ten pages.
    anchors = list(_anchors(tree, url, encoding))
    number, rest = _split_page_number(url)
    numbered = (target for _, target in anchors if _split_page_number(target) == (number + 1, rest))
    counted = (
        target for anchor, target in anchors if text_of(anchor) == str(number + 1) and _same_path(target, url)
    )
    worded = (target for anchor, target in anchors if _NEXT.fullmatch(text_of(anchor)))
    return next(numbered, None) or next(counted, None) or next(worded, None)


def _same_path(one: str, other: str) -> bool:
    return urlsplit(one).path == urlsplit(other).path


def _split_page_number(url: str) -> tuple[int, tuple[str, set[tuple[str, str]]]]:
    """The page number in an address, 1 if it has none, and the rest of the address."""
    parts = urlsplit(url)
    pairs = set(parse_qsl(parts.query, encoding="latin-1"))
    paging = {(k, v) for k, v in pairs if _PAGE_PARAMETER.fullmatch(k) and re.fullmatch("[0-9]{1,6}", v)}
    return min((int(value) for _, value in paging), default=1), (parts.path, pairs - paging)


def presents_as_article(tree: HtmlElement, url: str) -> bool:
    """Whether a page that links to articles is itself one, as far as its address and metadata tell."""
    if naver.is_naver(url):
        return naver.article_key(url) is not None
    parts = urlsplit(url)
    last_segment = parts.path.rstrip("/").rpartition("/")[2]
    if is_front_page(url) or _NOT_AN_ARTICLE.search(last_segment):
        return False
    is_numbered = _NUMBER_OR_SLUG.search(unquote(f"{parts.path}?{parts.query}"))
    if is_numbered and not _NOT_AN_ARTICLE.search(parts.path):
        return True
    meta = Metadata(tree)
    return meta.published() is not None and meta.first("og:type") != "website"
