"""From a page to an article."""

import re
from collections.abc import Mapping

from lxml.html import HtmlElement

from pipeline.crawl import naver
from pipeline.crawl.addresses import host_matches, host_of, resolve
from pipeline.crawl.body import find_body
from pipeline.crawl.headline import Headlines
from pipeline.crawl.markup import Metadata, iso_date, letters, one_line, parse, text_of
from pipeline.crawl.records import Article, Failure, Link, Page
from pipeline.crawl.settings import CrawlSettings, Selectors, Source
from pipeline.text.boilerplate import strip_news_boilerplate

_ENTERED = re.compile(r"(?:입력|등록|승인|송고)\W{0,6}(\d{4}\W.{3,10})")
_SENTENCES = re.compile(r".*[^.\d][.!?。][\"'”’)]?(?=\s|$)")
_LISTING_LINKS = 20


def extract(page: Page, link: Link, source: Source, settings: CrawlSettings) -> Article:
    """The article on `page`, or a Failure. `link` fills in what the page itself does not say."""
    tree = parse(page)
    meta = Metadata(tree)
    fetched_from = resolve(page.url)
    declared_url = meta.own_url(fetched_from or "")
    url = fetched_from or declared_url or ""
    selectors = _selectors(tree, url, source.selectors, settings.sites)

    section = (
        _pick(tree, selectors.section)
        or meta.first("article:section", "articlesection", "content_category", "section")
        or link.section
    )
    date = iso_date(_pick(tree, selectors.date)) or meta.published() or link.date or _date_in_text(tree)
    headlines = Headlines(tree, meta, url, section).find(link.title)
    if selectors.title:
        chosen = _pick(tree, selectors.title)
        if not chosen:
            raise Failure("no title", detail=f"nothing matches {selectors.title}")
        headlines.insert(0, chosen)
    if not headlines:
        raise Failure("no title")

    may_be_listing = (
        not selectors.body and not meta.published() and tree.xpath("count(//a)") >= _LISTING_LINKS
    )
    lines = find_body(tree, headlines, selectors.body, selectors.remove)
    text = strip_news_boilerplate("\n".join(lines)).strip()
    if len(letters(text)) < settings.min_letters:
        raise Failure("no body")
    # Some sites call every page a website, but their articles show a date.
    if may_be_listing and ((meta.first("og:type") == "website" and not date) or not _is_prose(text)):
        raise Failure("no body", detail="it reads like a listing")
    return Article(headlines[0], text, date, section, declared_url)


def _is_prose(text: str) -> bool:
    """Whether whole sentences make up most of it, as menus, headlines and clipped teasers do not."""
    finished = (_SENTENCES.match(line) for line in text.splitlines())
    return 2 * sum(found.end() for found in finished if found) > len(text)


def _selectors(tree: HtmlElement, url: str, own: Selectors, sites: Mapping[str, Selectors]) -> Selectors:
    """For each part: the source's selector, or else the site's, or else the built-in one."""
    merged: dict[str, str] = {}
    if tree.cssselect(naver.SELECTORS["body"]):  # told by its markup, since a saved page may have no address
        merged = {part: css for part, css in naver.SELECTORS.items() if part == "remove" or _pick(tree, css)}
        merged["body"] = naver.SELECTORS["body"]
    for_host = [given for host, given in sites.items() if url and host_matches(host_of(url), host)]
    for selectors in (*for_host, own):
        given = selectors.model_dump(exclude_none=True)
        if "remove" in given and "remove" in merged:
            given["remove"] += ", " + merged["remove"]
        merged |= given
    return Selectors.model_construct(None, **merged)


def _pick(tree: HtmlElement, selector: str | None) -> str | None:
    for element in tree.cssselect(selector) if selector else []:
        if value := one_line(element.get("datetime") or element.get("content") or text_of(element)):
            return value
    return None


def _date_in_text(tree: HtmlElement) -> str | None:
    entered = _ENTERED.search(one_line(tree.text_content()))
    stated = [
        *tree.xpath("//article//time/@datetime"),
        entered and entered[1],
        *tree.xpath("//time/@datetime"),
    ]
    return next(filter(None, map(iso_date, stated)), None)
