"""Web addresses: which may be followed, and which are the same page."""

import re
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import quote, unquote_to_bytes, urljoin, urlsplit, urlunsplit

from pipeline.crawl import naver

_TRACKING = re.compile(r"(utm_\w+|fbclid|gclid|dclid|msclkid|igshid|mc_[ce]id|_ga|phpsessid)(=|$)", re.I)
_SESSION = re.compile(r";jsessionid=[^/]*", re.I)
_LONGEST = 4000


def resolve(link: str, base: str = "", encoding: str = "utf-8") -> str | None:
    """The address to request for `link`, without fragment or trackers. None unless it is http or https.

    `encoding` is that of the page that holds the link. As in browsers, it applies to the query only.
    """
    try:
        parts = urlsplit(urljoin(base, link.strip()))
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return None
    if not usable or re.search(r"[@\\\s]", parts.netloc) or len(link) > _LONGEST:
        return None
    query = "&".join(pair for pair in parts.query.split("&") if pair and not _TRACKING.match(pair))
    if encoding != "utf-8":
        query = re.sub(r"[^\x00-\x7f]+", lambda found: _percent_encode(found[0], encoding), query)
    return urlunsplit((parts.scheme, parts.netloc.lower(), _SESSION.sub("", parts.path) or "/", query, ""))


def _percent_encode(text: str, encoding: str) -> str:
    return "".join(f"%{byte:02X}" for byte in text.encode(encoding, "xmlcharrefreplace"))


def readable(url: str) -> str:
    """The address with its percent-escapes decoded, as UTF-8 or else as the CP949 of older Korean sites."""

    def unescape(escapes: re.Match[str]) -> str:
        data = unquote_to_bytes(escapes[0])
        try:
            return data.decode("utf-8")
        except UnicodeDecodeError:
            return data.decode("cp949", "replace")

    return re.sub(r"(?:%[0-9a-fA-F]{2})+", unescape, url)


def is_front_page(url: str) -> bool:
    """Whether a resolved address names a site and nothing in it."""
    parts = urlsplit(url)
    return parts.path == "/" and not parts.query


def host_of(url: str) -> str:
    """The host, with its port unless that is the scheme's own. `www.` makes no other host."""
    parts = urlsplit(url)
    name = (parts.hostname or "").rstrip(".").removeprefix("www.")
    if not name.isascii():
        with suppress(UnicodeError):
            name = name.encode("idna").decode("ascii")
    usual_port = parts.port in (None, 443 if parts.scheme == "https" else 80)
    return name if usual_port else f"{name}:{parts.port}"


def canonical(url: str) -> str:
    """A key that is equal for the spellings of one resolved address. It is compared, never requested."""
    if article := naver.article_key(url):
        return article
    parts = urlsplit(url)
    segments: list[str] = []
    for segment in parts.path.split("/"):
        if segment == "..":
            del segments[-1:]
        elif segment not in ("", "."):
            segments.append(_requote(segment))
    pairs = sorted("=".join(map(_requote, pair.split("=", 1))) for pair in parts.query.split("&") if pair)
    return "/".join([host_of(url), *segments]) + ("?" + "&".join(pairs) if pairs else "")


def _requote(piece: str) -> str:
    # Through bytes, since older Korean sites percent-encode CP949.
    return quote(unquote_to_bytes(piece), safe="")


def host_matches(host: str, pattern: str) -> bool:
    """Whether `host` is what a user wrote as `example.com`, `*.example.com` or `*`."""
    if pattern == "*":
        return True
    named = resolve("https://" + pattern.removeprefix("*."))
    if named is None:
        return False
    return host == host_of(named) or (pattern.startswith("*.") and host.endswith("." + host_of(named)))


class Scope:
    """The hosts that a crawl may visit."""

    def __init__(self, named: Iterable[str], patterns: Iterable[str]) -> None:
        self.hosts = {host_of(url) for url in named}
        if self.hosts & naver.NEWS_HOSTS:
            self.hosts |= naver.NEWS_HOSTS
        self.patterns = list(patterns)

    def __contains__(self, url: str) -> bool:
        host = host_of(url)
        return host in self.hosts or any(host_matches(host, pattern) for pattern in self.patterns)
