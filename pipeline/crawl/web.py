"""The online part of a run: find the links of every source, then fetch those that wait, host by host."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from pipeline.base.console import log, progress
from pipeline.base.files import digest
from pipeline.crawl.addresses import Scope, canonical, host_of
from pipeline.crawl.discover import Discoverer, Discovery, page_address
from pipeline.crawl.fetch import AlreadyStored, Fetcher
from pipeline.crawl.harvest import Harvester
from pipeline.crawl.records import Failure, Link, Retry, Tally
from pipeline.crawl.settings import CrawlSettings, CrawlSource
from pipeline.crawl.store import Entry, Store


def crawl_web(
    sources: list[CrawlSource],
    listed: dict[str, list[Link]],
    settings: CrawlSettings,
    store: Store,
    harvester: Harvester,
    tally: Tally,
) -> int:
    """Fetch what is new, and return how many links still wait. `listed` holds the files of addresses."""
    named = [page_address(source) for source in sources if source.address not in listed]
    scope = Scope(named + [link.url for links in listed.values() for link in links], settings.allow_hosts)
    return asyncio.run(_Run(sources, scope, settings, store, harvester, tally).run(listed))


class _Run:
    def __init__(
        self,
        sources: list[CrawlSource],
        scope: Scope,
        settings: CrawlSettings,
        store: Store,
        harvester: Harvester,
        tally: Tally,
    ) -> None:
        self._sources = {source.address: source for source in sources}
        self._scope = scope
        self._settings = settings
        self._store = store
        self._harvester = harvester
        self._tally = tally
        self._fetcher = Fetcher(settings, scope, tally)
        self._discoverer = Discoverer(self._fetcher, store, harvester, tally, settings)
        # Off the event loop, so that a large page does not eat into other requests' timeouts.
        self._extractor = ThreadPoolExecutor(1)
        self._budget = settings.max_pages
        # An address that was given up gets another try when any of these changes.
        limits = settings.model_dump(include={"allow_hosts", "max_megabytes", "max_redirects", "timeout"})
        self._limits = digest([limits, sorted(self._sources)])

    async def run(self, listed: dict[str, list[Link]]) -> int:
        try:
            began = time.time()
            results = await asyncio.gather(*(self._discover(s, listed) for s in self._sources.values()))
            # In the order of params.yaml, so that of two sources with one article the first gives the label.
            for source, found in zip(self._sources.values(), results, strict=True):
                self._enqueue(source, found, began)
            self._harvester.catch_up()
            await self._fetch_waiting()
        finally:
            self._extractor.shutdown()
            await self._fetcher.close()
        waiting = len(self._waiting())
        if waiting and self._budget <= 0:
            log.info("The crawl reached max_pages; %s links wait for the next run.", f"{waiting:,}")
        return waiting

    async def _discover(self, source: CrawlSource, listed: dict[str, list[Link]]) -> Discovery:
        if source.address not in listed:
            return await self._discoverer.discover(source)
        links = [link for link in listed[source.address] if source.wants(link.url)]
        return Discovery("list of addresses", links)

    def _enqueue(self, source: CrawlSource, found: Discovery, began: float) -> None:
        """Store the links that are in scope, and warn of a source that gave none."""
        entries = []
        elsewhere: Counter[str] = Counter()
        for link in found.links:
            if link.url in self._scope:
                entries.append(Entry(canonical(link.url), source.address, link))
            else:
                elsewhere[host_of(link.url)] += 1
                self._tally.fail(link.url, Failure("other host"))
        self._store.add_links(entries, began)
        self._store.adopt(entries)
        if found.page and not self._store.has_article(entries[0].key):
            self._store.add_page(entries[0].key, found.page)
        if entries:
            self._store.note_yield(source.address, found.kind, len(entries))
        if elsewhere.total() > len(entries):
            hosts = ", ".join(host for host, _ in elsewhere.most_common(3))
            self._tally.warn(f"{source.address} links mostly to {hosts}. To go there, set allow_hosts.")
        elif not entries:
            _, before = self._store.last_yield(source.address)
            why = f": {found.failure}" if found.failure else ""
            earlier = f" Before, it gave {before:,}." if before else ""
            self._tally.warn(f"{source.address} gave no links{why}.{earlier}")

    def _waiting(self) -> list[Entry]:
        return [
            entry
            for entry in self._store.waiting(self._limits)
            if entry.source in self._sources
            and entry.link.url in self._scope
            and self._sources[entry.source].wants(entry.link.url)
        ]

    async def _fetch_waiting(self) -> None:
        waiting = self._waiting()
        by_host = defaultdict(list)
        for entry in waiting:
            by_host[host_of(entry.link.url)].append(entry)
        stored: Counter[str] = Counter()
        fetched: Counter[str] = Counter()

        async def work(host: str, advance: Callable[[float], None]) -> None:
            for entry in by_host[host]:
                if self._budget <= 0 or self._fetcher.is_closed(host):
                    return
                if not self._store.has_article(entry.key):
                    with suppress(Failure):
                        await self._fetch(entry)
                        fetched[entry.source] += 1
                        if self._store.has_article(entry.key):
                            stored[entry.source] += 1
                advance(1)

        with progress("Fetching", min(len(waiting), self._budget)) as advance:
            await asyncio.gather(*(work(host, advance) for host in by_host))
        for source, count in fetched.items():
            if not stored[source]:
                self._tally.warn(f"None of the {count:,} new pages of {source} held an article.")

    async def _fetch(self, entry: Entry) -> None:
        store = self._store
        self._budget -= 1
        try:
            page = await self._fetcher.get(
                entry.link.url,
                self._settings.max_bytes,
                is_stored=lambda url: store.has_article(canonical(url)),
            )
        except AlreadyStored:
            store.add_alias(entry.key)
            return
        except Failure as failure:
            if failure.retry is Retry.UNTRIED:
                self._budget += 1
            self._tally.fail(entry.link.url, failure)
            store.note_failure(entry.key, failure, self._limits)
            raise
        store.add_page(entry.key, page)
        loop = asyncio.get_running_loop()
        result = await loop.run_in_executor(self._extractor, self._harvester.extract, entry, page)
        self._harvester.record(entry, page, result)
