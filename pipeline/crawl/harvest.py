"""Keep the store's articles in step with its raw pages, the selectors and the extractor's code."""

from importlib.metadata import version
from pathlib import Path

from pipeline.base.console import progress
from pipeline.base.files import digest, file_sha256
from pipeline.crawl.records import Article, Failure, Page, Tally
from pipeline.crawl.settings import CrawlSettings
from pipeline.crawl.store import Entry, Store

# Named, not imported: a run with nothing to extract should not load the extractor.
EXTRACTOR_MODULES = (
    *(f"crawl/{name}" for name in ("extract", "body", "headline", "embedded", "scripts", "naver")),
    *(f"crawl/{name}" for name in ("markup", "dates", "charset", "addresses")),
    *("base/encoding", "text/boilerplate", "text/normalize"),
)


def extractor_version() -> str:
    """A hash of the code that turns a raw page into an article."""
    package = Path(__file__).parent.parent
    return digest([version("trafilatura"), *(file_sha256(package / f"{m}.py") for m in EXTRACTOR_MODULES)])


class Harvester:
    """Extracts raw pages. Each result is stored with its recipe: a hash of the code and settings that made it."""

    def __init__(self, store: Store, settings: CrawlSettings, tally: Tally) -> None:
        self._store = store
        self._settings = settings
        self._tally = tally
        self._sources = store.sources()
        shared = [extractor_version(), settings.model_dump(include={"sites", "min_letters"})]
        self._recipes = {
            address: digest([shared, source.selectors.model_dump()])
            for address, source in self._sources.items()
        }

    def extract(self, entry: Entry, page: Page) -> Article | Failure:
        """The article on `page`, or why there is none. Does not touch the store, so it may run on another thread."""
        from pipeline.crawl.extract import extract

        try:
            return extract(page, entry.link, self._sources[entry.source], self._settings)
        except Failure as failure:
            return failure
        except Exception as error:  # the page is kept, and would otherwise stop every later run too
            return Failure("extractor error", detail=repr(error))

    def record(self, entry: Entry, page: Page, result: Article | Failure) -> bool:
        """Store what `extract` gave. Says whether it failed on a page that has an article from before."""
        recipe = self._recipes[entry.source]
        if isinstance(result, Article):
            self._store.add_article(entry.key, page, result, recipe)
            return False
        self._tally.fail(entry.link.url, result)
        return self._store.note_no_article(entry.key, result, recipe)

    def catch_up(self) -> None:
        """Extract every raw page that is new, or was extracted in another way."""
        stale = [
            entry for source, recipe in self._recipes.items() for entry in self._store.stale(source, recipe)
        ]
        if not stale:
            return
        kept = 0
        with progress("Extracting", len(stale)) as advance:
            for entry in stale:
                page = self._store.page(entry.key)
                if self.record(entry, page, self.extract(entry, page)):
                    kept += 1
                advance(1)
        if kept:
            self._tally.warn(
                f"{kept:,} stored pages no longer give an article, and keep their earlier text. "
                "If you changed the selectors, check them."
            )
