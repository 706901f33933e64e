"""Where robots.txt may redirect to, and its sitemaps. The `.example` hosts exist only in a mock network."""

import httpx
import pytest

from pipeline.base.errors import MunseoError, TransientError
from pipeline.crawl import private
from tests.crawl.site import content, redirect, rss, sitemap, status, story

RULES = "User-agent: *\nDisallow: /news/2"
FEED = "https://news.example/feed.xml"
PUBLIC, UNREACHABLE = "93.184.216.34", "2600::1"


class MockNetwork:
    """Stands in for the resolver and the transport, so no packet is sent."""

    def __init__(self):
        self.robots_at, self.addresses, self.elsewhere = "https://cdn.example/robots.txt", [PUBLIC], []

    async def look_up(self, name):
        return self.addresses if name.endswith(".example") else [name]

    async def answer(self, request):
        path = request.url.path
        if request.url.host == UNREACHABLE:
            raise httpx.ConnectError("no route")
        if request.url.host != "news.example":
            self.elsewhere.append(request)
            text = RULES
        elif path == "/robots.txt":
            return httpx.Response(301, headers={"Location": self.robots_at})
        else:
            text = rss(["/news/1", "/news/2"]) if path == "/feed.xml" else story(int(path[-1])).html()
        return httpx.Response(200, stream=httpx.ByteStream(text.encode()))


@pytest.fixture
def network(monkeypatch):
    mock = MockNetwork()
    monkeypatch.setattr(private, "look_up", mock.look_up)
    monkeypatch.setattr(httpx.AsyncHTTPTransport, "handle_async_request", mock.answer)
    return mock


@pytest.mark.parametrize("name", ["127.0.0.1", "localhost"])
def test_the_rules_at_the_end_of_a_redirect_to_another_host_apply(crawler, site, other_site, name):
    site.publish(3)
    site.routes["/robots.txt"] = redirect(other_site.url("/moved").replace("127.0.0.1", name))
    other_site.routes = {"/moved": redirect("/rules.txt"), "/rules.txt": content(RULES)}
    summary = crawler(site.url("/feed.xml"))
    assert (summary["total"], summary["failures"], site.hits["/news/2"]) == (2, {"robots.txt": 1}, 0)
    assert other_site.hits == {"/moved": 1, "/rules.txt": 1}


def test_a_missing_file_there_allows_everything_and_a_host_that_is_down_nothing(crawler, site, other_site):
    site.publish(1)
    site.routes["/robots.txt"] = redirect(other_site.url("/robots.txt"))
    other_site.routes["/robots.txt"] = status(503)
    with pytest.raises(TransientError, match=r"robots\.txt"):
        crawler(site.url("/feed.xml"))
    other_site.routes.clear()
    assert crawler(site.url("/feed.xml"))["total"] == 1


def test_a_public_host_is_asked_at_the_address_that_was_checked(crawler, network):
    network.addresses = [UNREACHABLE, PUBLIC]
    assert crawler(FEED)["failures"] == {"robots.txt": 1}
    (request,) = network.elsewhere
    sent = (request.url.host, request.headers["Host"], request.extensions["sni_hostname"])
    assert sent == (PUBLIC, "cdn.example", "cdn.example")


def test_a_proxy_is_given_the_name(crawler, network, monkeypatch):
    monkeypatch.setenv("no_proxy", "news.example")
    monkeypatch.setenv("https_proxy", "http://proxy.example")
    crawler(FEED)
    assert [request.url.host for request in network.elsewhere] == ["cdn.example"]


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.0.0.1", "192.168.0.1", "169.254.0.1", "100.64.0.1", "0.0.0.0", "224.0.0.1"),
        *("::1", "fd00::1", "fe80::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"),
    ],
)
def test_a_site_cannot_steer_the_crawler_to_a_private_address(crawler, network, address):
    network.addresses = [PUBLIC, address]
    for host in ("cdn.example", f"[{address}]" if ":" in address else address):
        network.robots_at = f"http://{host}/robots.txt"
        with pytest.raises(MunseoError, match=r"private address.*allow_hosts"):
            crawler(FEED)
    assert network.elsewhere == []


def test_a_private_host_that_the_user_allows_is_asked(crawler, network):
    network.addresses = ["10.0.0.1"]
    assert crawler(FEED, allow_hosts=["cdn.example"])["failures"] == {"robots.txt": 1}


@pytest.mark.parametrize(
    ("path", "front_page", "total"),
    [
        ("/robots.txt", None, 2),
        ("/", None, 2),
        ("/", "<p>어서 오세요</p>", 2),
        ("/", "<a href='/news/3'>3번</a>", 3),
    ],
)
def test_a_site_gives_the_sitemaps_of_its_robots_txt(crawler, site, other_site, path, front_page, total):
    site.publish(3)
    named = [site.url("/a.xml"), "/b.xml", other_site.url("/sitemap.xml")]
    site.routes = {
        "/robots.txt": content("User-agent: *\nDisallow:\n" + "".join(f"Sitemap: {url}\n" for url in named)),
        "/a.xml": content(sitemap(["/news/1"])),
        "/b.xml": content(sitemap(["/news/2"])),
        "/": content(front_page) if front_page else status(404),
    }
    summary = crawler(site.url(path))
    assert (summary["total"], summary["failures"]["other host"], other_site.hits) == (total, 1, {})


def test_a_feed_a_section_or_a_declared_listing_is_not_widened_to_the_whole_site(crawler, site):
    site.publish(3)
    site.routes["/robots.txt"] = content(f"Sitemap: {site.url('/sitemap.xml')}")
    site.routes["/"] = content("<a href='/news/3'>3번</a>")
    sources = [site.url("/feed.xml?section=경제"), site.url("/list?section=경제")]
    assert crawler([*sources, {"address": site.url("/"), "kind": "listing"}])["total"] == 1
    assert not site.hits["/sitemap.xml"]
