"""Add new articles to a crawl's store, and export all of them."""

from pipeline.crawl.run import crawl
from pipeline.crawl.settings import CrawlSettings
from pipeline.workspace.layout import Workspace


def run(workspace: Workspace, name: str) -> None:
    settings = CrawlSettings.parse(workspace.entry("crawls", name), f"crawls.{name}")
    crawl(settings, workspace.locate, workspace.state / "crawls" / name, workspace.snapshot(name))
