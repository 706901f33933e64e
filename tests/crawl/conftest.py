import pyarrow.parquet as pq
import pytest

from pipeline.base.locate import Locator
from pipeline.crawl.run import crawl
from pipeline.crawl.settings import CrawlSettings
from tests.crawl.site import NewsSite


class Crawler:
    """Crawls into one store, with no pauses unless a test asks for them."""

    def __init__(self, folder):
        self.folder, self.store, self.snapshot = folder, folder / "store", folder / "articles.parquet"

    def __call__(self, source, **settings):
        parsed = CrawlSettings.parse({"source": source, "delay": 0, "backoff": 0, **settings}, "crawls.news")
        return crawl(parsed, Locator(self.folder, self.folder / "downloads"), self.store, self.snapshot)

    def rows(self):
        return pq.read_table(self.snapshot).to_pylist()

    def column(self, name):
        return [row[name] for row in self.rows()]


@pytest.fixture
def crawler(tmp_path):
    return Crawler(tmp_path)


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def site():
    with NewsSite() as running:
        yield running


@pytest.fixture
def other_site():
    with NewsSite() as running:
        yield running
