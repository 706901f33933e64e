"""Articles whose text is in a script or in the feed, and not in the page's markup."""

import json
from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.crawl.records import Failure
from pipeline.crawl.scripts import json_objects, string_literals
from tests.crawl.site import content, story
from tests.crawl.test_extract import BODY, PARAGRAPHS, TITLE, page, read

OTHER = {"title": story(2).title, "content": story(2).body * 3}
ARTICLE = {"title": TITLE, "contentHtml": PARAGRAPHS, "comments": [{"text": story(3).body * 3}]}
STATE = {
    "article": {**ARTICLE, "contents": [OTHER]},
    "popular": [OTHER],
    "terms": {"text": story(4).body * 3},
}


def js(value, ascii=False):
    return json.dumps(value, ensure_ascii=ascii).replace("<", r"\u003c")


def script(code, kind="text/javascript"):
    return f'<script type="{kind}">{code}</script>'


def react_stream(text, error=0):
    rows = f'1:I[7,[],""]\n2a:T{len(text.encode()) + error:x},{text}5:["$",{js({"title": TITLE, "body": "$2a"})}]\n'
    chunks = (rows[start : start + 100] for start in range(0, len(rows), 100))
    return "".join(script(f"self.__next_f.push([1,{js(chunk)}])") for chunk in chunks)


BLOCKS = [{"type": "image", "content": "배우들이 인사하고 있다."}]
BLOCKS += [{"type": "text", "content": line} for line in BODY.splitlines()]
SCRIPTS = {
    "JSON-LD": script(js({"@type": "NewsArticle", "articleBody": BODY}), "application/ld+json"),
    "JSON-LD graph": script(js({"@graph": [{"articleBody": escape(PARAGRAPHS)}]}), "application/ld+json"),
    "JSON": script(js({"props": STATE}, ascii=True), "application/json"),
    "assignment": script(f'var a = {{b: 1}}; window.STATE = {{"user":undefined,"page":{js(STATE)}}};'),
    "JSON.parse": script(f"window.STATE = JSON.parse({js(js(STATE))})"),
    "blocks": script(f"page={js({'headlines': {'basic': TITLE}, 'content_elements': BLOCKS})};"),
    "flat table": script(js([{"title": 1, "body": 2}, TITLE, PARAGRAPHS]), "application/json"),
    "code": script(f"window.STATE=(function(a){{return {{title:'{TITLE}',id:a,body:{js(PARAGRAPHS)}}}}}(1))"),
    "stream": react_stream(f"<div class='caption'>사진 설명이다.</div>$$AD$${PARAGRAPHS}<p>가나다 기자</p>"),
    "stream, too short a length": react_stream(PARAGRAPHS, error=-9),
    "stream, too long a length": react_stream(PARAGRAPHS, error=9),
}


@pytest.mark.parametrize(
    "shown", ["", f"<article><p>{BODY.splitlines()[0]}</p></article>"], ids=["", "teaser"]
)
@pytest.mark.parametrize("kind", SCRIPTS)
def test_the_article_is_read_from_a_script(kind, shown):
    article = read(page(body=f"<div id='app'>{shown}</div>{SCRIPTS[kind]}"))
    assert (article.title, article.text) == (TITLE, BODY)


def test_the_text_that_a_page_shows_comes_first():
    data = script(js({"title": TITLE, "body": BODY.replace("\n", " ") + " 덧붙인 문장이다."}))
    assert read(page(body=f"<article>{PARAGRAPHS}</article>{data}")).text == BODY


@pytest.mark.parametrize(
    "state",
    [
        {"popular": [OTHER], "terms": {"html": PARAGRAPHS}},
        {"title": TITLE, "contents": [OTHER], "summary": BODY},
        {"title": TITLE, "content": [story(number).title for number in range(20)]},
    ],
    ids=["no headline", "other articles", "no prose"],
)
def test_other_texts_in_a_script_are_not_the_article(state):
    with pytest.raises(Failure, match="no body"):
        read(page(body=script(js(state))))


@given(st.text(), st.booleans())
def test_a_string_literal_gives_the_string_back(text, ascii):
    assert string_literals(f"f({js(text, ascii)}, 'it\\'s \"\\x41\"')") == [text, 'it\'s "A"']


@given(st.lists(st.sampled_from(['{"a":', "}", "[", "1:T9,", "2:Tffffff,", '"$1"', "\\", "가", "\ud800"])))
def test_broken_data_gives_objects_or_nothing(scraps):
    text = "".join(scraps)
    found = json_objects([text, f"x.push([1,{js(text, ascii=True)}])", '{"whole": 1}'])
    assert {"whole": 1} in found


def feed(*items):
    return content(f'<rss xmlns:content="http://purl.org/rss/1.0/modules/content/">{"".join(items)}</rss>')


def item(number, tag, text):
    link = f"<link>/news/{number}</link><title>{story(number).title}</title>"
    return f"<item>{link}<{tag}>{escape(text)}</{tag}></item>"


def test_a_feed_gives_its_full_text_where_the_page_gives_none(crawler, site):
    stories = site.publish(6)
    site.routes = {
        s.path: content("<title>한빛 온라인 서비스</title><div id='app'></div>") for s in stories[1:]
    }
    site.routes["/news/3"] = content("")
    site.routes["/feed.xml"] = feed(
        item(1, "content:encoded", story(10).body),
        item(2, "content:encoded", f"<p>{story(2).body.replace(chr(10), '</p><p>')}</p><p>가나다 기자</p>"),
        item(3, "description", story(3).body),
        item(4, "description", story(4).body + " 그리고…"),
        item(5, "description", story(5).body.splitlines()[0]),
        item(6, "content:encoded", story(6).body + "<a href='/news/6'>더 보기</a>"),
    )
    assert crawler(site.url("/feed.xml"))["failures"] == {"no body": 3}
    assert [(row["title"], row["text"]) for row in crawler.rows()] == [(s.title, s.body) for s in stories[:3]]

    site.routes["/feed.xml"] = feed(item(4, "description", story(4).body))
    assert crawler(site.url("/feed.xml"), min_letters=40)["total"] == 4
    site.routes["/feed.xml"] = feed(item(5, "description", story(5).body))
    assert crawler(site.url("/feed.xml"), min_letters=40)["total"] == 5
    assert site.article_hits().total() == 6
