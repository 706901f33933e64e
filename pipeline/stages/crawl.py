"""Add new articles to a crawl's store, and export all of them."""

from pipeline.base.console import log
from pipeline.crawl.run import crawl
from pipeline.crawl.settings import CrawlSettings
from pipeline.workspace.layout import Workspace


def run(workspace: Workspace, name: str) -> None:
    """Run the crawl `name` of params.yaml."""
    settings = CrawlSettings.parse(workspace.entry("crawls", name), f"crawls.{name}")
    store = workspace.state / "crawls" / name
    snapshot = workspace.snapshot(name)
    if not store.exists() and not snapshot.exists() and _has_run_before(workspace, name):
        log.warning(
            "The crawl '%s' has run elsewhere, but its articles are not here, so it starts from nothing. "
            "To go on from them, run `git checkout dvc.lock` and `dvc pull --force`, then crawl again.",
            name,
        )
    crawl(settings, workspace.locate, store, snapshot)


def _has_run_before(workspace: Workspace, name: str) -> bool:
    lock = workspace.root / "dvc.lock"
    return lock.exists() and f" crawl@{name}:" in lock.read_text(encoding="utf-8")
