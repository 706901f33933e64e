"""From a page to an article."""

import re
from collections.abc import Mapping

from lxml.html import HtmlElement

from pipeline.crawl import naver
from pipeline.crawl.addresses import host_matches, host_of, resolve
from pipeline.crawl.body import find_body
from pipeline.crawl.dates import is_timestamp, iso_date
from pipeline.crawl.embedded import embedded_body
from pipeline.crawl.headline import Headlines
from pipeline.crawl.markup import Metadata, is_prose, letters, lines_of, one_line, parse, parse_html, text_of
from pipeline.crawl.records import Article, Failure, Link, Page
from pipeline.crawl.settings import CrawlSettings, CrawlSource, Selectors
from pipeline.text.boilerplate import strip_news_boilerplate

_ENTERED = re.compile(r"(?:입력|등록|승인|송고)\W{0,6}(\d{4}\W.{3,10})")
_LISTING_LINKS = 20


def extract(page: Page, link: Link, source: CrawlSource, settings: CrawlSettings) -> Article:
    """The article on `page`, or a Failure. `link` fills in what the page itself does not say."""
    tree = parse_html("<html></html>") if link.text and not page.body.strip() else parse(page)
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

    # A body selector says where the text is, so nothing else stands in for it.
    stand_ins = [] if selectors.body else [embedded_body(tree, headlines), link.text or ""]
    failure = Failure("no body")
    try:
        text = _shown_text(tree, meta, headlines, selectors, date)
    except Failure as why:
        failure = why
        text = ""
    for markup in stand_ins:
        # A page that builds its text in a script often shows a teaser or a notice meanwhile.
        fuller = _text_of_fragment(markup, headlines, selectors.remove)
        if len(fuller) > 2 * len(text) and is_prose(fuller):
            text = fuller
            if markup == link.text and link.title and not (selectors.title or meta.first("og:title")):
                headlines.insert(0, link.title)  # such a page may have one <title> for the whole site
    if len(letters(text)) < settings.min_letters:
        raise failure
    return Article(headlines[0], text, date, section, declared_url)


def _shown_text(
    tree: HtmlElement, meta: Metadata, headlines: list[str], selectors: Selectors, date: str | None
) -> str:
    """The body in the page's markup, or a Failure if the page reads like a listing. Changes `tree`."""
    has_many_links = tree.xpath("count(//a)") >= _LISTING_LINKS
    may_be_listing = has_many_links and not selectors.body and not meta.published()
    # Some sites call every page a website, but their articles show a date or a headline.
    is_front_page = meta.first("og:type") == "website" and not date and not _is_headed(tree, headlines[0])
    text = _joined(find_body(tree, headlines, selectors.body, selectors.remove))
    if text and may_be_listing and (is_front_page or not is_prose(text)):
        raise Failure("no body", detail="it reads like a listing")
    return text


def _is_headed(tree: HtmlElement, title: str) -> bool:
    """Whether a title that is too long to be a name is also the page's main heading, and is no link."""
    headings = tree.xpath("//h1[not(.//a or ancestor::a)]")
    return len(title.split()) >= 5 and letters(title) in (letters(text_of(heading)) for heading in headings)


def _text_of_fragment(markup: str, headlines: list[str], remove: str | None) -> str:
    """The text of HTML that is a body and nothing else, cleaned as a page's is."""
    if not markup:
        return ""
    return _joined(find_body(parse_html(f"<body>{markup}"), headlines, "body", remove))


def _joined(paragraphs: list[str]) -> str:
    return strip_news_boilerplate("\n".join(paragraphs)).strip()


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
    """The first value that `selector` matches: a `datetime` or `content` attribute, or else the text."""
    for element in tree.cssselect(selector) if selector else []:
        if value := one_line(element.get("datetime") or element.get("content") or text_of(element)):
            return value
    return None


def _date_in_text(tree: HtmlElement) -> str | None:
    """The day in a <time> tag, after a word such as 입력, or on its own line just below the main heading."""
    entered = _ENTERED.search(one_line(tree.text_content()))
    stated = [
        *tree.xpath("//article//time/@datetime"),
        entered and entered[1],
        *tree.xpath("//time/@datetime"),
    ]
    return next(filter(None, map(iso_date, stated)), None) or _date_below_heading(tree)


def _date_below_heading(tree: HtmlElement) -> str | None:
    headings = tree.xpath("//article//h1") or tree.xpath("//h1[not(.//a or ancestor::a)]")
    if not headings:
        return None
    below = headings[0].xpath("following::*[not(self::script or self::style)][position() <= 8]")
    lines = (line for element in below for line in lines_of(element)[:2])
    return iso_date(next(filter(is_timestamp, lines), None))
