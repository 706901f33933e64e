"""Crawl a loopback site with the rate limit off, kill the crawler halfway, resume, and check every article.

python -m benchmarks.crawl [--pages 10000]
"""

import argparse
import multiprocessing
import tempfile
import time
from collections import Counter
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.measure import print_table
from pipeline.base.locate import Locator
from pipeline.crawl.run import crawl
from pipeline.crawl.settings import CrawlSettings
from tests.crawl.site import NewsSite


def crawl_site(url: str, pages: int, folder: Path) -> None:
    given = {"source": url, "delay": 0, "max_pages": pages, "max_sitemaps": pages}
    settings = CrawlSettings.parse(given, "benchmark")
    crawl(settings, Locator(folder, folder), folder / "store", folder / "articles.parquet")


def run(site: NewsSite, folder: Path, kill_after: int | None = None) -> float:
    """Crawl in a process of its own, and return the seconds that it took."""
    arguments = (site.url("/sitemap.xml"), len(site.stories), folder)
    process = multiprocessing.get_context("spawn").Process(target=crawl_site, args=arguments)
    began = time.perf_counter()
    process.start()
    if kill_after is not None:
        while process.is_alive() and len(site.hits) < kill_after:
            time.sleep(0.005)
        process.kill()
    process.join()
    if (process.exitcode == 0) != (kill_after is None):
        raise SystemExit(f"The crawler ended with code {process.exitcode}, which was not planned.")
    return time.perf_counter() - began


def measure(pages: int, folder: Path) -> dict[str, float]:
    snapshot = folder / "articles.parquet"
    with NewsSite() as site:
        expected = {site.url(story.path): story for story in site.publish(pages)}
        first = run(site, folder, kill_after=pages // 2)
        before_kill = len(site.article_hits())
        second = run(site, folder)
        written, requests = snapshot.read_bytes(), site.article_hits()
        third = run(site, folder)
        needless = (site.article_hits() - requests).total()
    rows = pq.read_table(snapshot).to_pylist()
    copies = Counter(row["url"] for row in rows)
    exact = sum(
        (row["title"], row["text"], row["label"]) == (story.title, story.body, story.section)
        for row in rows
        if (story := expected.get(row["url"]))
    )
    return {
        "Pages": pages,
        "Requested before the kill": before_kill,
        "Articles after resuming": len(rows),
        "With the exact title, body and label": exact,
        "Lost": len(expected.keys() - copies.keys()),
        "Doubled": copies.total() - len(copies),
        "Requested again (under way at the kill)": requests.total() - len(requests),
        "Seconds, both runs": round(first + second, 1),
        "Pages a second": round(pages / (first + second)),
        "Seconds for a run with nothing new": round(third, 1),
        "Articles requested in that run": needless,
        "Snapshots changed by that run": int(snapshot.read_bytes() != written),
        "Store, MB": round(sum(file.stat().st_size for file in (folder / "store").iterdir()) / 1e6, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=10_000)
    with tempfile.TemporaryDirectory() as folder:
        results = measure(parser.parse_args().pages, Path(folder))
    print_table(["Measure", "Result"], ([name, f"{value:,}"] for name, value in results.items()))
    if results["Lost"] or results["Doubled"]:
        raise SystemExit("Articles were lost or doubled.")


if __name__ == "__main__":
    main()
