"""Walk one source on the web, through its pages or sitemaps, for links to articles."""

from collections import deque
from dataclasses import dataclass, field

from pipeline.crawl.addresses import canonical, resolve
from pipeline.crawl.fetch import Fetcher
from pipeline.crawl.harvest import Harvester
from pipeline.crawl.indexes import Index, read_index
from pipeline.crawl.listing import presents_as_article
from pipeline.crawl.markup import parse
from pipeline.crawl.records import Article, Failure, Link, Page, Tally
from pipeline.crawl.settings import PAGE_NUMBER, Source
from pipeline.crawl.store import Entry, Store


@dataclass
class Found:
    kind: str = "listing"
    links: list[Link] = field(default_factory=list)
    page: Page | None = None
    """The page of a source that is a single article, so that it is not fetched again."""
    failure: Failure | None = None


def page_address(source: Source, number: int = 1) -> str:
    return resolve(source.address.replace(PAGE_NUMBER, str(number))) or source.address


@dataclass
class Discoverer:
    fetcher: Fetcher
    store: Store
    harvester: Harvester
    tally: Tally
    max_sitemaps: int

    async def discover(self, source: Source) -> Found:
        url = page_address(source)
        earlier_kind, _ = self.store.last_yield(source.address)
        may_be_article = source.kind == "auto" and not (
            source.links or source.next or PAGE_NUMBER in source.address
        )
        if source.kind == "article" or (may_be_article and earlier_kind == "article"):
            return Found("article", [Link(url)])
        try:
            page, index = await self._read(url, source)
        except Failure as failure:
            self.tally.fail(url, failure)
            return Found(failure=failure)
        # A source that has given links before and shows prose today has an error notice, not an article.
        if may_be_article and not earlier_kind and self._is_article(source, page, index):
            return Found("article", [Link(url)], page)
        walk = self._walk_sitemaps if index.sitemaps else self._walk_pages
        return Found(index.kind, await walk(source, index))

    async def _read(self, url: str, source: Source, lastmod: str | None = None) -> tuple[Page, Index]:
        # An unchanged page is read again from its copy, since `links` or `allow_hosts` may have changed.
        page = await self.fetcher.get(url, earlier=self.store.index(url))
        self.store.keep_index(url, page, lastmod)
        try:
            return page, read_index(page, source)
        except Failure:
            raise
        except Exception as error:  # what one site does to a parser must not stop the other sites
            raise Failure("unreadable source", detail=repr(error)) from error

    def _is_article(self, source: Source, page: Page, index: Index) -> bool:
        if index.kind != "listing" or (index.links and not presents_as_article(parse(page), page.url)):
            return False
        result = self.harvester.extract(Entry("", source.address, Link(page.url)), page)
        if isinstance(result, Failure) and not index.links:
            self.tally.fail(page.url, result)
        return isinstance(result, Article)

    async def _walk_pages(self, source: Source, index: Index) -> list[Link]:
        links, seen = list(index.links), {canonical(link.url) for link in index.links}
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

    async def _walk_sitemaps(self, source: Source, index: Index) -> list[Link]:
        links = list(index.links)
        queue, seen = deque(self._by_urgency(index.sitemaps)), {canonical(page_address(source))}
        while queue:
            sitemap = queue.popleft()
            if canonical(sitemap.url) in seen:
                continue
            if len(seen) > self.max_sitemaps:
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

        return sorted(sorted(sitemaps, key=lambda sitemap: sitemap.date or "", reverse=True), key=last_read)
