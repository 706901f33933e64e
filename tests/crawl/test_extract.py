import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.crawl.charset import page_text
from pipeline.crawl.dates import iso_date
from pipeline.crawl.extract import extract
from pipeline.crawl.records import Failure, Link, Page
from pipeline.crawl.settings import CrawlSettings
from tests.crawl.site import story

TITLE = "똠방각하 다시 무대에 오른다"
BODY = story(1).body
PARAGRAPHS = "".join(f"<p>{line}</p>" for line in BODY.splitlines())
URL = "http://news.example/a/1"


def read(markup, content_type="", link=None, source=None, **settings):
    parsed = CrawlSettings.parse({"source": {"address": URL, **(source or {})}, **settings}, "crawl")
    page = Page(URL, markup if isinstance(markup, bytes) else markup.encode(), content_type)
    return extract(page, link or Link(URL), parsed.source[0], parsed)


def page(head=f"<title>{TITLE}</title>", body=f"<article>{PARAGRAPHS}</article>"):
    return f"<html><head>{head}</head><body>{body}</body></html>"


def meta(name, value):
    return f'<meta property="{name}" content="{value}">'


@pytest.mark.parametrize(
    ("encoding", "header", "head"),
    [
        ("cp949", "text/html; charset=euc-kr", ""),
        ("cp949", "", '<meta http-equiv="Content-Type" content="text/html; charset=ks_c_5601-1987">'),
        ("cp949", "", ""),
        ("cp949", "text/html; charset=utf-8", '<meta charset="utf-8">'),
        ("cp949", "text/html; charset=ISO-8859-1", ""),
        ("cp949", "text/html; charset=nonsense", '<meta charset="shift_jis">'),
        ("cp949", "", f"<script>{'var a = 1;' * 2000}</script><meta charset='euc-kr'>"),
        ("utf-8", "text/html; charset=euc-kr", '<meta charset="euc-kr">'),
        ("utf-8-sig", "", ""),
        ("utf-16", "", ""),
    ],
    ids=lambda value: value[:30],
)
def test_any_declaration_of_the_encoding_gives_the_same_article(encoding, header, head):
    article = read(page(f"{head}<title>{TITLE}</title>").encode(encoding), header)
    assert (article.title, article.text) == (TITLE, BODY)


@pytest.mark.parametrize(
    ("text", "encoding", "declared"),
    [
        ("Café owners’ “déjà vu” in Zürich", "cp1252", "iso-8859-1"),
        ("今日の東京は晴れです。明日は雨が降るでしょう。", "euc_jp", "euc-jp"),
        ("政府 豫算案 國會 通過, 똠방각하", "cp949", "euc-kr"),
    ],
)
def test_a_true_declaration_is_believed(text, encoding, declared):
    assert page_text(Page(URL, text.encode(encoding), f"text/html; charset={declared}")) == text


def test_a_character_cut_in_half_spoils_only_itself():
    assert page_text(Page(URL, BODY.encode() + "가".encode()[:2] + b"...")) == BODY + "\ufffd..."


@pytest.mark.parametrize(
    ("head", "heading"),
    [
        (f"<title>{TITLE} - 한빛</title>", ""),
        (f"<title>{TITLE} : 뉴스 : 한빛닷컴</title>", ""),
        (f"<title>{TITLE} &lt; 공연 &lt; 문화 &lt; 기사본문 - 한빛</title>", f"<h3>{TITLE}</h3>"),
        (f"<title>한빛일보 | {TITLE}</title>", ""),
        (f"<title>[한빛] {TITLE}</title>" + meta("og:site_name", "한빛"), ""),
        (meta("og:title", f"{TITLE}-문화ㅣ한빛") + meta("article:section", "문화"), ""),
        (meta("og:title", "한빛") + f"<title>{TITLE} - 한빛</title>", ""),
        (meta("og:title", "한빛") + meta("og:site_name", "한빛"), f"<h1>한빛</h1><h1>{TITLE}</h1>"),
        (
            "<title>늘 푸른 우리 동네 소식</title>" + meta("og:site_name", "늘 푸른 우리 동네 소식"),
            f"<h1>{TITLE}</h1>",
        ),
        ("<title>한빛</title>", f"<h1>{TITLE}</h1>"),
        (f"<title>{TITLE}</title>", '<h1><a href="/">우리 동네 소식 마당</a></h1>'),
        (
            f'<script type="application/ld+json">{{"@type": "NewsArticle", "headline": "{TITLE}"}}</script>',
            "",
        ),
    ],
)
def test_the_title_loses_the_site(head, heading):
    assert read(page(head, f"{heading}<article>{PARAGRAPHS}</article>")).title == TITLE


@pytest.mark.parametrize(
    "title", ["한국 2 - 1 일본", "선거를 흔든 한 마디 - 가짜 뉴스", "오늘의 책 소개 | 토지", "K-팝"]
)
@pytest.mark.parametrize("suffix", ["", " - 한빛일보"])
def test_a_headline_keeps_its_own_dashes_and_bars(title, suffix):
    assert read(page(f"<title>{title}{suffix}</title>", f"<h1>{title}</h1>{PARAGRAPHS}")).title == title


@pytest.mark.parametrize("name", ["한빛", "한빛 경제신문"])
def test_the_name_of_the_site_is_no_title_but_the_feed_may_give_one(name):
    markup = page(f"<title>{name}</title>")
    with pytest.raises(Failure, match="no title"):
        read(markup)
    article = read(markup, link=Link(URL, TITLE, "2024-03-01", "문화"))
    assert (article.title, article.date, article.section) == (TITLE, "2024-03-01", "문화")


@pytest.mark.parametrize("selectors", [{}, {"body": "article"}])
@pytest.mark.parametrize(
    ("above", "below"),
    [
        (f"<h1>{TITLE}</h1>", ""),
        (f"<p>주요 기사</p><p>“{TITLE}”</p><p>기사입력 : 2024-03-01 15:24</p>", f"<p>{TITLE}</p>"),
        (f"<p>[단독] {TITLE}</p><h2 class='sub-title'>십 년 만의 재공연</h2>", ""),
        ("<p class='byline'>문화부 취재팀</p>", "<p>가나다 칼럼니스트 ganada@news.example</p>"),
        ("<figure><img src='a.jpg'><figcaption>배우들이 인사하고 있다.</figcaption></figure>", ""),
        ("<table><tr><td><img src='a.jpg'></td></tr><tr><td>배우들이 인사하고 있다.</td></tr></table>", ""),
        ("<p>배우들이 인사하고 있다. (사진=극단)</p>", "<p>[사진=극단, 한빛]</p>"),
        ("<p>홍길동 기자 외 1명</p>", "<p>가나다·라마바 기자 외 2인</p>"),
        ("<p>Posted on Tuesday, March 4, 2031 at 9:00 AM EST</p>", ""),
        ("", "<p>가나다 기자</p><p>저작권자 ⓒ 한빛일보 무단 전재 및 재배포 금지</p>"),
        ("<p style='display: none'>로그인이 필요한 서비스입니다.</p>", "<script>var x;</script>"),
    ],
)
def test_only_the_prose_is_the_body(above, below, selectors):
    markup = page(body=f"<article>{above}{PARAGRAPHS}{below}</article>")
    assert read(markup, source={"selectors": selectors}).text == BODY


@pytest.mark.parametrize("selectors", [{}, {"body": "article"}])
def test_a_bold_headline_does_not_run_into_the_first_sentence(selectors):
    markup = page(body=f"<article><div><b>{TITLE}</b>{BODY.replace(chr(10), '<br>')}</div></article>")
    assert read(markup, source={"selectors": selectors}).text == BODY


def test_a_front_page_with_a_lead_story_is_no_article_but_a_dated_page_is():
    head = f"<title>{TITLE}</title>{meta('og:type', 'website')}"
    menu = "<nav>" + "<a href='/more'>더 보기</a>" * 30 + "</nav>"
    with pytest.raises(Failure, match="listing"):
        read(page(head, f"{menu}<div>{PARAGRAPHS}</div>"))
    assert read(page(head, f"{menu}<p>입력 2024.03.01 09:00</p><div>{PARAGRAPHS}</div>")).text == BODY


FERRY = "Eastmere opens a second ferry landing after six years"
ENGLISH = [
    "The town of Eastmere opened a second ferry landing on Tuesday, ending a wait of nearly six years.",
    "Officials said that the crossing now takes nine minutes, and that boats will leave every quarter hour.",
    "A shop owner near the landing said she had already hired two more people.",
]
WEBSITE = f"<title>{FERRY}</title>" + meta("og:type", "website")


def named(title, site):
    head = f'<title>{title}</title><meta name="application-name" content="{title}">'
    return head + meta("og:title", title) + meta("og:site_name", site)


@pytest.mark.parametrize(
    ("head", "top", "title", "date"),
    [
        (named(FERRY, "Example Daily"), f"<h1>{FERRY}</h1>", FERRY, None),
        (named(FERRY, FERRY), "", FERRY, None),
        (named("Pier news", "Example Daily"), "<h1>Pier news</h1>", "Pier news", None),
        (WEBSITE, f"<h1>{FERRY}</h1><div>March 4, 2031</div>", FERRY, "2031-03-04"),
        (WEBSITE, f"<h1>{FERRY}</h1>", FERRY, None),
        ("<title>Pier news – Eastmere Harbour Society</title>", "<h1>Pier news</h1>", "Pier news", None),
        ("<title>Eastmere Harbour Society | Pier news</title>", "<h1>Pier news</h1>", "Pier news", None),
    ],
)
def test_misleading_metadata_does_not_cost_the_article(head, top, title, date):
    home = "<a href='/'>Eastmere Harbour Society</a>" if "|" in head else ""
    menu = "".join(f"<a href='/s/{n}'>Section {n}</a>" for n in range(25))
    paragraphs = "".join(f"<p>{line}</p>" for line in ENGLISH)
    article = read(page(head, f"<nav>{home}{menu}</nav><article>{top}{paragraphs}</article>"))
    assert (article.title, article.text.splitlines(), article.date) == (title, ENGLISH, date)


def test_a_sentence_with_a_date_is_no_timestamp():
    lines = ["It opened on March 4, 2031.", *ENGLISH]
    article = read(page(body=f"<article><h1>{TITLE}</h1><p>{'</p><p>'.join(lines)}</p></article>"))
    assert (article.text.splitlines(), article.date) == (lines, None)


def test_unclosed_tags_do_not_cut_the_body_short():
    lines = [f"{number}번째 문장이 여기에 있다." for number in range(300)]
    assert read(page(body="<div><font>" + "<br><font size=2>".join(lines))).text.splitlines() == lines


def test_a_wrapper_with_an_unlucky_class_and_wrapped_source_lines_change_nothing():
    wrapped = PARAGRAPHS.replace(" ", "\n   ")
    assert read(page(body=f"<div class='has-caption author-7'>{wrapped}</div>")).text == BODY


@pytest.mark.parametrize(
    "body",
    [
        "",
        f"<h1>{TITLE}</h1><div id='app'></div><script>show('{BODY}')</script>",
        f"<nav>{BODY}</nav><article><h1>{TITLE}</h1></article><footer>{BODY}</footer>",
        "".join(f"<p><a href='/news/{n}'>{story(n).title}</a></p>" for n in range(20)),
        "".join(
            f"<a href='/news/{n}'><img></a><p>{story(n).body[:20]} {story(n).title}…</p>" for n in range(20)
        ),
    ],
    ids=["empty", "script", "frame", "links", "teasers"],
)
def test_a_title_without_a_body_is_a_failure(body):
    with pytest.raises(Failure, match="no body"):
        read(page(body=body))


@pytest.mark.parametrize(
    ("top", "body_id"),
    [
        (
            f"<h2 class='media_end_head_headline'>{TITLE}</h2><span class='_ARTICLE_DATE_TIME'>2024.03.01."
            " 오후</span><em class='media_end_categorize_item'>생활</em>",
            "dic_area",
        ),
        (
            f"<div class='article_info'><h3 id='articleTitle'>{TITLE}</h3>"
            "<span class='t11'>2024.03.01.</span></div><em class='guide_categorization_item'>생활</em>",
            "articleBodyContents",
        ),
    ],
)
def test_naver_is_built_in(top, body_id):
    first, *rest = BODY.splitlines()
    photo = "<span class='end_photo_org'><img src='a.jpg'></span>"
    body = (
        f"{top}<div id='{body_id}'><strong class='media_end_summary'>요약<br>둘째 줄</strong>"
        f"[서울=한빛]가나다 기자 = {first}<table><tr><td>{photo}</td></tr>"
        f"<tr><td>사진 설명이다.</td></tr></table>{'<br><br>'.join(rest)}</div>"
    )
    article = read(page("<title>네이버 뉴스</title>", body))
    assert (article.title, article.text, article.date, article.section) == (TITLE, BODY, "2024-03-01", "생활")


def test_selectors_of_the_source_come_before_those_of_the_site():
    markup = page(
        body=f"<p id='t'>다른 제목</p><i>2023년 7월 4일</i><u>사회</u><s>정치</s>"
        f"<main>{PARAGRAPHS}<p class='ad'>광고입니다.</p></main><article>{story(2).body}</article>"
    )
    site = {"title": "#t", "body": "main", "date": "i", "section": "u", "remove": ".ad"}
    article = read(markup, source={"selectors": {"section": "s"}}, sites={"*.example": site})
    assert (article.title, article.text, article.date, article.section) == (
        "다른 제목",
        BODY,
        "2023-07-04",
        "정치",
    )
    with pytest.raises(Failure, match="nothing matches #gone"):
        read(markup, source={"selectors": {"body": "#gone"}})


@given(st.dates().filter(lambda day: day.day <= 28), st.integers(1990, 2040))
def test_dates_keep_the_day_that_the_publisher_wrote(day, year):
    day = day.replace(year=year)
    forms = [
        f"{day}T01:00:00+09:00",
        f"{day:%Y%m%d}0100",
        f"입력 {day.year}. {day.month}. {day.day}. 오후 4:26",
    ]
    forms += [f"{day:%a, %d %b %Y} 01:00:00 +0900", f"{day:%B} {day.day}, {day.year}", f"{day:%d %b. %Y}"]
    forms += [
        f"{day.year}년 {day.month}월 {day.day}일 목요일 오후 4:26",
        f"목, {day:%d} {day.month}월 {day.year} 01:00:00 +0900",
        f"목, {day:%d} {day.month} {day.year} 01:00:00 +0900",
        f"목 {day.month}월 {day:%d} 01:00:00 KST {day.year}",
        f"{day.month}월 {day.day}일, {day.year}",
    ]
    assert {iso_date(form) for form in forms} == {day.isoformat()}


SCRAPS = [
    "<p>",
    "</p>",
    "<h1>",
    "<title>",
    "</title>",
    "<table>",
    "<img>",
    "&#0;",
    "&#x1;",
    "&#xFFFE;",
    "|",
    " - ",
]
SCRAPS += ["<b class='caption'>", "</b>", "<nav>", "<div id='dic_area'>", "<!--", "<script>", TITLE, BODY]


@given(st.lists(st.sampled_from(SCRAPS).map(str.encode) | st.binary(max_size=8), max_size=25))
def test_any_bytes_give_an_article_or_a_named_failure(scraps):
    try:
        article = read(f"<title>{TITLE}</title>".encode() + b"".join(scraps))
    except Failure as failure:
        assert failure.reason in ("no title", "no body", "empty page")
    else:
        assert article.title and article.title not in article.text.splitlines()
