import gzip
import threading
import time
from email.utils import formatdate
from itertools import pairwise

import pytest

from pipeline.base.errors import MunseoError, TransientError
from pipeline.crawl.fetch import FAILURES_IN_A_ROW
from pipeline.crawl.store import MAX_TRIES
from tests.crawl.site import NewsSite, at_first, content, cut_off, endless, redirect, rss, slow, status

BOMB = gzip.compress(b" " * 5_000_000)


def gaps(site, path=""):
    return [b - a for a, b in pairwise(when for when, asked, _ in site.requests if asked.startswith(path))]


@pytest.mark.parametrize(
    ("route", "reason", "requests"),
    [
        (status(500), "HTTP 500", 2),
        (status(429), "HTTP 429", 2),
        (status(404), "HTTP 404", 1),
        (status(403), "HTTP 403", 1),
        (cut_off, "cut off", 2),
        (content(BOMB[:100], {"Content-Encoding": "gzip"}), "cut off", 2),
        (content("not gzip", {"Content-Encoding": "gzip"}), "bad compression", 1),
        (redirect("/news/2"), "too many redirects", 4),
        (redirect("ftp://127.0.0.1/news"), "bad address", 1),
        (endless(), "too large", 1),
        (content(BOMB, {"Content-Encoding": "gzip"}), "too large", 1),
        (content(gzip.compress(BOMB), {"Content-Encoding": "gzip"}), "too large", 1),
        (content(b"%PDF", {"Content-Type": "application/pdf"}), "not a page", 1),
        (content(""), "empty page", 1),
        (content("<title>본문이 없는 기사의 제목</title>"), "no body", 1),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_page_is_counted_by_reason_and_the_rest_are_stored(crawler, site, route, reason, requests):
    site.publish(3)
    site.routes["/news/2"] = route
    summary = crawler(site.url("/feed.xml"), retries=1, max_redirects=3, max_megabytes=1)
    assert (summary["total"], summary["failures"], site.hits["/news/2"]) == (2, {reason: 1}, requests)


@pytest.mark.parametrize("route", [slow(5), endless(b"x", pause=0.05)], ids=["silent", "trickle"])
def test_the_timeout_covers_the_whole_reply(crawler, site, route):
    site.publish(2)
    site.routes["/news/2"] = route
    assert crawler(site.url("/feed.xml"), timeout=1, retries=0)["failures"] == {"timeout": 1}


def test_retries_back_off_and_succeed(crawler, site):
    site.publish(1)
    site.routes["/news/1"] = at_first(status(503), times=2)
    assert crawler(site.url("/feed.xml"), backoff=0.1)["failures"] == {}
    first, second = gaps(site, "/news/1")
    assert first >= 0.1 and second >= 0.2


@pytest.mark.parametrize("when", [lambda: "1", lambda: formatdate(time.time() + 2, usegmt=True)])
def test_retry_after_is_waited_for(crawler, site, when):
    site.publish(1)
    site.routes["/news/1"] = at_first(lambda request: request.send("", 429, {"Retry-After": when()}))
    assert crawler(site.url("/feed.xml"))["total"] == 1
    assert gaps(site, "/news/1")[0] >= 0.95


def test_a_long_retry_after_ends_the_visit_and_the_next_run_goes_on(crawler, site):
    site.publish(4)
    site.routes["/news/3"] = at_first(status(429, {"Retry-After": "3600"}))
    summary = crawler(site.url("/feed.xml"))
    assert (summary["total"], summary["waiting"], site.article_hits().total()) == (1, 3, 2)
    assert "3,600 s" in summary["warnings"][0]
    assert crawler(site.url("/feed.xml"))["total"] == 4


def test_later_runs_retry_only_what_may_pass_and_not_for_ever(crawler, site):
    site.publish(3)
    site.routes |= {"/news/1": status(500), "/news/2": status(404)}
    for _ in range(MAX_TRIES + 1):
        crawler(site.url("/feed.xml"), retries=0)
    assert site.article_hits() == {"/news/1": MAX_TRIES, "/news/2": 1, "/news/3": 1}


def test_a_host_that_keeps_failing_is_left_alone(crawler, site):
    site.routes = {story.path: status(500) for story in site.publish(30)}
    with pytest.raises(TransientError, match="HTTP 500"):
        crawler(site.url("/feed.xml"), retries=0)
    assert site.article_hits().total() == FAILURES_IN_A_ROW


def test_robots_txt_is_obeyed_through_redirects_and_read_again_each_run(crawler, site):
    site.publish(3)
    site.routes["/robots.txt"] = content("User-agent: *\nAllow: /\n\nUser-agent: munseo\nDisallow: /news/2")
    site.routes["/news/3"] = redirect("/news/2")
    assert crawler(site.url("/feed.xml"))["failures"] == {"robots.txt": 2}
    assert (site.hits["/news/2"], site.hits["/robots.txt"]) == (0, 1)
    site.routes.clear()
    assert crawler(site.url("/feed.xml"))["total"] == 3


@pytest.mark.parametrize(
    ("robots", "error"),
    [
        (status(503), TransientError),
        (content("User-agent: *\nDisallow: /"), MunseoError),
        (content("User-agent: *\nCrawl-delay: 86400"), TransientError),
    ],
)
def test_nothing_is_requested_when_robots_txt_forbids_it_or_is_down(crawler, site, robots, error):
    site.routes["/robots.txt"] = robots
    with pytest.raises(MunseoError, match=r"robots\.txt") as raised:
        crawler(site.url("/feed.xml"))
    assert (type(raised.value), set(site.hits)) == (error, {"/robots.txt"})


@pytest.mark.parametrize(("robots", "delay"), [("", 0.15), ("User-agent: *\nCrawl-delay: 0.15", 0)])
def test_requests_to_a_host_are_spaced(crawler, site, robots, delay):
    site.publish(2)
    site.routes["/robots.txt"] = content(robots)
    crawler(site.url("/feed.xml"), delay=delay)
    assert len(gaps(site)) == 3 and min(gaps(site)) >= 0.15


def test_hosts_are_crawled_at_the_same_time(crawler, site, other_site):
    both = threading.Barrier(2, timeout=10)

    def meet(request):
        both.wait()
        request.site.normal(request)

    for number, each in enumerate((site, other_site)):
        each.routes[each.publish(1, first=number)[0].path] = meet
    assert crawler([site.url("/feed.xml"), other_site.url("/feed.xml")], retries=0)["total"] == 2


def test_the_user_agent_is_honest_and_requests_are_conditional(crawler, site):
    site.publish(1)
    modified = "Mon, 01 Jan 2024 00:00:00 GMT"
    site.routes["/feed.xml"] = content(rss(["/news/1"]), {"Last-Modified": modified})
    crawler(site.url("/feed.xml"))
    summary = crawler(site.url("/feed.xml"), contact="desk@news.example")
    headers = site.requests[-1][2]
    assert headers["User-Agent"].startswith("Munseo/") and "desk@news.example" in headers["User-Agent"]
    assert (headers["If-Modified-Since"], site.not_modified, summary["warnings"]) == (modified, 1, [])


def test_other_hosts_are_not_visited_until_they_are_allowed(crawler, site, other_site):
    site.publish(1)
    other_site.publish(2, first=10)
    site.routes["/feed.xml"] = content(rss(["/news/1", "/away", other_site.url("/news/10")]))
    site.routes["/away"] = redirect(other_site.url("/news/11"))
    assert crawler(site.url("/feed.xml"))["failures"] == {"other host": 2}
    assert not other_site.hits
    assert crawler(site.url("/feed.xml"), allow_hosts=[other_site.host])["total"] == 3


def test_nor_does_a_source_lead_to_another_host(crawler, site, other_site):
    site.routes["/feed.xml"] = redirect(other_site.url("/feed.xml"))
    with pytest.raises(MunseoError, match=f"{other_site.host}.*allow_hosts"):
        crawler(site.url("/feed.xml"))
    assert not other_site.hits


def test_a_dead_site_does_not_stop_the_rest(crawler, site):
    site.publish(2)
    with NewsSite() as dead:
        address = dead.url("/feed.xml")
    with pytest.raises(TransientError, match="no connection"):
        crawler(address)
    assert not crawler.snapshot.exists()
    summary = crawler([address, site.url("/feed.xml")])
    assert (summary["total"], summary["failures"]) == (2, {"no connection": 1})


def test_max_pages_leaves_the_rest_for_later(crawler, site):
    site.publish(5)
    summaries = [crawler(site.url("/feed.xml"), max_pages=3) for _ in range(2)]
    assert [(summary["new"], summary["waiting"]) for summary in summaries] == [(3, 2), (2, 0)]
