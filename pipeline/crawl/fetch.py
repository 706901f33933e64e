"""Polite HTTP: robots.txt, one request at a time per host, retries, and caps on time, size and redirects."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from importlib.metadata import version
from urllib.parse import urljoin

import httpx
from protego import Protego

from pipeline.crawl.addresses import Scope, host_of, resolve
from pipeline.crawl.compression import GZIP_MAGIC, inflate
from pipeline.crawl.private import Destination, checked_destinations
from pipeline.crawl.records import Failure, HostClosed, Page, Retry, Tally
from pipeline.crawl.settings import CrawlSettings

ROBOT_NAME = "Munseo"
FAILURES_IN_A_ROW = 10  # addresses, each with its retries, after which a host counts as down

_ROBOTS_REDIRECTS = 5  # RFC 9309, section 2.3.1.2
_MEDIA = ("image/", "audio/", "video/", "font/", "application/pdf", "application/zip")
_RETRY_BY_STATUS = {401: Retry.LATER, 403: Retry.LATER, 408: Retry.SOON, 429: Retry.SOON}
_NETWORK_FAULTS: dict[type[Exception], tuple[str, Retry]] = {
    TimeoutError: ("timeout", Retry.SOON),
    httpx.ConnectError: ("no connection", Retry.SOON),
    httpx.ProxyError: ("no connection", Retry.SOON),
    httpx.HTTPError: ("cut off", Retry.SOON),
    OSError: ("cut off", Retry.SOON),  # a TLS error in mid-reply comes through unwrapped
    httpx.InvalidURL: ("bad address", Retry.NEVER),
    UnicodeError: ("bad address", Retry.NEVER),
}


class AlreadyStored(Exception):
    """A redirect led to an article that the store has."""


@dataclass(frozen=True)
class _Request:
    url: str
    max_bytes: int
    earlier: Page | None = None
    """A copy of this address from before, which makes the request conditional."""
    chosen_by: str | None = None
    """The site that sent the crawler here, if the host is outside the scope."""


@dataclass
class _Host:
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    last_request: float = float("-inf")
    not_before: float = float("-inf")
    crawl_delay: float = 0
    failures_in_a_row: int = 0
    closed: str = ""


class Fetcher:
    """Makes all the requests of one run."""

    def __init__(self, settings: CrawlSettings, scope: Scope, tally: Tally) -> None:
        self._settings = settings
        self._scope = scope
        self._tally = tally
        self._hosts: defaultdict[str, _Host] = defaultdict(_Host)
        self._robots: dict[str, asyncio.Task[Protego]] = {}
        self._slots = asyncio.Semaphore(settings.concurrency)
        contact = f"; {settings.contact}" if settings.contact else ""
        agent = f"{ROBOT_NAME}/{version('munseo')} (news crawler{contact})"
        # httpx's timeouts are per read, which a trickle never trips; `_exchange` times the whole exchange.
        self._client = httpx.AsyncClient(
            headers={"User-Agent": agent, "Accept-Encoding": "gzip"}, timeout=None
        )

    async def close(self) -> None:
        """Close the connections."""
        await self._client.aclose()

    def is_closed(self, host: str) -> bool:
        """Whether the host is left alone for the rest of this run."""
        return bool(self._hosts[host].closed)

    async def get(
        self,
        url: str,
        max_bytes: int,
        *,
        earlier: Page | None = None,
        is_stored: Callable[[str], bool] | None = None,
    ) -> Page:
        """The page at `url`, or a Failure. With an `earlier` copy, the request is conditional."""
        for _ in range(self._settings.max_redirects + 1):
            if not (await self.robots(url)).can_fetch(url, ROBOT_NAME):
                raise Failure("robots.txt", Retry.UNTRIED)
            copy = earlier if earlier and earlier.url == url else None
            reply = await self._with_retries(_Request(url, max_bytes, copy))
            if isinstance(reply, Page):
                return reply
            url = reply
            if is_stored and is_stored(url):
                raise AlreadyStored
        raise Failure("too many redirects")

    async def robots(self, url: str) -> Protego:
        """The rules of the site that `url` is on, read once a run. A Failure if the site is not to be visited."""
        if url not in self._scope:
            raise Failure("other host", detail=host_of(url))
        address = urljoin(url, "/robots.txt")
        if address not in self._robots:
            self._robots[address] = asyncio.create_task(self._read_robots(address))
        return await self._robots[address]

    async def _follow_robots(self, address: str) -> str:
        """The text of a robots.txt. Its redirects may lead to any public host, and too many mean no file."""
        url = address
        for _ in range(_ROBOTS_REDIRECTS + 1):
            chosen_by = None if url in self._scope else address
            reply = await self._with_retries(_Request(url, self._settings.max_bytes, chosen_by=chosen_by))
            if isinstance(reply, Page):
                return reply.body.decode("utf-8-sig", "replace")
            url = reply
        return ""

    async def _read_robots(self, url: str) -> Protego:
        """As RFC 9309 says: no file allows everything, and a file that cannot be reached allows nothing."""
        host = host_of(url)
        text = ""
        try:
            text = await self._follow_robots(url)
        except Failure as failure:
            if failure.retry is Retry.SOON or isinstance(failure, HostClosed):
                self._close(host, f"its robots.txt cannot be reached: {failure}")
                raise HostClosed(failure.reason, Retry.UNTRIED, "for robots.txt") from None
            if not failure.reason.startswith("HTTP 4"):
                raise Failure(failure.reason, Retry.UNTRIED, f"for robots.txt: {failure}") from None
        rules = Protego.parse(text)
        rate = rules.request_rate(ROBOT_NAME)
        delay = max(
            0, rules.crawl_delay(ROBOT_NAME) or 0, rate.seconds / max(rate.requests, 1) if rate else 0
        )
        self._hosts[host].crawl_delay = delay
        if delay > max(self._settings.max_wait, self._settings.delay):
            self._close(host, f"its robots.txt asks for {delay:g} s between requests, more than max_wait")
        return rules

    def _close(self, name: str, why: str) -> None:
        if not self._hosts[name].closed:
            self._hosts[name].closed = why
            self._tally.warn(f"{name} is left until the next run: {why}.")

    async def _with_retries(self, request: _Request) -> Page | str:
        """Wait for the host's turn, and try until the request succeeds or the retries are spent."""
        name = host_of(request.url)
        settings = self._settings
        host = self._hosts[name]
        async with host.turn:
            if host.closed:
                raise HostClosed("host unavailable", Retry.UNTRIED, host.closed)
            attempt = 0
            while True:
                ready = max(host.not_before, host.last_request + max(settings.delay, host.crawl_delay))
                await asyncio.sleep(max(ready - time.monotonic(), 0))
                try:
                    reply = await self._exchange(request)
                except Failure as failure:
                    if failure.retry is Retry.SOON and attempt < settings.retries and not host.closed:
                        pause = min(settings.backoff * 2**attempt, settings.max_wait)
                        host.not_before = max(host.not_before, time.monotonic() + pause)
                        attempt += 1
                        continue
                    host.failures_in_a_row = 0 if failure.retry is Retry.NEVER else host.failures_in_a_row + 1
                    if host.failures_in_a_row >= FAILURES_IN_A_ROW:
                        self._close(
                            name, f"{FAILURES_IN_A_ROW} addresses in a row failed, the last with {failure}"
                        )
                    raise
                finally:
                    host.last_request = time.monotonic()
                host.failures_in_a_row = 0
                return reply

    async def _exchange(self, request: _Request) -> Page | str:
        """One request and its reply. Gives the page, or the address that it redirects to."""
        try:
            async with self._slots, asyncio.timeout(self._settings.timeout):
                if not request.chosen_by:
                    return await self._send(request, Destination(httpx.URL(request.url)))
                *others, last = await checked_destinations(request.url, request.chosen_by)
                for destination in others:
                    with suppress(httpx.ConnectError):
                        return await self._send(request, destination)
                return await self._send(request, last)
        except tuple(_NETWORK_FAULTS) as error:
            reason, retry = next(fault for kind, fault in _NETWORK_FAULTS.items() if isinstance(error, kind))
            raise Failure(reason, retry, str(error)) from None

    async def _send(self, request: _Request, to: Destination) -> Page | str:
        earlier = request.earlier
        conditions = {"If-None-Match": earlier.etag, "If-Modified-Since": earlier.modified} if earlier else {}
        headers = {
            name: value for name, value in conditions.items() if value and value.isascii()
        } | to.headers
        async with self._client.stream("GET", to.url, headers=headers, extensions=to.extensions) as reply:
            return await self._receive(request, reply)

    async def _receive(self, request: _Request, reply: httpx.Response) -> Page | str:
        if request.earlier and reply.status_code == 304:
            return request.earlier
        if reply.has_redirect_location:
            target = resolve(reply.headers["location"], request.url)
            if target is None:
                raise Failure("bad address", detail="a redirect to something other than http or https")
            return target
        self._check_status(request.url, reply)
        kept = [reply.headers.get(name, "") for name in ("content-type", "etag", "last-modified")]
        return Page(request.url, await self._read(reply, request.max_bytes), *kept)

    def _check_status(self, url: str, reply: httpx.Response) -> None:
        if reply.is_success:
            return
        retry = Retry.SOON if reply.is_server_error else _RETRY_BY_STATUS.get(reply.status_code, Retry.NEVER)
        if retry is Retry.SOON:
            wait = _seconds_to_wait(reply.headers.get("retry-after", ""))
            if wait > self._settings.max_wait:
                self._close(host_of(url), f"it asks for a pause of {wait:,.0f} s, more than max_wait")
            self._hosts[host_of(url)].not_before = time.monotonic() + wait
        raise Failure(f"HTTP {reply.status_code}", retry)

    async def _read(self, reply: httpx.Response, max_bytes: int) -> bytes:
        content_type = reply.headers.get("content-type", "").lower()
        if content_type.startswith(_MEDIA):
            raise Failure("not a page", detail=content_type)
        received = bytearray()
        async for chunk in reply.aiter_raw():  # raw, since httpx would unpack any amount
            received += chunk
            if len(received) > max_bytes:
                raise Failure("too large")
        body = bytes(received)
        packing = reply.headers.get("content-encoding", "").lower()
        if packing in ("br", "zstd"):
            raise Failure("bad compression", Retry.LATER, f"{packing}, which was not asked for")
        if packing in ("gzip", "x-gzip", "deflate"):
            body = inflate(body, max_bytes)
        return inflate(body, max_bytes) if body.startswith(GZIP_MAGIC) else body  # as sitemap.xml.gz is


def _seconds_to_wait(retry_after: str) -> float:
    """`Retry-After` is a number of seconds or a date."""
    try:
        moment = parsedate_tz(retry_after)
        return max(0, mktime_tz(moment) - time.time() if moment else float(retry_after))
    except (ValueError, OverflowError):
        return 0
