"""One run of a crawl: collect what is new, extract it, and export all the articles."""

from pathlib import Path
from typing import Any

from pipeline.base.console import log
from pipeline.base.errors import MunseoError, TransientError
from pipeline.base.locate import Locator, is_url
from pipeline.crawl.database import FILE_NAME
from pipeline.crawl.harvest import Harvester
from pipeline.crawl.local import is_saved_page, read_addresses, read_saved_pages
from pipeline.crawl.records import Link, Tally
from pipeline.crawl.settings import CrawlSettings
from pipeline.crawl.snapshot import export, import_snapshot
from pipeline.crawl.store import Store, open_store

_REMEDIES = {
    "other host": "Add the articles' host to allow_hosts.",
    "private address": "The site's robots.txt redirects there. If you trust it, add that host to allow_hosts.",
    "robots.txt": "The site does not allow crawling there; choose another source.",
    "no body": "Set selectors.body, unless the site fetches its text with JavaScript, which is not run.",
    "no title": "Set selectors.title.",
    "too large": "Raise max_megabytes.",
}


def crawl(settings: CrawlSettings, locate: Locator, store: Path, snapshot: Path) -> dict[str, Any]:
    """Add what is new to the folder `store`, and write all its articles to the Parquet file `snapshot`.

    The articles that `snapshot` already holds are kept, whether or not they were collected here.
    Returns the counts `new`, `total` and `waiting` (links left for a later run), this run's `failures` by
    reason, and its `warnings`.
    """
    if settings.frozen and not ((store / FILE_NAME).exists() or snapshot.exists()):
        raise MunseoError(
            f"The crawl is frozen, but there is no store in {store}.",
            "Run `dvc pull`, copy that folder from where the crawl ran, or set frozen: false.",
        )
    tally = Tally()
    with open_store(store) as opened:
        _warn_of_changed_options(settings, opened, tally)
        import_snapshot(opened, snapshot)
        before = opened.total()
        opened.remember_sources(settings.source)
        harvester = Harvester(opened, settings, tally)
        waiting = 0 if settings.frozen else _collect(settings, locate, opened, harvester, tally)
        harvester.catch_up()
        total = opened.total()
        if not total:
            raise _nothing_collected(settings, opened, tally)
        export(opened, store, snapshot)
    new = max(total - before, 0)
    name = "Crawl (frozen)" if settings.frozen else "Crawl"
    log.info("%s: %s new articles, %s in all.", name, f"{new:,}", f"{total:,}")
    for reason, count in tally.failures.most_common():
        log.info("  %s failed: %s, such as %s", f"{count:,}", reason, tally.examples[reason])
    failures = dict(tally.failures.most_common())
    return {"new": new, "total": total, "waiting": waiting, "failures": failures, "warnings": tally.warnings}


def _warn_of_changed_options(settings: CrawlSettings, store: Store, tally: Tally) -> None:
    """New labels and selectors reach every stored article, apart from those that came without a raw page."""
    earlier = store.sources()
    options = {"label", "label_pattern", "selectors"}
    has_changed = any(
        source.model_dump(include=options) != earlier.get(source.address, source).model_dump(include=options)
        for source in settings.source
    )
    if has_changed and (count := store.imported()):
        tally.warn(
            f"{count:,} articles came with `dvc pull`, and keep the label and text that they came with. "
            "To change them too, run the crawl where they were collected, push, and pull again."
        )


def _collect(
    settings: CrawlSettings, locate: Locator, store: Store, harvester: Harvester, tally: Tally
) -> int:
    """Bring new raw pages into the store, and return how many links still wait."""
    paths = {
        source.address: locate(source.address) for source in settings.source if not is_url(source.address)
    }
    listed: dict[str, list[Link]] = {}
    online = []
    for source in settings.source:
        path = paths.get(source.address)
        if path and (path.is_dir() or is_saved_page(path)):
            if not read_saved_pages(path, source, store, settings.max_bytes, tally):
                tally.warn(f"{source.address} holds no .html page.")
            continue
        online.append(source)
        if path:
            listed[source.address] = read_addresses(path)
    if not online:
        return 0
    from pipeline.crawl.web import crawl_web

    return crawl_web(online, listed, settings, store, harvester, tally)


def _nothing_collected(settings: CrawlSettings, store: Store, tally: Tally) -> MunseoError:
    failures = [(reason, count, tally.examples[reason]) for reason, count in tally.failures.most_common()]
    failures = failures or store.earlier_failures()
    told = "; ".join(f"{count:,} × {reason}, such as {url}" for reason, count, url in failures[:5])
    cause = f"The crawl found no article ({told})." if told else "The crawl found no article."
    if tally.is_transient:
        return TransientError(cause, "Check the addresses and the network, or try again later.")
    if settings.frozen:
        return MunseoError(cause, "Set frozen: false to collect some.")
    remedies = (
        fix for reason, *_ in failures for start, fix in _REMEDIES.items() if reason.startswith(start)
    )
    return MunseoError(cause, next(remedies, "Check the source. For a listing, set links to a pattern."))
