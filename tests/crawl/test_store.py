import gzip
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from benchmarks.crawl import measure
from pipeline.base.errors import TRANSIENT_ERROR_EXIT, MunseoError, TransientError
from pipeline.crawl import harvest
from pipeline.crawl.database import FILE_NAME, FORMAT
from pipeline.crawl.store import open_store
from tests.crawl.site import content, redirect, rss, story
from tests.project import Project


@pytest.fixture
def saved(crawler):
    folder = crawler.folder / "saved"
    (folder / "경제").mkdir(parents=True)
    for number in (1, 2):
        (folder / "경제" / f"{number}.html").write_text(story(number).html(), encoding="utf-8")
    return folder


def test_the_second_night_fetches_only_the_new_and_keeps_the_old(crawler, site):
    site.publish(5)
    crawler(site.url("/feed.xml"))
    first_night = crawler.rows()
    site.publish(2)
    site.feed_length = 3
    site.hits.clear()
    summary = crawler(site.url("/feed.xml"))
    assert (summary["new"], summary["total"], site.article_hits()) == (2, 7, {"/news/6": 1, "/news/7": 1})
    assert crawler.rows()[:5] == first_night


def test_nothing_new_gives_the_same_bytes(crawler, site):
    site.publish(3)
    crawler(site.url("/feed.xml"))
    written = crawler.snapshot.read_bytes()
    for lost in ([], list(crawler.store.glob("*.parquet"))):
        for path in (crawler.snapshot, *lost):
            path.unlink()
        assert crawler(site.url("/feed.xml"))["new"] == 0
        assert crawler.snapshot.read_bytes() == written


def test_an_article_under_many_addresses_is_fetched_and_stored_once(crawler, site):
    first, second = site.publish(2)
    links = ["/news/1?utm_source=rss", "/news/1#top", "/news/1/", "/short", "/amp/2", "/news/2", "/copy"]
    site.routes = {
        "/feed.xml": content(rss(links)),
        "/short": redirect("/news/1"),
        "/amp/2": content(second.html('<link rel="canonical" href="/news/2">')),
        "/copy": content(first.html()),
    }
    for _ in range(2):
        assert crawler(site.url("/feed.xml"))["failures"] == {}
    assert crawler.column("url") == [site.url("/news/1"), site.url("/amp/2")]
    assert (site.article_hits(), site.hits["/short"], site.hits["/copy"]) == ({"/news/1": 1}, 1, 1)


def test_articles_that_all_call_the_front_page_their_own_stay_apart(crawler, site):
    site.routes = {s.path: content(s.html('<link rel="canonical" href="/">')) for s in site.publish(3)}
    assert crawler(site.url("/feed.xml"))["total"] == 3


def test_a_killed_crawl_resumes_with_none_lost_or_doubled(tmp_path):
    results = measure(60, tmp_path)
    assert 0 < results["Requested before the kill"] < 60
    assert results["Articles after resuming"] == results["With the exact title, body and label"] == 60
    assert results["Requested again (under way at the kill)"] <= 1


def test_new_selectors_apply_to_stored_pages_and_bad_ones_lose_nothing(crawler, site):
    (only,) = site.publish(1)
    crawler(site.url("/feed.xml"))
    crawler({"address": site.url("/feed.xml"), "selectors": {"remove": "p:last-child"}})
    shortened = only.body.rpartition("\n")[0]
    assert crawler.column("text") == [shortened]
    summary = crawler({"address": site.url("/feed.xml"), "selectors": {"body": "#gone"}})
    assert (crawler.column("text"), site.article_hits().total()) == ([shortened], 1)
    assert "keep their earlier text" in summary["warnings"][0]


def test_a_mended_extractor_gets_the_pages_that_the_old_one_failed_on(crawler, site, monkeypatch):
    site.publish(2)
    with monkeypatch.context() as old:
        old.setattr(harvest, "extractor_version", lambda: "old")
        old.setattr("pipeline.crawl.extract.find_body", lambda *_: 1 / 0)
        with pytest.raises(MunseoError, match="2 × extractor error"):
            crawler(site.url("/feed.xml"))
    assert (crawler(site.url("/feed.xml"))["total"], site.article_hits().total()) == (2, 2)


def test_frozen_makes_no_request_and_needs_a_store(crawler, site):
    site.publish(2)
    with pytest.raises(MunseoError, match="frozen: false"):
        crawler(site.url("/feed.xml"), frozen=True)
    crawler(site.url("/feed.xml"))
    written, requests = crawler.snapshot.read_bytes(), len(site.requests)
    site.publish(2)
    crawler(site.url("/feed.xml"), frozen=True)
    assert (crawler.snapshot.read_bytes(), len(site.requests)) == (written, requests)


def test_a_source_that_is_removed_leaves_its_articles_and_their_label(crawler, site, saved):
    site.publish(1, first=10)
    crawler({"address": site.url("/feed.xml"), "label": "웹"})
    crawler({"address": "saved", "label": "파일"})
    assert crawler.column("label") == ["웹", "파일", "파일"]


def test_saved_pages_may_be_added_edited_and_deleted(crawler, saved):
    crawler(str(saved))
    ids = crawler.column("id")
    (saved / "경제" / "1.html").unlink()
    (saved / "경제" / "2.html").write_text(story(20).html(), encoding="cp949")
    (saved / "3.HTM.gz").write_bytes(gzip.compress(story(3).html().encode()))
    (saved / "big.html").write_bytes(b" " * 20_000)
    (saved / "3_files").mkdir()
    (saved / "3_files" / "frame.html").write_text(story(4).html(), encoding="utf-8")
    assert crawler(str(saved), max_megabytes=0.01)["failures"] == {"too large": 1}
    assert crawler.column("title") == [story(number).title for number in (1, 20, 3)]
    assert crawler.column("url") == ["경제/1.html", "경제/2.html", "3.HTM.gz"]
    assert crawler.column("id")[:2] == ids


def test_a_renamed_folder_doubles_nothing_and_takes_its_new_options(crawler, saved):
    crawler("saved")
    ids = crawler.column("id")
    saved.rename(saved.with_name("moved"))
    crawler({"address": "moved", "label_pattern": r"^(\w+)/", "selectors": {"remove": "p:last-child"}})
    assert (crawler.column("id"), crawler.column("label")) == (ids, ["경제", "경제"])


def test_an_unchanged_folder_loads_no_heavy_library(crawler, saved):
    crawler("saved")
    script = (
        "import sys, pathlib, pipeline.crawl.run as run\n"
        "here = pathlib.Path(sys.argv[1])\n"
        "settings = run.CrawlSettings(source='saved')\n"
        "run.crawl(settings, run.Locator(here, here), here / 'store', here / 'again')\n"
        "print(sorted({'httpx', 'trafilatura', 'lxml', 'pyarrow'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, crawler.folder]).strip() == b"[]"


def test_a_folder_without_articles_says_why_every_time(crawler):
    (crawler.folder / "saved").mkdir()
    (crawler.folder / "saved" / "1.html").write_text("<title>본문이 없는 기사</title>", encoding="utf-8")
    for _ in range(2):
        with pytest.raises(MunseoError, match=r"1 × no body, such as 1\.html.*selectors\.body"):
            crawler("saved")


def test_a_workspace_inside_a_folder_of_saved_pages_is_not_crawled(crawler, saved):
    (saved / "work" / "reports").mkdir(parents=True)
    for name in ("params.yaml", "dvc.yaml", "reports/index.html"):
        (saved / "work" / name).write_text(story(3).html(), encoding="utf-8")
    assert crawler("saved")["total"] == 2


def test_a_full_database_is_a_transient_fault_and_the_next_run_goes_on(crawler, site, monkeypatch):
    site.publish(1)
    crawler(site.url("/feed.xml"))
    site.publish(30)
    connect = sqlite3.connect

    def without_room(path):
        database = connect(path)
        database.execute("PRAGMA max_page_count = 1")  # no more than it has
        return database

    with monkeypatch.context() as full, pytest.raises(TransientError, match="disk is full"):
        full.setattr(sqlite3, "connect", without_room)
        crawler(site.url("/feed.xml"))
    assert (len(crawler.rows()), crawler(site.url("/feed.xml"))["total"]) == (1, 31)


def test_a_full_disk_ends_the_command_with_the_code_for_a_retry(small_disk):
    project = Project(small_disk)
    project.run("munseo", "init", ".", "--name", "news", "--crawl", "sample:korean")
    filler = small_disk / "filler"
    for room in (0, 20_000, 300_000):
        filler.write_bytes(bytes(shutil.disk_usage(small_disk).free - room))
        done = project.run("munseo", "stage", "crawl", "news", ok=False)
        assert (done.returncode, "disk is" in done.stderr) == (TRANSIENT_ERROR_EXIT, True), done.stderr
        filler.unlink()
    project.run("munseo", "stage", "crawl", "news")


def test_a_busy_newer_or_damaged_store_is_refused_and_left_as_it_is(crawler, saved):
    crawler("saved")
    path = crawler.store / FILE_NAME
    with open_store(crawler.store), pytest.raises(TransientError, match="Another crawl"):
        crawler("saved")
    with closing(sqlite3.connect(path)) as database:
        database.execute(f"PRAGMA user_version = {FORMAT + 1}")
    with pytest.raises(MunseoError, match="Upgrade"):
        crawler("saved")
    path.write_bytes(b"damaged" * 100)
    with pytest.raises(MunseoError, match="restore a backup"):
        crawler("saved")
    assert (path.read_bytes(), len(crawler.rows())) == (b"damaged" * 100, 2)
