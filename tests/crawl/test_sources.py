import gzip
import html
import re

import pytest

from pipeline.base.errors import MunseoError
from pipeline.base.locate import Locator
from pipeline.crawl.settings import CrawlSettings
from tests.crawl.site import content, sitemap, story


@pytest.mark.parametrize("path", ["/feed.xml", "/atom.xml", "/sitemap.xml", "/list", "/list?page={page}"])
def test_a_bare_address_of_any_kind_gives_every_article(crawler, site, path):
    stories = site.publish(12)
    summary = crawler(site.url(path))
    assert (summary["new"], summary["failures"], summary["warnings"]) == (12, {}, [])
    found = {(r["url"], r["title"], r["text"], r["label"], r["section"], r["date"]) for r in crawler.rows()}
    assert found == {(site.url(s.path), s.title, s.body, s.section, s.section, str(s.day)) for s in stories}
    assert len(set(crawler.column("id"))) == 12


def test_a_single_article_is_fetched_once_and_its_links_are_not_followed(crawler, site):
    first, second = site.publish(2)
    related = f'<a href="{second.path}">{second.title}</a></body>'
    site.routes[first.path] = content(first.html().replace("</body>", related))
    for _ in range(2):
        crawler(site.url(first.path))
    assert (crawler.column("title"), site.article_hits()) == ([first.title], {first.path: 1})


def test_a_listing_with_teasers_is_not_taken_for_an_article(crawler, site):
    items = "".join(f'<h2><a href="{s.path}">{s.title}</a></h2><p>{s.body}</p>' for s in site.publish(3))
    head = '<title>오늘의 주요 기사 모음</title><meta property="og:type" content="article">'
    site.routes["/economy"] = content(f"<html><head>{head}</head><body>{items}</body></html>")
    assert crawler(site.url("/economy"))["total"] == 3


def test_pages_and_a_link_pattern_narrow_a_listing(crawler, site):
    site.publish(35)
    crawler({"address": site.url("/list"), "pages": 2, "links": r"/news/\d*5$"})
    assert crawler.column("url") == [site.url("/news/35"), site.url("/news/25")]


def test_compressed_and_circular_sitemaps_are_read_a_few_at_a_time(crawler, site):
    children = {
        f"/{s.path[-1]}.xml.gz": content(gzip.compress(sitemap([s.path]).encode())) for s in site.publish(3)
    }
    site.routes = {**children, "/sitemap.xml": content(sitemap(["/sitemap.xml", *children], index=True))}
    first, second = (crawler(site.url("/sitemap.xml"), max_sitemaps=2) for _ in range(2))
    assert (first["total"], second["total"]) == (2, 3)
    assert "max_sitemaps" in first["warnings"][0]


def test_a_sitemap_may_be_larger_than_a_page_unless_the_cap_was_lowered(crawler, site):
    site.publish(1)
    padding = f"<!--{' ' * 1_000_000}-->" * 21
    site.routes["/big.xml.gz"] = content(gzip.compress((sitemap(["/news/1"]) + padding).encode()))
    with pytest.raises(MunseoError, match="too large"):
        crawler(site.url("/big.xml.gz"), max_megabytes=10)
    assert crawler(site.url("/big.xml.gz"))["total"] == 1


def test_an_euc_kr_listing_is_asked_in_euc_kr_and_labelled_in_korean(crawler, site):
    site.publish(1)
    listing = "<html><a href='/news/1?s=정치'>오늘의 정치 소식</a> <a href='?s=정치&page=2'>2</a></html>"
    site.routes["/old"] = content(listing.encode("cp949"))
    crawler({"address": site.url("/old"), "links": "news.*정치", "label_pattern": r"s=(\w+)"})
    asked = [path for _, path, _ in site.requests[-2:]]
    assert asked == ["/old?s=%C1%A4%C4%A1&page=2", "/news/1?s=%C1%A4%C4%A1"]
    assert crawler.column("label") == ["정치"]


def test_a_file_of_addresses_names_its_hosts(crawler, site, other_site):
    site.publish(1)
    other_site.publish(1, first=2)
    addresses = crawler.folder / "주소.txt"
    addresses.write_text(
        f"# 목록\n{site.url('/news/1')}\n\n{other_site.url('/news/2')}\n", encoding="utf-8-sig"
    )
    assert crawler(addresses.name)["total"] == 2
    addresses.write_text(f"{site.url('/news/1')}\nnews/2\n", encoding="utf-8")
    with pytest.raises(MunseoError, match="line 2"):
        crawler(addresses.name)


def test_labels_come_from_the_source_the_address_or_the_section_and_change_offline(crawler, site):
    site.publish(3)
    sources = [
        {"address": site.url("/feed.xml?section=스포츠"), "label": "운동"},
        {"address": site.url("/list?section=과학"), "label_pattern": r"/(news)/\d"},
        site.url("/feed.xml"),
    ]
    crawler(sources)
    assert crawler.column("label") == ["운동", "news", "경제"]
    sources[0]["label"] = 7
    crawler(sources, frozen=True)
    assert crawler.column("label") == ["7", "news", "경제"]


@pytest.mark.parametrize("reply", ["<rss><channel></channel></rss>", "<rss><chan", story(9).html()], ids=len)
def test_a_source_that_suddenly_gives_nothing_is_a_warning(crawler, site, reply):
    site.publish(2)
    crawler(site.url("/feed.xml"))
    site.routes["/feed.xml"] = content(reply)
    summary = crawler(site.url("/feed.xml"))
    assert summary["total"] == 2
    assert summary["warnings"] == [f"{site.url('/feed.xml')} gave no links. Before, it gave 2."]


def test_new_pages_that_hold_no_article_are_a_warning(crawler, site):
    site.publish(1)
    crawler(site.url("/feed.xml"))
    site.routes = {s.path: content(f"<title>{s.title}</title>") for s in site.publish(2)}
    assert "None of the 2 new pages" in crawler(site.url("/feed.xml"))["warnings"][0]


def test_the_korean_sample_comes_out_as_it_was_written(crawler):
    folder = Locator(crawler.folder, crawler.folder)("sample:korean")
    assert crawler("sample:korean")["total"] == len(list(folder.rglob("*.html")))
    for row in crawler.rows():
        markup = html.unescape((folder / row["url"]).read_text(encoding="utf-8"))
        assert [row["title"]] == re.findall("<h1>(.*)</h1>", markup)
        assert row["text"].splitlines() == re.findall("<p>(.*)</p>", markup)
        assert [row["label"]] == re.findall('article:section" content="(.*)"', markup)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "source is missing"),
        ({"source": []}, "at least 1"),
        ({"source": "ftp://news.example/"}, "http or https"),
        ({"source": "http://"}, "http or https"),
        ({"source": ["a", "a"]}, "twice"),
        ({"source": "a", "frozn": True}, "Did you mean 'frozen'"),
        ({"source": "a", "allow_hosts": ["https://news.example/"]}, "not a host"),
        ({"source": [{"address": "a", "lable": "x"}]}, "Did you mean 'label'"),
        ({"source": {"address": "a", "links": "("}}, "not a regular expression"),
        ({"source": {"address": "a", "label_pattern": "x"}}, "no group"),
        ({"source": {"address": "a", "selectors": {"body": "p >"}}}, "not a CSS selector"),
    ],
)
def test_a_mistake_in_the_settings_is_named(given, message):
    with pytest.raises(MunseoError, match=message):
        CrawlSettings.parse(given, "crawls.news")
