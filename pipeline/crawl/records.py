"""What the parts of the crawler hand to each other."""

from collections import Counter
from dataclasses import dataclass, field
from enum import Enum

from pipeline.base.console import log


@dataclass(frozen=True)
class Link:
    """An address, and what the feed or sitemap that gave it says about it."""

    url: str
    title: str | None = None
    date: str | None = None
    section: str | None = None
    text: str | None = None
    """The whole article as HTML, if the feed carries it."""


@dataclass(frozen=True)
class Page:
    """A page as it was received."""

    url: str
    """Where it came from, after redirects. For a saved page, its path within its folder."""
    body: bytes
    content_type: str = ""
    etag: str = ""
    modified: str = ""


@dataclass(frozen=True)
class Article:
    """What was extracted from a page."""

    title: str
    text: str
    date: str | None
    section: str | None
    declared_url: str | None
    """The address that the page gives as its own."""


class Retry(Enum):
    """When an address that failed is worth another request."""

    SOON = "in this run"
    LATER = "in the next run"
    UNTRIED = "in the next run, and this one does not count as a try"
    NEVER = "only if the limits change"


class Failure(Exception):
    """Why one address gave no article. It is counted under `reason`, and the crawl goes on."""

    def __init__(self, reason: str, retry: Retry = Retry.NEVER, detail: str = "") -> None:
        super().__init__(f"{reason} ({detail})" if detail else reason)
        self.reason, self.retry, self.detail = reason, retry, detail


class HostClosed(Failure):
    """The host is down, or asked to be left alone, for the rest of this run."""


@dataclass
class Tally:
    """What went wrong in one run."""

    failures: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    is_transient: bool = False
    """Whether any failure was of a kind that a retry may cure."""

    def fail(self, url: str, failure: Failure) -> None:
        """Count a failure, and keep the first address with its reason as an example."""
        self.failures[failure.reason] += 1
        self.examples.setdefault(failure.reason, f"{url} ({failure.detail})" if failure.detail else url)
        self.is_transient |= failure.retry is Retry.SOON or isinstance(failure, HostClosed)

    def warn(self, message: str) -> None:
        """Log a warning, and keep it for the run's summary."""
        self.warnings.append(message)
        log.warning("%s", message)
