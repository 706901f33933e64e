"""A news site on loopback that can gain articles, count requests and misbehave. Its text is generated.

with NewsSite() as site:
    site.publish(40)                       # spread over SECTIONS
    ... crawl site.url("/feed.xml"), with delay: 0 ...
    site.publish(2)
    site.routes["/news/1"] = status(500)   # or any function of the request
    site.hits["/news/1"], site.article_hits()
"""

import hashlib
import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qs, urlsplit

SITE_NAME = "시험일보"
SECTIONS = {
    "경제": "금리 수출 물가 증시 예산 투자 환율 고용 은행 무역",
    "스포츠": "야구 축구 감독 선수 우승 결승 홈런 득점 구단 훈련",
    "과학": "우주 연구 실험 위성 세포 로봇 기후 논문 탐사 신약",
}
_ENDINGS = (
    "소식이 전해졌다",
    "계획을 발표했다",
    "결과에 관심이 쏠린다",
    "전망이 엇갈렸다",
    "논의가 이어졌다",
)
PER_LISTING_PAGE = 10
PER_SITEMAP = 1000


@dataclass(frozen=True)
class Story:
    path: str
    title: str
    body: str
    section: str
    day: date

    def html(self, head: str = '<meta charset="utf-8">') -> str:
        paragraphs = "".join(f"<p>{escape(line)}</p>" for line in self.body.splitlines())
        return (
            f"<!DOCTYPE html><html><head>{head}<title>{escape(self.title)} - {SITE_NAME}</title>"
            f'<meta property="og:site_name" content="{SITE_NAME}">'
            f'<meta property="article:section" content="{self.section}">'
            f'<meta property="article:published_time" content="{self.day}T01:00:00+09:00"></head>'
            '<body><nav><a href="/">첫 화면</a> <a href="/list">전체 기사</a></nav>'
            f"<article><h1>{escape(self.title)}</h1>{paragraphs}</article>"
            "<footer>시험을 위해 만든 가상의 신문입니다.</footer></body></html>"
        )


def story(number: int, section: str | None = None) -> Story:
    """The same story for the same number, in words that tell its section."""
    section = section or list(SECTIONS)[number % len(SECTIONS)]
    words, rng = SECTIONS[section].split(), random.Random(number)

    def sentence() -> str:
        return f"{' '.join(rng.sample(words, 4))} 관련 {rng.choice(_ENDINGS)}."

    title = f"{' '.join(rng.sample(words, 3))} {number}번째 소식"
    body = "\n".join(" ".join(sentence() for _ in range(3)) for _ in range(3))
    return Story(f"/news/{number}", title, body, section, date(2024, 1, 1) + timedelta(number % 365))


class Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    site: "NewsSite"

    def do_GET(self) -> None:
        self.site.answer(self)

    def handle(self) -> None:
        with suppress(OSError):  # the crawler hangs up on what it does not want
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def start(self, code: int, headers: Mapping[str, str]) -> None:
        self.send_response(code)
        for name, value in {"Content-Type": "text/html", **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def send(self, body: str | bytes, code: int = 200, headers: Mapping[str, str] | None = None) -> None:
        content = body.encode("utf-8") if isinstance(body, str) else body
        headers = {"ETag": f'"{hashlib.sha256(content).hexdigest()[:16]}"', **(headers or {})}
        if code == 200 and self.headers["If-None-Match"] == headers["ETag"]:
            self.site.not_modified += 1
            code, content = 304, b""
        self.start(code, {"Content-Length": str(len(content)), **headers})
        self.wfile.write(content)


Route = Callable[[Request], None]


class NewsSite:
    """Serves /feed.xml, /atom.xml, /sitemap.xml (an index), /list?page=N and /news/N.

    The feeds and the listing take `?section=NAME`. `routes` overrides any path.
    """

    def __init__(self) -> None:
        self.stories: dict[str, Story] = {}
        self.feed_length: int | None = None
        """How many of the latest stories the feeds hold; all, if None."""
        self.routes: dict[str, Route] = {}
        self.hits: Counter[str] = Counter()
        self.requests: list[tuple[float, str, dict[str, str]]] = []
        """When each request came, its path, and its headers."""
        self.not_modified = 0
        self._counting = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), type("Request", (Request,), {"site": self}))
        self.host = f"127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def url(self, path: str = "/") -> str:
        return f"http://{self.host}{path}"

    def publish(self, count: int, section: str | None = None, first: int | None = None) -> list[Story]:
        """Add `count` stories. Sites with different `first` numbers have different stories."""
        first = len(self.stories) + 1 if first is None else first
        new = [story(number, section) for number in range(first, first + count)]
        self.stories |= {item.path: item for item in new}
        return new

    def article_hits(self) -> Counter[str]:
        with self._counting:
            return Counter({path: count for path, count in self.hits.items() if path.startswith("/news/")})

    def answer(self, request: Request) -> None:
        path = urlsplit(request.path).path
        with self._counting:
            self.hits[path] += 1
            self.requests.append((time.monotonic(), request.path, dict(request.headers)))
        self.routes.get(path, self.normal)(request)

    def normal(self, request: Request) -> None:
        """The answer of a site that behaves."""
        parts = urlsplit(request.path)
        query = {name: values[0] for name, values in parse_qs(parts.query).items()}
        indexes = {
            "/feed.xml": self._rss,
            "/atom.xml": self._atom,
            "/sitemap.xml": self._sitemap,
            "/list": self._listing,
        }
        if parts.path in self.stories:
            request.send(self.stories[parts.path].html())
        elif parts.path in indexes:
            latest = [
                s for s in reversed(self.stories.values()) if query.get("section", s.section) == s.section
            ]
            request.send(indexes[parts.path](latest, query))
        else:
            request.send("없는 주소입니다.", 404)

    def _rss(self, latest: list[Story], _: dict[str, str]) -> str:
        return rss(self.url(item.path) for item in latest[: self.feed_length])

    def _atom(self, latest: list[Story], _: dict[str, str]) -> str:
        entries = "".join(
            f'<entry><title>{item.title}</title><link href="{item.path}"/></entry>'
            for item in latest[: self.feed_length]
        )
        return f'<?xml version="1.0"?><feed xmlns="http://www.w3.org/2005/Atom">{entries}</feed>'

    def _sitemap(self, latest: list[Story], query: dict[str, str]) -> str:
        if "from" in query:
            part = latest[::-1][int(query["from"]) :][:PER_SITEMAP]
            return sitemap(self.url(item.path) for item in part)
        starts = range(0, len(latest), PER_SITEMAP)
        return sitemap((self.url(f"/sitemap.xml?from={start}") for start in starts), index=True)

    def _listing(self, latest: list[Story], query: dict[str, str]) -> str:
        number = int(query.get("page", 1))
        shown = latest[(number - 1) * PER_LISTING_PAGE :][:PER_LISTING_PAGE]
        items = "".join(f'<li><a href="{item.path}">{item.title}</a></li>' for item in shown)
        section = f"section={query['section']}&amp;" if "section" in query else ""
        pages = range(1, (len(latest) - 1) // PER_LISTING_PAGE + 2)
        paging = " ".join(f'<a href="/list?{section}page={page}">{page}</a>' for page in pages)
        return (
            f"<html><head><title>전체 기사 - {SITE_NAME}</title></head><body>"
            f'<nav><a href="/">첫 화면</a></nav><ul>{items}</ul>{paging}'
            ' <a href="/about">소개</a></body></html>'
        )


def rss(links: Iterable[str]) -> str:
    items = "".join(f"<item><link>{escape(link)}</link></item>" for link in links)
    return (
        f'<?xml version="1.0"?><rss version="2.0"><channel><title>{SITE_NAME}</title>{items}</channel></rss>'
    )


def sitemap(links: Iterable[str], index: bool = False) -> str:
    root, entry = ("sitemapindex", "sitemap") if index else ("urlset", "url")
    entries = "".join(f"<{entry}><loc>{escape(link)}</loc></{entry}>" for link in links)
    return (
        f'<?xml version="1.0"?><{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'
    )


def content(body: str | bytes, headers: Mapping[str, str] | None = None) -> Route:
    return lambda request: request.send(body, 200, headers)


def status(code: int, headers: Mapping[str, str] | None = None) -> Route:
    return lambda request: request.send("", code, headers)


def redirect(target: str) -> Route:
    return status(302, {"Location": target})


def at_first(route: Route, times: int = 1) -> Route:
    """Misbehave `times` times, then answer as usual."""
    left = iter(range(times))
    return lambda request: (request.site.normal if next(left, None) is None else route)(request)


def slow(seconds: float) -> Route:
    def answer(request: Request) -> None:
        time.sleep(seconds)
        request.site.normal(request)

    return answer


def cut_off(request: Request) -> None:
    """Promise a whole article, send most of it, and hang up."""
    page = request.site.stories[request.path].html().encode("utf-8")
    request.start(200, {"Content-Length": str(len(page))})
    request.wfile.write(page[:-200])
    request.close_connection = True


def endless(chunk: bytes = b"<p>more</p>" * 1000, pause: float = 0) -> Route:
    def answer(request: Request) -> None:
        request.start(200, {"Connection": "close"})
        while True:
            request.wfile.write(chunk)
            time.sleep(pause)

    return answer
