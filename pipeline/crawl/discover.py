"""Walk one source on the web, through its pages or sitemaps, for links to articles."""

import asyncio
from collections import deque
from dataclasses import dataclass, field

from pipeline.crawl.addresses import canonical, is_front_page, resolve
from pipeline.crawl.fetch import Fetcher
from pipeline.crawl.harvest import Harvester
from pipeline.crawl.indexes import LinkIndex, read_index, sitemaps_in
from pipeline.crawl.listing import presents_as_article
from pipeline.crawl.markup import parse
from pipeline.crawl.records import Article, Failure, Link, Page, Tally
from pipeline.crawl.settings import PAGE_NUMBER, CrawlSettings, CrawlSource
from pipeline.crawl.store import Entry, Store


@dataclass
class Discovery:
    """The links that one source gave in this run."""

    kind: str = "listing"
    links: list[Link] = field(default_factory=list)
    page: Page | None = None
    """The page of a source that is a single article, so that it is not fetched again."""
    failure: Failure | None = None


def page_address(source: CrawlSource, number: int = 1) -> str:
    """The address of one of a source's pages, counted from 1."""
    return resolve(source.address.replace(PAGE_NUMBER, str(number))) or source.address


@dataclass
class Discoverer:
    """Reads the sources of one run."""

    fetcher: Fetcher
    store: Store
    harvester: Harvester
    tally: Tally
    settings: CrawlSettings

    async def discover(self, source: CrawlSource) -> Discovery:
        """The source's links. A site's front page also gives those of the sitemaps in its robots.txt."""
        url = page_address(source)
        earlier_kind, _ = self.store.last_yield(source.address)
        may_be_article = source.kind == "auto" and not (
            source.links or source.next or PAGE_NUMBER in source.address
        )
        if source.kind == "article" or (may_be_article and earlier_kind == "article"):
            return Discovery("article", [Link(url)])
        sitemaps = []
        try:
            if source.kind == "auto" and is_front_page(url):
                sitemaps = sitemaps_in(await self.fetcher.robots(url), url)
            page, index = await self._read(url, source)
        except Failure as failure:
            self.tally.fail(url, failure)
            links = await self._walk_sitemaps(source, LinkIndex("sitemap", sitemaps=sitemaps))
            return Discovery("sitemap", links, failure=failure)
        if sitemaps and index.kind == "listing":
            links = await self._walk_pages(source, index)
            links += await self._walk_sitemaps(source, LinkIndex("sitemap", sitemaps=sitemaps))
            return Discovery(index.kind, links)
        # A source that has given links before and shows prose today has an error notice, not an article.
        if may_be_article and not earlier_kind and self._is_article(source, page, index):
            return Discovery("article", [Link(url)], page)
        walk = self._walk_sitemaps if index.sitemaps else self._walk_pages
        return Discovery(index.kind, await walk(source, index))

    async def _read(
        self, url: str, source: CrawlSource, lastmod: str | None = None
    ) -> tuple[Page, LinkIndex]:
        # An unchanged page is read again from its copy, since `links` or `allow_hosts` may have changed.
        page = await self.fetcher.get(url, self.settings.max_source_bytes, earlier=self.store.index(url))
        self.store.keep_index(url, page, lastmod)
        try:
            # Off the event loop, so that a large sitemap does not eat into other requests' timeouts.
            return page, await asyncio.to_thread(read_index, page, source)
        except Failure:
            raise
        except Exception as error:  # what one site does to a parser must not stop the other sites
            raise Failure("unreadable source", detail=repr(error)) from error

    def _is_article(self, source: CrawlSource, page: Page, index: LinkIndex) -> bool:
        if index.kind != "listing" or (index.links and not presents_as_article(parse(page), page.url)):
            return False
        result = self.harvester.extract(Entry("", source.address, Link(page.url)), page)
        if isinstance(result, Failure) and not index.links:
            self.tally.fail(page.url, result)
        return isinstance(result, Article)

    async def _walk_pages(self, source: CrawlSource, index: LinkIndex) -> list[Link]:
        links = list(index.links)
        seen = {canonical(link.url) for link in index.links}
        counted = PAGE_NUMBER in source.address
        for number in range(2, source.pages + 1):
            url = page_address(source, number) if counted else index.next
            if url is None:
                break
            try:
                _, index = await self._read(url, source)
            except Failure as failure:
                if not (counted and failure.reason == "HTTP 404"):  # which is how a count ends
                    self.tally.fail(url, failure)
                break
            new = [link for link in index.links if canonical(link.url) not in seen]
            if not new:  # past the end, many sites repeat their last page
                break
            seen |= {canonical(link.url) for link in new}
            links += new
        return links

    async def _walk_sitemaps(self, source: CrawlSource, index: LinkIndex) -> list[Link]:
        links = list(index.links)
        queue = deque(self._by_urgency(index.sitemaps))
        seen = {canonical(page_address(source))}
        while queue:
            sitemap = queue.popleft()
            if canonical(sitemap.url) in seen:
                continue
            if len(seen) > self.settings.max_sitemaps:
                self.tally.warn(
                    f"{source.address} has more sitemaps than max_sitemaps; later runs read the rest."
                )
                break
            seen.add(canonical(sitemap.url))
            try:
                _, child = await self._read(sitemap.url, source, sitemap.date)
            except Failure as failure:
                self.tally.fail(sitemap.url, failure)
                continue
            links += child.links
            queue.extendleft(reversed(self._by_urgency(child.sitemaps)))
        return links

    def _by_urgency(self, sitemaps: list[Link]) -> list[Link]:
        """New and changed sitemaps, the latest first; then the others, the longest unread first."""

        def last_read(sitemap: Link) -> float:
            lastmod, read = self.store.index_history(sitemap.url)
            return read if lastmod == sitemap.date else 0

        latest_first = sorted(sitemaps, key=lambda sitemap: sitemap.date or "", reverse=True)
        return sorted(latest_first, key=last_read)
