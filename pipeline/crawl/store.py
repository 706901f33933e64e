"""The crawl's memory: a SQLite file that only grows. Every method that writes is one transaction."""

import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from pipeline.base.errors import MunseoError, TransientError
from pipeline.base.files import check_format, digest
from pipeline.crawl.addresses import canonical, resolve
from pipeline.crawl.records import Article, Failure, Link, Page, Retry
from pipeline.crawl.settings import Source

FORMAT = 1
FILE_NAME = "crawl.sqlite"
MOST_TRIES = 5  # runs in which an address may fail before it is given up

_SCHEMA = f"""
BEGIN;
CREATE TABLE sources (
    address TEXT PRIMARY KEY, options TEXT NOT NULL, current INTEGER NOT NULL, kind TEXT,
    links INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE links (
    key TEXT PRIMARY KEY, source TEXT NOT NULL, url TEXT NOT NULL, title TEXT, date TEXT, section TEXT,
    found REAL NOT NULL, tries INTEGER NOT NULL DEFAULT 0, limits TEXT, failure TEXT, file_stamp TEXT
);
CREATE TABLE pages (
    number INTEGER PRIMARY KEY, key TEXT UNIQUE NOT NULL, url TEXT NOT NULL, content_type TEXT NOT NULL,
    body BLOB NOT NULL
);
CREATE TABLE extractions (key TEXT PRIMARY KEY, recipe TEXT NOT NULL);
CREATE TABLE articles (
    number INTEGER PRIMARY KEY, key TEXT UNIQUE NOT NULL, url TEXT NOT NULL, date TEXT, section TEXT,
    same_text TEXT NOT NULL, same_page TEXT NOT NULL, title TEXT NOT NULL, text TEXT NOT NULL
);
CREATE INDEX by_text ON articles (same_text);
CREATE INDEX by_page ON articles (same_page);
CREATE TABLE aliases (key TEXT PRIMARY KEY);
CREATE TABLE indexes (
    address TEXT PRIMARY KEY, url TEXT NOT NULL, content_type TEXT NOT NULL, etag TEXT NOT NULL,
    modified TEXT NOT NULL, lastmod TEXT, read REAL NOT NULL, body BLOB NOT NULL
);
CREATE TABLE state (revision TEXT NOT NULL);
INSERT INTO state VALUES ('');
PRAGMA user_version = {FORMAT};
COMMIT;
"""

# Of the copies of an article, the first stands for all.
_FIRST_COPY = """
    NOT EXISTS (SELECT 1 FROM articles b WHERE b.same_text = a.same_text AND b.number < a.number)
    AND NOT EXISTS (SELECT 1 FROM articles b WHERE b.same_page = a.same_page AND b.number < a.number)
"""
_NEW_REVISION = "UPDATE state SET revision = hex(randomblob(8))"
_TRIES_SPENT = {Retry.SOON: 1, Retry.LATER: 1, Retry.UNTRIED: 0, Retry.NEVER: MOST_TRIES}


@dataclass(frozen=True)
class Entry:
    """A link in the store."""

    key: str
    source: str
    link: Link


@contextmanager
def open_store(folder: Path) -> Iterator["Store"]:
    """The store in `folder`, made if need be, for this process alone."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / FILE_NAME
    try:
        lock = FileLock(folder / "lock").acquire(timeout=1)
    except Timeout:
        raise TransientError(f"Another crawl is using {folder}.", "Wait for it to finish.") from None
    try:
        with lock, closing(sqlite3.connect(path)) as database:
            version = database.execute("PRAGMA user_version").fetchone()[0]
            check_format(version or FORMAT, FORMAT, str(path))
            database.execute("PRAGMA journal_mode = WAL")
            database.execute("PRAGMA synchronous = NORMAL")
            if not version:
                database.executescript(_SCHEMA)
            yield Store(database)
    except sqlite3.DatabaseError as error:
        raise MunseoError(
            f"The crawl store {path} cannot be used ({error}).",
            "Check the disk. If the file is damaged, restore a backup, or move it away to start afresh.",
        ) from None


class Store:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._db = database

    def remember_sources(self, sources: Iterable[Source]) -> None:
        with self._db:
            self._db.execute("UPDATE sources SET current = 0")
            self._db.executemany(
                "INSERT INTO sources (address, options, current) VALUES (?, ?, 1) "
                "ON CONFLICT (address) DO UPDATE SET options = excluded.options, current = 1",
                [(source.address, source.model_dump_json(exclude_defaults=True)) for source in sources],
            )

    def sources(self) -> dict[str, Source]:
        """Every source there has been. One that left params.yaml keeps the options that it last had."""
        rows = self._db.execute("SELECT address, options FROM sources")
        return {address: Source.model_validate_json(options) for address, options in rows}

    def last_yield(self, source: str) -> tuple[str | None, int]:
        """The source's kind and number of links, when it last gave any."""
        return self._db.execute("SELECT kind, links FROM sources WHERE address = ?", [source]).fetchone()

    def note_yield(self, source: str, kind: str, links: int) -> None:
        with self._db:
            self._db.execute(
                "UPDATE sources SET kind = ?, links = ? WHERE address = ?", [kind, links, source]
            )

    def add_links(self, entries: Iterable[Entry], found: float) -> None:
        with self._db:
            self._db.executemany(
                "INSERT OR IGNORE INTO links (key, source, url, title, date, section, found) "
                "VALUES (?, ?, ?, ?, ?, ?, ?)",
                (
                    (e.key, e.source, e.link.url, e.link.title, e.link.date, e.link.section, found)
                    for e in entries
                ),
            )

    def adopt(self, entries: Iterable[Entry]) -> None:
        """Hand links whose source is gone, as when its address changed, to the one that lists them now."""
        with self._db:
            changed = self._db.executemany(
                "UPDATE links SET source = ? "
                "WHERE key = ? AND source IN (SELECT address FROM sources WHERE NOT current)",
                ((entry.source, entry.key) for entry in entries),
            )
            if changed.rowcount > 0:
                self._db.execute(_NEW_REVISION)

    def waiting(self, limits: str) -> list[Entry]:
        """Links to fetch: untried before failed, and the latest run's before the backlog."""
        return self._entries(
            "WHERE key NOT IN (SELECT key FROM pages) AND key NOT IN (SELECT key FROM aliases) "
            "AND (tries < ? OR limits != ?) ORDER BY tries, found DESC, rowid",
            [MOST_TRIES, limits],
        )

    def stale(self, source: str, recipe: str) -> list[Entry]:
        """The source's raw pages that have not been through the extractor as `recipe` describes it."""
        return self._entries(
            "JOIN pages p USING (key) LEFT JOIN extractions USING (key) "
            "WHERE source = ? AND recipe IS NOT ? ORDER BY p.number",
            [source, recipe],
        )

    def _entries(self, where: str, values: list[object]) -> list[Entry]:
        rows = self._db.execute(
            f"SELECT key, source, l.url, title, date, section FROM links l {where}", values
        )
        return [Entry(key, source, Link(*link)) for key, source, *link in rows]

    def has_article(self, key: str) -> bool:
        """Whether an article was found at this address, by a redirect, or naming it as its own."""
        return self._db.execute("SELECT 1 FROM aliases WHERE key = ?", [key]).fetchone() is not None

    def add_alias(self, key: str) -> None:
        with self._db:
            self._db.execute("INSERT OR IGNORE INTO aliases VALUES (?)", [key])

    def note_failure(self, key: str, failure: Failure, limits: str) -> None:
        with self._db:
            self._db.execute(
                "UPDATE links SET tries = tries + ?, limits = ?, failure = ? WHERE key = ?",
                [_TRIES_SPENT[failure.retry], limits, str(failure), key],
            )

    def file_stamps(self, source: str) -> dict[str, str]:
        return dict(self._db.execute("SELECT key, file_stamp FROM links WHERE source = ?", [source]))

    def add_page(self, key: str, page: Page, file_stamp: str | None = None) -> None:
        """Keep a raw page. Only a saved page whose file has changed is ever replaced."""
        with self._db:
            self._db.execute("UPDATE links SET file_stamp = ? WHERE key = ?", [file_stamp, key])
            changed = self._db.execute(
                "INSERT INTO pages (key, url, content_type, body) VALUES (?, ?, ?, ?) "
                "ON CONFLICT (key) DO UPDATE SET body = excluded.body WHERE body != excluded.body",
                [key, page.url, page.content_type, zlib.compress(page.body)],
            )
            if changed.rowcount:
                self._db.execute("DELETE FROM extractions WHERE key = ?", [key])

    def holds(self, key: str, page: Page) -> bool:
        row = self._db.execute("SELECT body FROM pages WHERE key = ?", [key]).fetchone()
        return row is not None and zlib.decompress(row[0]) == page.body

    def page(self, key: str) -> Page:
        query = "SELECT url, body, content_type FROM pages WHERE key = ?"
        url, body, content_type = self._db.execute(query, [key]).fetchone()
        return Page(url, zlib.decompress(body), content_type)

    def add_article(self, key: str, page: Page, article: Article, recipe: str) -> None:
        fetched_from = resolve(page.url)
        own = article.declared_url or fetched_from
        names = {key} | {canonical(url) for url in (fetched_from, own) if url and fetched_from}
        # With the title, since some sites give their front page as every article's own address.
        same_page = digest([canonical(own) if own else key, article.title, article.date])
        same_text = digest([article.title, article.text])
        url = fetched_from or own or page.url
        with self._db:
            self._note_extraction(key, recipe, None)
            self._db.executemany("INSERT OR IGNORE INTO aliases VALUES (?)", [[name] for name in names])
            self._db.execute(
                "REPLACE INTO articles VALUES "
                "((SELECT number FROM articles WHERE key = ?), ?, ?, ?, ?, ?, ?, ?, ?)",
                [
                    key,
                    key,
                    url,
                    article.date,
                    article.section,
                    same_text,
                    same_page,
                    article.title,
                    article.text,
                ],
            )
            self._db.execute(_NEW_REVISION)

    def note_no_article(self, key: str, failure: Failure, recipe: str) -> bool:
        """Record a failed extraction. Says whether the page has an earlier one, which stays."""
        with self._db:
            self._note_extraction(key, recipe, str(failure))
        return self._db.execute("SELECT 1 FROM articles WHERE key = ?", [key]).fetchone() is not None

    def _note_extraction(self, key: str, recipe: str, failure: str | None) -> None:
        self._db.execute("REPLACE INTO extractions VALUES (?, ?)", [key, recipe])
        self._db.execute("UPDATE links SET failure = ? WHERE key = ?", [failure, key])

    def earlier_failures(self) -> list[tuple[str, int, str]]:
        """Each failure on record, with its count and one address."""
        return self._db.execute(
            "SELECT failure, count(*), min(url) FROM links WHERE failure IS NOT NULL "
            "GROUP BY failure ORDER BY 2 DESC"
        ).fetchall()

    def index(self, address: str) -> Page | None:
        """The last copy of a feed, sitemap or listing, for a conditional request."""
        query = "SELECT url, body, content_type, etag, modified FROM indexes WHERE address = ?"
        row = self._db.execute(query, [address]).fetchone()
        return replace(Page(*row), body=zlib.decompress(row[1])) if row else None

    def index_history(self, address: str) -> tuple[str | None, float]:
        """The `lastmod` that a sitemap had when it was last read, and when that was (0 for never)."""
        query = "SELECT lastmod, read FROM indexes WHERE address = ?"
        return self._db.execute(query, [address]).fetchone() or (None, 0)

    def keep_index(self, address: str, page: Page, lastmod: str | None) -> None:
        row = [address, page.url, page.content_type, page.etag, page.modified, lastmod, time.time()]
        with self._db:
            self._db.execute(
                "REPLACE INTO indexes VALUES (?, ?, ?, ?, ?, ?, ?, ?)", [*row, zlib.compress(page.body)]
            )

    def revision(self) -> str:
        """Changes whenever an article does."""
        return self._db.execute("SELECT revision FROM state").fetchone()[0]

    def total(self) -> int:
        return self._db.execute(f"SELECT count(*) FROM articles a WHERE {_FIRST_COPY}").fetchone()[0]

    def articles(self) -> sqlite3.Cursor:
        """Rows of key, source, listed address, address, title, text, date and section, oldest first."""
        return self._db.execute(
            "SELECT key, source, l.url, a.url, a.title, a.text, a.date, a.section "
            f"FROM articles a JOIN links l USING (key) WHERE {_FIRST_COPY} ORDER BY a.number"
        )
