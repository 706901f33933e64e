"""A `crawls:` entry of params.yaml."""

import re
from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from pipeline.base.locate import is_url
from pipeline.base.settings import Settings
from pipeline.crawl.addresses import readable, resolve

PAGE_NUMBER = "{page}"
_DEFAULT_MEGABYTES = 20.0
_LARGEST_SITEMAP = 50 * 2**20  # bytes, as sitemaps.org allows


def _check_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"'{pattern}' is not a regular expression ({error}). Correct it.") from None
    return pattern


def _check_selector(selector: str) -> str:
    from cssselect import HTMLTranslator, SelectorError

    try:
        HTMLTranslator().css_to_xpath(selector)
    except SelectorError as error:
        raise ValueError(f"'{selector}' is not a CSS selector ({error}). Correct it.") from None
    return selector


def _check_host(host: str) -> str:
    if not re.fullmatch(r"\*|((\*\.)?[\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?", host):
        raise ValueError(f"'{host}' is not a host. Write it like news.example.com or *.example.com.")
    return host


Pattern = Annotated[str, AfterValidator(_check_pattern)]
Selector = Annotated[str, AfterValidator(_check_selector)]
Host = Annotated[str, AfterValidator(_check_host)]


class Selectors(Settings):
    """Where the parts of an article are on a site's pages. A part with no selector is found automatically."""

    title: Selector | None = None
    """CSS selector of the headline."""
    body: Selector | None = None
    """CSS selector of the body; several matches are joined."""
    date: Selector | None = None
    """CSS selector of the publication date."""
    section: Selector | None = None
    """CSS selector of the section's name."""
    remove: Selector | None = None
    """CSS selector of what to leave out of the body, such as `.ad, .related`."""


class CrawlSource(Settings):
    """One place to collect articles from."""

    address: str = Field(min_length=1)
    """A URL, a file of addresses or a folder of saved pages. `{page}` in a URL counts 1, 2, 3 and so on."""
    kind: Literal["auto", "listing", "article"] = "auto"
    """What an HTML page is, should the guess be wrong. Feeds and sitemaps are always recognized."""
    label: str | None = Field(None, min_length=1, coerce_numbers_to_str=True)
    """The label of all its articles. Without it or `label_pattern`, the label is the page's section."""
    label_pattern: Pattern | None = None
    """A regular expression whose first group takes the label from the article's address."""
    links: Pattern | None = None
    """A regular expression that an article's address must contain. Without it, a listing's are guessed."""
    next: Selector | None = None
    """CSS selector of a listing's link to its next page. Without it, the usual forms are recognized."""
    pages: int = Field(5, ge=1)
    """How many pages of a listing or a paged feed are read in a run."""
    selectors: Selectors = Selectors()
    """CSS selectors for its articles."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        has_scheme = re.match(r"[A-Za-z][\w+.-]+://", self.address)
        if has_scheme and not (is_url(self.address) and resolve(self.address)):
            raise ValueError(
                f"'{self.address}' cannot be crawled. Give an http or https address without a password, "
                "or a local path."
            )
        if self.label and self.label_pattern:
            raise ValueError("label and label_pattern are both set. Keep one.")
        if self.label_pattern and not re.compile(self.label_pattern).groups:
            raise ValueError("label_pattern has no group. Put the label's part in brackets: /news/(\\w+)/")
        return self

    def wants(self, url: str) -> bool:
        """Whether the address, as it is sent or as it reads, has the pattern `links`, if there is one."""
        return not self.links or any(re.search(self.links, form) for form in (url, readable(url)))


class CrawlSettings(Settings):
    """A crawl: where to collect articles, and how politely."""

    source: list[CrawlSource] = Field(min_length=1)
    """A feed, sitemap, listing, article, file of addresses or folder of saved pages, or a list of them."""
    frozen: bool = False
    """Collect nothing new and make no request, so that experiments see the same articles."""
    allow_hosts: list[Host] = Field(default_factory=list)
    """Hosts to visit besides those of the sources: `news.example.com`, `*.example.com`, or `*` for any."""
    sites: dict[Host, Selectors] = Field(default_factory=dict)
    """CSS selectors by host, for sources that span sites. A source's own selectors come first."""
    min_letters: int = Field(50, ge=1)
    """A page whose body has fewer letters and digits is a failure, not an article."""
    delay: float = Field(1.0, ge=0)
    """Seconds between requests to one host; 0 turns the limit off. A longer delay in robots.txt wins."""
    concurrency: int = Field(8, ge=1, le=100)
    """Requests under way at once, each to a different host."""
    contact: str | None = Field(None, pattern=r"^[!-~]([ -~]*[!-~])?$")
    """An e-mail or web address, added to the user agent so that a site's owner can reach you."""
    timeout: float = Field(30.0, gt=0)
    """Seconds that one request may take, from connecting to the last byte."""
    retries: int = Field(2, ge=0, le=10)
    """Further tries in the same run after a timeout, a broken connection, a 429 or a 5xx."""
    backoff: float = Field(1.0, ge=0)
    """Seconds before the first retry; each further one waits twice as long."""
    max_wait: float = Field(120.0, ge=0)
    """A host whose `Retry-After` or crawl delay is more seconds than this is left until the next run."""
    max_pages: int = Field(1000, ge=1)
    """Article pages fetched in one run. The rest wait for the next."""
    max_sitemaps: int = Field(50, ge=1)
    """Sitemaps read from one index in one run, new and changed ones first."""
    max_megabytes: float = Field(_DEFAULT_MEGABYTES, gt=0)
    """The largest response or saved page, after decompression. Unless this is lowered, a source may have 50."""
    max_redirects: int = Field(5, ge=0, le=30)
    """Redirects followed for one address."""

    @field_validator("source", mode="before")
    @classmethod
    def _spell_out(cls, given: Any) -> Any:
        entries = given if isinstance(given, list) else [given]
        return [{"address": entry.strip()} if isinstance(entry, str) else entry for entry in entries]

    @field_validator("source")
    @classmethod
    def _refuse_repeats(cls, sources: list[CrawlSource]) -> list[CrawlSource]:
        address, count = Counter(source.address for source in sources).most_common(1)[0]
        if count > 1:
            raise ValueError(f"{address} is listed twice. Keep one.")
        return sources

    @property
    def max_bytes(self) -> int:
        """The cap on an article's page."""
        return int(self.max_megabytes * 1_000_000)

    @property
    def max_source_bytes(self) -> int:
        """The cap on a sitemap, and on the other sources, which only their content tells from one."""
        if self.max_megabytes < _DEFAULT_MEGABYTES:
            return self.max_bytes
        return max(self.max_bytes, _LARGEST_SITEMAP)
