"""The links in a feed, a sitemap or a listing page. Which of these a page is shows in its content."""

import html
import io
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field

import feedparser
import lxml.etree

from pipeline.crawl.addresses import resolve
from pipeline.crawl.decode import decode
from pipeline.crawl.listing import article_links, next_page
from pipeline.crawl.markup import iso_date, one_line, parse
from pipeline.crawl.records import Link, Page
from pipeline.crawl.settings import Source
from pipeline.text.normalize import normalize

_ROOT = re.compile(r"<(?:\w+:)?(rss|feed|RDF|urlset|sitemapindex|(?i:html|head|body))[\s>]")
_LOOSE_AMPERSAND = re.compile(
    r"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!(?:amp|lt|gt|quot|apos|#[0-9]{1,7}|#x[0-9a-fA-F]{1,6});)", re.S
)
_CHARACTER = re.compile(r"&#(?:([0-9]{1,7})|x([0-9a-fA-F]{1,6}));")


@dataclass
class Index:
    kind: str
    links: list[Link] = field(default_factory=list)
    sitemaps: list[Link] = field(default_factory=list)
    """The children of a sitemap index, with `lastmod` as their date."""
    next: str | None = None


def read_index(page: Page, source: Source) -> Index:
    text = normalize(decode(page.body, page.content_type))
    root = _ROOT.search(text)
    if root and root[1] in _XML_READERS:
        # Starting at the root leaves the DTD behind, so there is no entity to expand. What looks like one
        # becomes plain text, which also mends the bare ampersands of many feeds.
        xml = _LOOSE_AMPERSAND.sub(lambda found: found[1] or "&amp;", text[root.start() :])
        index = _XML_READERS[root[1]](_CHARACTER.sub(_if_legal, xml).encode("utf-8"), page.url)
    elif text.lstrip().startswith(("http://", "https://")):
        index = Index("list of addresses", [Link(url) for url in map(resolve, text.split()) if url])
    else:
        tree = parse(page)
        links = article_links(tree, page.url, source.links)
        return Index("listing", links, next=next_page(tree, page.url, source.next))
    index.links = [link for link in index.links if re.search(source.links or "", link.url)]
    return index


def _if_legal(reference: re.Match[str]) -> str:
    """Drop a reference to what is no character. Some feeds write an emoji as its two UTF-16 halves."""
    code = int(reference[1]) if reference[1] else int(reference[2], 16)
    return reference[0] if code <= sys.maxunicode and normalize(chr(code)) else ""


def _read_feed(xml: bytes, url: str) -> Index:
    # A stream, since feedparser takes a string for an address or a file to open.
    feed = feedparser.parse(
        io.BytesIO(xml),
        response_headers={"content-type": "application/xml; charset=utf-8", "content-location": url},
        sanitize_html=False,
        resolve_relative_uris=False,
    )
    index = Index("feed")
    for entry in feed.entries:
        if entry.get("link") and (address := resolve(entry.link, url)):
            title = one_line(html.unescape(re.sub(r"</?[a-z][^<>]*>", "", entry.get("title", ""))))
            date = iso_date(entry.get("published") or dict(entry).get("updated"))
            section = next((one_line(tag.term) for tag in entry.get("tags", []) if tag.term), None)
            index.links.append(Link(address, title or None, date, section or None))
    following = [link.get("href", "") for link in feed.feed.get("links", []) if link.get("rel") == "next"]
    index.next = resolve(following[0], url) if following else None
    return index


def _read_sitemap(xml: bytes, url: str) -> Index:
    parser = lxml.etree.XMLParser(recover=True, resolve_entities=False, no_network=True, encoding="utf-8")
    root = lxml.etree.fromstring(xml, parser)
    index = Index("sitemap")
    complete = xml.count(b"loc>") % 2 == 0
    entries = [] if root is None else [e for e in root.iter("{*}url", "{*}sitemap") if e.findtext("{*}loc")]
    for entry in entries if complete else entries[:-1]:  # a file that breaks off leaves half an address
        if not (address := resolve(entry.findtext("{*}loc"), url)):
            continue
        if entry.tag.endswith("sitemap"):
            index.sitemaps.append(Link(address, date=one_line(entry.findtext("{*}lastmod", "")) or None))
        else:
            title = one_line(entry.findtext("{*}news/{*}title", "")) or None
            date = iso_date(entry.findtext("{*}news/{*}publication_date") or entry.findtext("{*}lastmod"))
            index.links.append(Link(address, title, date))
    index.links.sort(key=lambda link: link.date or "", reverse=True)
    return index


_XML_READERS: dict[str, Callable[[bytes, str], Index]] = {
    "rss": _read_feed,
    "feed": _read_feed,
    "RDF": _read_feed,
    "urlset": _read_sitemap,
    "sitemapindex": _read_sitemap,
}
