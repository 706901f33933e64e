"""The links in a feed, a sitemap or a listing page. Which of these a page is shows in its content."""

import html
import io
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field

import feedparser
import lxml.etree
from protego import Protego

from pipeline.crawl.addresses import resolve
from pipeline.crawl.charset import page_text, query_encoding
from pipeline.crawl.dates import iso_date
from pipeline.crawl.listing import article_links, next_page
from pipeline.crawl.markup import as_html, lines_of, one_line, parse_html
from pipeline.crawl.records import Link, Page
from pipeline.crawl.settings import CrawlSource
from pipeline.text.normalize import normalize

_ROOT = re.compile(r"<(?:\w+:)?(rss|feed|RDF|urlset|sitemapindex|(?i:html|head|body))[\s>]")
_LOOSE_AMPERSAND = re.compile(
    r"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!(?:amp|lt|gt|quot|apos|#[0-9]{1,7}|#x[0-9a-fA-F]{1,6});)", re.S
)
_CHARACTER = re.compile(r"&#(?:([0-9]{1,7})|x([0-9a-fA-F]{1,6}));")
_ROBOTS_LINE = re.compile(r"^[ \t]*(user-agent|sitemap)[ \t]*:", re.I | re.M)
_UNCLOSED_ADDRESS = re.compile(rb"<(?:\w+:)?loc>(?:<!\[CDATA\[)?[^<]*+(?:<[^>]*+)?\Z")
_CLIPPED = re.compile(r"(\.\.|…)[^.]{0,12}$|(더 ?보기|(read|see) more|continue reading)\W*$", re.I)
_UNFINISHED = re.compile(r"[^\n]{60}\w$")  # a last line that is too long for a byline, with no full stop
_SENTENCE_END = re.compile(r"[^.\d][.!?。][\"'”’)]?(?=\s|$)|다\.")
_LONGEST_SUMMARY = 3  # sentences


@dataclass
class LinkIndex:
    """What one feed, sitemap or listing page links to."""

    kind: str
    links: list[Link] = field(default_factory=list)
    sitemaps: list[Link] = field(default_factory=list)
    """The children of a sitemap index, with `lastmod` as their date."""
    next: str | None = None


def read_index(page: Page, source: CrawlSource) -> LinkIndex:
    """The links on a source's page that the source wants."""
    text = normalize(page_text(page))
    encoding = query_encoding(page)
    root = _ROOT.search(text)
    if root and root[1] in _XML_READERS:
        # Starting at the root leaves the DTD behind, so there is no entity to expand. What looks like one
        # becomes plain text, which also fixes the bare ampersands of many feeds.
        xml = _LOOSE_AMPERSAND.sub(lambda found: found[1] or "&amp;", text[root.start() :])
        index = _XML_READERS[root[1]](_CHARACTER.sub(_if_legal, xml).encode("utf-8"), page.url, encoding)
    elif text.lstrip().startswith(("http://", "https://")):
        index = LinkIndex("list of addresses", [Link(url) for url in map(resolve, text.split()) if url])
    elif not root and "</" not in text and _ROBOTS_LINE.search(text):
        index = LinkIndex("robots.txt", sitemaps=sitemaps_in(Protego.parse(text), page.url))
    else:
        tree = parse_html(text)
        links = article_links(tree, page.url, encoding, source)
        return LinkIndex("listing", links, next=next_page(tree, page.url, encoding, source.next))
    index.links = [link for link in index.links if source.wants(link.url)]
    return index


def sitemaps_in(robots: Protego, url: str) -> list[Link]:
    """The sitemaps that the `Sitemap:` lines of a robots.txt name."""
    return [Link(address) for line in robots.sitemaps if (address := resolve(line, url))]


def _if_legal(reference: re.Match[str]) -> str:
    """Drop a reference to what is no character. Some feeds write an emoji as its two UTF-16 halves."""
    code = int(reference[1]) if reference[1] else int(reference[2], 16)
    return reference[0] if code <= sys.maxunicode and normalize(chr(code)) else ""


def _read_feed(xml: bytes, url: str, encoding: str) -> LinkIndex:
    # A stream, since feedparser takes a string for an address or a file to open.
    feed = feedparser.parse(
        io.BytesIO(xml),
        response_headers={"content-type": "application/xml; charset=utf-8", "content-location": url},
        sanitize_html=False,
        resolve_relative_uris=False,
    )
    index = LinkIndex("feed")
    for entry in feed.entries:
        if entry.get("link") and (address := resolve(entry.link, url, encoding)):
            title = one_line(html.unescape(re.sub(r"</?[a-z][^<>]*>", "", entry.get("title", ""))))
            date = iso_date(entry.get("published") or dict(entry).get("updated"))
            section = next((one_line(tag.term) for tag in entry.get("tags", []) if tag.term), None)
            index.links.append(Link(address, title or None, date, section or None, _full_text(entry)))
    following = [link.get("href", "") for link in feed.feed.get("links", []) if link.get("rel") == "next"]
    index.next = resolve(following[0], url, encoding) if following else None
    return index


def _full_text(entry: feedparser.FeedParserDict) -> str | None:
    """The entry's content, or a description that is longer than a summary, unless it is clipped."""
    contents = [content.value for content in entry.get("content", [])]
    for given in [*contents, entry.get("summary", "")]:
        markup = as_html(given)
        text = "\n".join(lines_of(parse_html(f"<body>{markup}")))
        is_long = len(_SENTENCE_END.findall(text)) > _LONGEST_SUMMARY
        is_whole = given in contents or (is_long and not _UNFINISHED.search(text[-80:]))
        if text and is_whole and not _CLIPPED.search(text[-40:]):
            return normalize(markup)
    return None


def _read_sitemap(xml: bytes, url: str, encoding: str) -> LinkIndex:
    parser = lxml.etree.XMLParser(recover=True, resolve_entities=False, no_network=True, encoding="utf-8")
    # A file that breaks off may end in half an address.
    root = lxml.etree.fromstring(_UNCLOSED_ADDRESS.sub(b"", xml), parser)
    index = LinkIndex("sitemap")
    entries = [] if root is None else [e for e in root.iter("{*}url", "{*}sitemap") if e.findtext("{*}loc")]
    for entry in entries:
        if not (address := resolve(entry.findtext("{*}loc"), url, encoding)):
            continue
        if entry.tag.endswith("sitemap"):
            index.sitemaps.append(Link(address, date=one_line(entry.findtext("{*}lastmod", "")) or None))
        else:
            title = one_line(entry.findtext("{*}news/{*}title", "")) or None
            date = iso_date(entry.findtext("{*}news/{*}publication_date") or entry.findtext("{*}lastmod"))
            index.links.append(Link(address, title, date))
    index.links.sort(key=lambda link: link.date or "", reverse=True)
    return index


_XML_READERS: dict[str, Callable[[bytes, str, str], LinkIndex]] = {
    "rss": _read_feed,
    "feed": _read_feed,
    "RDF": _read_feed,
    "urlset": _read_sitemap,
    "sitemapindex": _read_sitemap,
}
