"""A crawl that several people run: the snapshot travels with DVC, and the store does not."""

import shutil

import pyarrow.parquet as pq
import pytest

from pipeline.base.errors import MunseoError
from pipeline.crawl.database import FILE_NAME
from tests.crawl.conftest import Crawler
from tests.crawl.site import content, redirect, rss, story
from tests.project import Project


@pytest.fixture
def colleague(tmp_path):
    (tmp_path / "colleague").mkdir()
    return Crawler(tmp_path / "colleague")


def pull(into, pushed_by):
    shutil.copyfile(pushed_by.snapshot, into.snapshot)


def test_a_clone_goes_on_from_the_pulled_corpus(site, tmp_path):
    site.publish(6)
    origin, clone, snapshot = Project(tmp_path / "origin"), Project(tmp_path / "clone"), "data/crawled/news"
    Project(tmp_path).run("munseo", "init", "origin", "--name", "news", "--crawl", site.url("/feed.xml"))
    with origin.params() as params:
        params["crawls"]["news"]["delay"] = 0
    origin.run("dvc", "remote", "add", "--default", "team", tmp_path / "remote")
    origin.repro("crawl@news")
    origin.run("git", "add", "-A")
    origin.run("git", "commit", "-m", "First crawl")
    origin.run("dvc", "push", "crawl@news")
    origin.run("git", "clone", ".", clone.root)
    site.publish(1)
    site.feed_length = 2

    assert "dvc pull" in clone.copy(tmp_path / "unpulled").run("munseo", "stage", "crawl", "news").stderr
    site.hits.clear()
    clone.run("dvc", "pull", "crawl@news")
    clone.repro("crawl@news")
    pulled, grown = (pq.read_table(each.root / snapshot).to_pylist() for each in (origin, clone))
    assert (len(grown), grown[:6], site.article_hits()) == (7, pulled, {"/news/7": 1})


def test_with_nothing_new_the_pulled_bytes_stay_and_nothing_is_fetched_again(crawler, colleague, site):
    site.publish(3)
    site.routes = {"/feed.xml": content(rss(["/short", "/news/2", "/news/3"])), "/short": redirect("/news/1")}
    crawler(site.url("/feed.xml"))
    pq.write_table(pq.read_table(crawler.snapshot), colleague.snapshot)  # as another pyarrow would
    pulled = colleague.snapshot.read_bytes()
    site.hits.clear()
    for frozen in (True, False, False):
        summary = colleague(site.url("/feed.xml"), frozen=frozen)
        assert (summary["new"], summary["total"], summary["waiting"]) == (0, 3, 0)
        assert colleague.snapshot.read_bytes() == pulled
    assert set(site.hits) == {"/robots.txt", "/feed.xml"}


def test_two_stores_that_each_missed_a_day_end_up_with_everything(crawler, colleague, site):
    site.feed_length = 1
    for who in (crawler, colleague, crawler):
        site.publish(1)
        who(site.url("/feed.xml"))
    pull(crawler, colleague)
    assert crawler(site.url("/feed.xml"))["total"] == 3
    pull(colleague, crawler)
    assert colleague(site.url("/feed.xml"))["total"] == 3
    assert colleague.snapshot.read_bytes() == crawler.snapshot.read_bytes()
    assert sorted(crawler.column("title")) == sorted(s.title for s in site.stories.values())
    assert site.article_hits().total() == 3


def test_an_older_snapshot_or_a_lost_store_takes_nothing_away(crawler, site):
    site.feed_length = 2
    site.publish(2)
    crawler(site.url("/feed.xml"))
    older = crawler.snapshot.read_bytes()
    site.publish(2)
    crawler(site.url("/feed.xml"))
    rows = crawler.rows()
    crawler.snapshot.write_bytes(older)
    crawler(site.url("/feed.xml"))
    assert crawler.rows() == rows
    (crawler.store / FILE_NAME).unlink()
    crawler(site.url("/feed.xml"))
    assert crawler.rows() == rows


def test_pulled_articles_take_new_labels_from_whoever_has_their_pages(crawler, colleague, site):
    site.publish(2)
    old, new = ({"address": site.url("/feed.xml"), "label": label} for label in ("가", "나"))
    crawler(old)
    pull(colleague, crawler)
    assert colleague(old)["warnings"] == []
    assert "2 articles came with `dvc pull`" in colleague(new)["warnings"][0]
    assert colleague.column("label") == ["가", "가"]
    crawler(new)
    pull(colleague, crawler)
    colleague(new)
    assert colleague.column("label") == ["나", "나"]


def test_saved_pages_that_the_clone_has_too_replace_their_pulled_rows(crawler, colleague):
    for who, numbers in ((crawler, (1, 2)), (colleague, (10,))):
        (who.folder / "saved").mkdir()
        for name, number in enumerate(numbers):
            (who.folder / "saved" / f"{name}.html").write_text(story(number).html(), encoding="utf-8")
    crawler("saved")
    pull(colleague, crawler)
    colleague("saved")
    assert colleague.column("id") == crawler.column("id")
    assert colleague.column("title") == [story(10).title, story(2).title]


def test_a_damaged_snapshot_is_named_and_left_as_it_is(crawler, site):
    site.publish(1)
    crawler.snapshot.write_bytes(b"PAR1 cut off")
    with pytest.raises(MunseoError, match=r"damaged.*dvc checkout"):
        crawler(site.url("/feed.xml"))
    assert crawler.snapshot.read_bytes() == b"PAR1 cut off"
