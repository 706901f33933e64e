"""Titles, bodies, feeds and listings on saved Korean news pages. Nothing is fetched.

python -m benchmarks.extraction [--data-dir ../shared/data] [--show]
"""

import argparse
import html
import json
import re
import tarfile
from collections import Counter
from pathlib import Path
from typing import Any

from benchmarks.measure import print_table
from pipeline.crawl.extract import extract
from pipeline.crawl.indexes import read_index
from pipeline.crawl.listing import presents_as_article
from pipeline.crawl.markup import letters, parse
from pipeline.crawl.naver import article_key
from pipeline.crawl.records import Failure, Link, Page
from pipeline.crawl.settings import CrawlSettings

SETTINGS = CrawlSettings.parse({"source": "saved"}, "benchmark")
SOURCE = SETTINGS.source[0]
MIN_F1 = 0.95
# Where the manifest has no address, relative links still need one to resolve against.
UNKNOWN_URL = "https://www.naver.com/"

_LEFTOVERS = re.compile(
    r"무단\s?전재|재배포|저작권자|Copyright|ⓒ|\(사진\s?=|\[사진\s?=|\w@\w+\.\w|기자\s?[\]=]"
)
_NAVER_ARTICLE = re.compile(r"/article/(\d{3})/(\d{10})|/read\.naver\?.*\boid=(\d{3})&aid=(\d{10})")


def word_f1(found: str, expected: str) -> float:
    ours, theirs = (Counter(re.findall(r"\w+", text)) for text in (found, expected))
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total())


def expected_title(entry: dict[str, Any], markup: str) -> str:
    """The manifest's title, or else the page's <title> up to its first ` : ` or ` - `."""
    tab = re.findall(r"<title>(.*?)</title>", markup, re.S)[0]
    return entry["expected_title"] or entry["og_title"] or re.split(" [:-] ", tab)[0]


def article_row(entry: dict[str, Any], page: Page, markup: str, show: bool) -> list[str]:
    try:
        article = extract(page, Link(page.url), SOURCE, SETTINGS)
    except Failure as failure:
        return ["–", "–", "–", "–", f"reported as a failure: {failure}"]
    if show:
        print(f"{article.title}\n{article.section}, {article.date}\n\n{article.text}\n\n")
    right_title = letters(article.title) == letters(expected_title(entry, markup))
    clean = letters(article.title) not in letters(article.text) and not _LEFTOVERS.search(article.text)
    f1 = word_f1(article.text, entry["expected_body"]) if entry["expected_body"] else None
    return [
        "right" if right_title else f"wrong: {article.title}",
        "yes" if clean else "no",
        "no reference" if f1 is None else f"{f1:.3f}",
        f"{article.date or '–'}, {article.section or '–'}",
        "passed" if right_title and clean and (f1 is None or f1 >= MIN_F1) else "missed",
    ]


def feed_row(entry: dict[str, Any], page: Page, markup: str, show: bool) -> list[str]:
    index = read_index(page, SOURCE)
    titled = [link for link in index.links if link.title and "\ufffd" not in link.title]
    dated = [link for link in index.links if link.date]
    return [index.kind, *map(str, (markup.count("<item>"), len(index.links), len(titled), len(dated)))]


def listing_row(entry: dict[str, Any], page: Page, markup: str, show: bool) -> list[str]:
    """Links found with no pattern given, against the Naver article numbers in the raw markup's links."""
    index = read_index(page, SOURCE)
    targets = re.findall(r"""<a\s[^>]*?href=["']([^"']+)""", markup)
    numbers = (_NAVER_ARTICLE.search(html.unescape(target)) for target in targets)
    expected = {"naver:" + "/".join(filter(None, found.groups())) for found in numbers if found}
    keys = [article_key(link.url) for link in index.links]
    if show:
        print(*(link.url for link in index.links), "\n", sep="\n")
    kind = "article" if presents_as_article(parse(page), page.url) else index.kind
    try:
        as_article = f"stored: {extract(page, Link(page.url), SOURCE, SETTINGS).title}"
    except Failure:
        as_article = "refused"
    return [
        kind,
        as_article,
        str(len(expected)),
        str(len(expected & set(keys))),
        str(sum(k not in expected for k in keys)),
    ]


TABLES = {
    "article": (article_row, ["Title", "Clean body", "Word F1", "Date, section", "Result"]),
    "feed": (feed_row, ["Read as", "Items", "Links found", "With a title", "With a date"]),
    "listing": (
        listing_row,
        ["Read as", "As an article", "Naver articles linked", "Found", "Other links taken"],
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, default=Path("../shared/data"))
    parser.add_argument("--show", action="store_true", help="print what was extracted")
    arguments = parser.parse_args()
    with tarfile.open(arguments.data_dir / "ko" / "web.tar.xz") as archive:
        files = {m.name.removeprefix("web/"): f.read() for m in archive if (f := archive.extractfile(m))}
    manifest = [json.loads(line) for line in files["manifest.jsonl"].splitlines()]
    for kind, (row, columns) in TABLES.items():
        rows = []
        for entry in (entry for entry in manifest if entry["kind"] == kind):
            page = Page(entry["url"] or UNKNOWN_URL, files[entry["file"]])
            markup = page.body.decode(entry["bytes_encoding"], "replace")
            rows.append([Path(entry["file"]).stem, *row(entry, page, markup, arguments.show)])
        print_table([kind.capitalize(), *columns], rows)


if __name__ == "__main__":
    main()
