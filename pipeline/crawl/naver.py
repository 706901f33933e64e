"""What is built in about Naver News, in its layouts from before and after 2022."""

import re
from urllib.parse import parse_qs, urlsplit

# One site: the first lists the articles that the others serve.
NEWS_HOSTS = {"news.naver.com", "n.news.naver.com", "m.news.naver.com"}

SELECTORS = {
    "title": ".media_end_head_headline, #articleTitle",
    "body": "#dic_area, #articleBodyContents",
    "date": "._ARTICLE_DATE_TIME, .article_info .t11",
    "section": ".media_end_categorize_item, .guide_categorization_item",
    "remove": ".media_end_summary, .end_photo_org, .vod_player_wrap",
}


def is_naver(url: str) -> bool:
    """Whether the address is on any host of naver.com."""
    return f".{urlsplit(url).hostname}".endswith(".naver.com")


def article_key(url: str) -> str | None:
    """Publisher and article number, which stay the same in the many addresses of one article."""
    if not is_naver(url):
        return None
    parts = urlsplit(url)
    if found := re.search(r"/article/(?:newspaper/)?(\d{3})/(\d{10})/?$", parts.path):
        return f"naver:{found[1]}/{found[2]}"
    query = parse_qs(parts.query)
    if re.search(r"/read(\.naver|\.nhn)?$", parts.path) and "oid" in query and "aid" in query:
        return f"naver:{query['oid'][0]}/{query['aid'][0]}"
    return None
