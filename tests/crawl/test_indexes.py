import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.crawl.addresses import Scope, canonical, resolve
from pipeline.crawl.indexes import read_index
from pipeline.crawl.records import Failure, Link, Page
from pipeline.crawl.settings import CrawlSource
from tests.crawl.site import rss, sitemap, story

HOME = "http://news.example"


def read(text, url=f"{HOME}/list", encoding="utf-8", **options):
    return read_index(Page(url, text.encode(encoding)), CrawlSource(address=url, **options))


def paths(index):
    return [link.url.removeprefix(HOME) for link in index.links]


def test_a_broken_cp949_feed_gives_its_links_titles_dates_and_categories():
    feed = (
        '\n<?xml version="1.0" encoding="euc-kr"?><rss><channel><item>'
        "<title>똠방각하 R&D&nbsp;\x08확대&#55357;&#56832;</title>"
        "<link>/view?id=1&copy=2&utm_source=rss</link><category>문화</category>"
        "<pubDate>Mon, 26 Sept 2005 01:46:23+0900</pubDate></item>"
        "<item><link><![CDATA[/view?id=2&b=3]]></link><description><p>열린 태그</description></item><item><li"
    )
    assert read(feed, encoding="cp949").links == [
        Link(f"{HOME}/view?id=1&copy=2", "똠방각하 R&D 확대", "2005-09-26", "문화"),
        Link(f"{HOME}/view?id=2&b=3"),
    ]


def test_a_sitemap_gives_the_latest_first_and_no_images_or_half_addresses():
    urls = (
        "<url><loc>/a?x=1&y=2</loc><lastmod>2024-01-01</lastmod><i:image><i:loc>/a.jpg</i:loc></i:image></url>"
        "<url><loc> /b </loc><n:news><n:publication_date>2024-02-01</n:publication_date></n:news></url>"
    )
    index = read(f'<urlset xmlns="urn:s" xmlns:i="urn:i" xmlns:n="urn:n">{urls}<url><loc>/half-an-addr')
    assert (index.kind, paths(index)) == ("sitemap", ["/b", "/a?x=1&y=2"])


@pytest.mark.parametrize(
    "end", ["</urlset>", "<url><loc>/half", "<url><loc><![CDATA[/half", "<url><loc>/half</l"]
)
def test_a_sitemap_with_video_tags_keeps_its_last_address(end):
    video = '<v:video><v:player_loc allow_embed="yes">/player</v:player_loc></v:video>'
    index = read(f'<urlset xmlns:v="urn:v"><url><loc>/a</loc>{video}</url><url><loc>/b</loc></url>{end}')
    assert paths(index) == ["/a", "/b"]


@pytest.mark.parametrize("written", ["목, 30 5월 2024 11:40:00 +0900", "2024년 05월 30일 (목) 오전 11:40"])
def test_a_korean_date_in_a_feed(written):
    (link,) = read(f"<rss><item><link>/a</link><pubDate>{written}</pubDate></item></rss>").links
    assert link.date == "2024-05-30"


@pytest.mark.parametrize(
    ("markup", "encoding", "query"),
    [
        ("<html><a href='/기사?s=경제'>오늘의 경제 소식</a>", "cp949", "%B0%E6%C1%A6"),
        ("<html><a href='/기사?s=경제'>오늘의 경제 소식</a>", "utf-8", "경제"),
        (
            "<meta charset=euc-kr><a href='/&#44592;&#49324;?s=&#44221;&#51228;'>a</a>",
            "ascii",
            "%B0%E6%C1%A6",
        ),
        (rss(["/기사?s=경제"]), "cp949", "%B0%E6%C1%A6"),
    ],
)
def test_a_query_takes_the_encoding_of_its_page_and_a_path_does_not(markup, encoding, query):
    assert paths(read(markup, encoding=encoding, links="s=경제")) == [f"/기사?s={query}"]


@pytest.mark.parametrize("end", ["", " 그리고 ... more", " [&#8230;]", " 그리고 시는", " 기사 더보기"])
def test_a_description_is_the_full_text_unless_it_is_clipped(end):
    (link,) = read(
        f"<rss><item><link>/a</link><description>{story(1).body}{end}</description></item></rss>"
    ).links
    assert (link.text is None) == bool(end)


@pytest.mark.parametrize("write", [rss, sitemap])
def test_entities_are_not_expanded(write, tmp_path):
    (tmp_path / "note").write_text("EXPANDED", encoding="utf-8")
    dtd = f'<!DOCTYPE x [\n<!ENTITY a "EXPANDED">\n<!ENTITY b SYSTEM "{(tmp_path / "note").as_uri()}">\n]>'
    xml = write(["/1/ENTITIES", "/2"]).replace("?>", "?>" + dtd).replace("ENTITIES", "&a;&b;")
    assert len(read(xml).links) == 2
    assert "EXPANDED" not in repr(read(xml))


@pytest.mark.parametrize("write", [rss, sitemap])
def test_only_http_links_are_kept(write):
    links = [
        "file:///a.html",
        "ftp://news.example/a",
        "javascript:go()",
        "http://[",
        "http://u:p@news.example/",
        "/a",
    ]
    assert paths(read(write(links))) == ["/a"]


LISTING = """<html><body><nav><a href="/section/100">정치 소식 모두 보기 바로 가기</a></nav>
<a href="/view?id=7"><img src="7.jpg"></a>
<a href="/view?id=7#comments">정부가 새 예산안을 발표했다</a>
<a href="/budget-passes">The budget passes at last</a> <a href="/photo/8.jpg">사진</a>
<a href="/about">소개</a>
<a href="/tag/2024">태그</a> <a href="mailto:desk@news.example">기사 제보는 여기로 보내 주세요</a>
<a href="?page=2">2</a> <a href="?page=11">다음</a> <a class="more" href="/older">더</a></body></html>"""


def test_a_listing_gives_articles_and_its_next_page():
    index = read(LISTING)
    assert (paths(index), index.next) == (["/view?id=7", "/budget-passes"], f"{HOME}/list?page=2")
    index = read(LISTING, links="/about", next=".more")
    assert (paths(index), index.next) == (["/about"], f"{HOME}/older")


@pytest.mark.parametrize(
    "link", ['<link rel="next" href="/p2">', '<a href="/p2">다음 ›</a>', '<a href="/p2">Next</a>']
)
def test_the_usual_forms_of_a_next_link(link):
    assert read(f"<html><body>{link}</body></html>").next == f"{HOME}/p2"


@given(
    st.sampled_from(["", "<rss>", "<feed>", "<urlset>", "<sitemapindex>", "<x:urlset ", "<html>", "http://"]),
    st.lists(
        st.sampled_from(
            ["<item><link>", "</link></item>", "<url><loc>", "</loc></url>", "<a href='", "'>", "&#0;"]
        )
        | st.sampled_from(["&#xD800;", "&#xZ;", "&#99999999999;", "<![", "http://[", "/a/1", "<category>"])
        | st.text(max_size=5),
        max_size=12,
    ),
)
def test_any_text_gives_usable_links_or_a_named_failure(start, scraps):
    try:
        index = read(start + "".join(scraps))
    except Failure as failure:
        assert failure.reason == "empty page"
    else:
        assert all(link.url.startswith("http") and canonical(link.url) for link in index.links)


@pytest.mark.parametrize(
    "spellings",
    [
        [
            "http://news.example/기사/1?a=1&b=2",
            "HTTPS://WWW.News.Example:443/x/../%ea%b8%b0%EC%82%AC/1/?b=2&utm_medium=x&a=1#top",
            "http://news.example:80/기사/1;jsessionid=AB12?fbclid=9&a=%31&b=2",
        ],
        [
            "https://n.news.naver.com/mnews/article/001/0000000002?sid=100",
            "https://n.news.naver.com/mnews/ranking/article/001/0000000002?ntype=RANKING",
            "https://news.naver.com/main/read.naver?mode=LSD&oid=001&aid=0000000002",
        ],
    ],
)
def test_spellings_of_one_address_have_one_key(spellings):
    assert len({canonical(resolve(url)) for url in spellings}) == 1


def test_different_pages_have_different_keys():
    tails = ["/a", "/A", ":81/a", "/a?id=1", "/a?id=2", "/a?q=%B0%A1", "/a?q=%B0%A2", "/a/b", "/a%2Fb"]
    assert len({canonical(HOME + tail) for tail in tails}) == len(tails)


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("https://www.news.example/a", True),
        ("http://news.example:8080/a", False),
        ("http://sub.news.example/a", False),
        ("http://news.example.other.example/a", False),
        ("http://a.b.paper.example/a", True),
        ("http://newspaper.example/a", False),
    ],
)
def test_the_scope_is_the_named_hosts_and_the_allowed_ones(url, allowed):
    assert (url in Scope([HOME], ["*.paper.example"])) is allowed
