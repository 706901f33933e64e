"""The crawl's memory: a SQLite file that only grows. Every method that writes is one transaction."""

import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from pipeline.base.files import digest
from pipeline.crawl.addresses import canonical, resolve
from pipeline.crawl.database import open_database
from pipeline.crawl.records import Article, Failure, Link, Page, Retry
from pipeline.crawl.settings import CrawlSource

MAX_TRIES = 5  # runs in which an address may fail before it is given up

# Of the copies of an article, the first stands for all.
_FIRST_COPY = """
    NOT EXISTS (SELECT 1 FROM articles b WHERE b.same_text = a.same_text AND b.number < a.number)
    AND NOT EXISTS (SELECT 1 FROM articles b WHERE b.same_page = a.same_page AND b.number < a.number)
"""
_NEW_REVISION = "UPDATE state SET revision = hex(randomblob(8))"
_TRIES_SPENT = {Retry.SOON: 1, Retry.LATER: 1, Retry.UNTRIED: 0, Retry.NEVER: MAX_TRIES}


@dataclass(frozen=True)
class Entry:
    """A link in the store."""

    key: str
    source: str
    link: Link


class SnapshotRow(NamedTuple):
    """An article as later stages and colleagues get it."""

    id: str
    title: str
    text: str
    label: str | None
    date: str | None
    section: str | None
    url: str


@contextmanager
def open_store(folder: Path) -> Iterator["Store"]:
    """The store in `folder`, made if need be, for this process alone."""
    with open_database(folder) as database:
        yield Store(database)


class Store:
    """Sources, links, raw pages and articles. A link's key is its canonical address, and its hash is the id."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._db = database
        database.create_function("id_of", 1, digest, deterministic=True)

    def remember_sources(self, sources: Iterable[CrawlSource]) -> None:
        """Keep the options of the sources in params.yaml, and mark the others as gone."""
        with self._db:
            self._db.execute("UPDATE sources SET current = 0")
            self._db.executemany(
                "INSERT INTO sources (address, options, current) VALUES (?, ?, 1) "
                "ON CONFLICT (address) DO UPDATE SET options = excluded.options, current = 1",
                [(source.address, source.model_dump_json(exclude_defaults=True)) for source in sources],
            )

    def sources(self) -> dict[str, CrawlSource]:
        """Every source there has been. One that left params.yaml keeps the options that it last had."""
        rows = self._db.execute("SELECT address, options FROM sources")
        return {address: CrawlSource.model_validate_json(options) for address, options in rows}

    def last_yield(self, source: str) -> tuple[str | None, int]:
        """The source's kind and number of links, when it last gave any."""
        return self._db.execute("SELECT kind, links FROM sources WHERE address = ?", [source]).fetchone()

    def note_yield(self, source: str, kind: str, links: int) -> None:
        """Record the source's kind, and how many links it gave."""
        with self._db:
            self._db.execute(
                "UPDATE sources SET kind = ?, links = ? WHERE address = ?", [kind, links, source]
            )

    def add_links(self, entries: list[Entry], found: float) -> None:
        """Keep the links that are new. One with no article yet takes a text that its feed did not carry before."""
        with self._db:
            self._db.executemany(
                "INSERT OR IGNORE INTO links (key, source, url, title, date, section, found) "
                "VALUES (?, ?, ?, ?, ?, ?, ?)",
                (
                    (e.key, e.source, e.link.url, e.link.title, e.link.date, e.link.section, found)
                    for e in entries
                ),
            )
            for entry in entries:
                if entry.link.text and not self.has_article(entry.key):
                    query = "UPDATE links SET feed_text = ? WHERE key = ? AND feed_text IS NULL"
                    if self._db.execute(query, [entry.link.text, entry.key]).rowcount:
                        self._db.execute("DELETE FROM extractions WHERE key = ?", [entry.key])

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
            "AND id_of(key) NOT IN (SELECT id FROM imported) "
            "AND (tries < ? OR limits != ?) ORDER BY tries, found DESC, rowid",
            [MAX_TRIES, limits],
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
            f"SELECT key, source, l.url, title, date, section, feed_text FROM links l {where}", values
        )
        return [Entry(key, source, Link(*link)) for key, source, *link in rows]

    def has_article(self, key: str) -> bool:
        """Whether an article was found at this address, by a redirect, or naming it as its own."""
        query = "SELECT 1 FROM aliases WHERE key = ? UNION ALL SELECT 1 FROM imported WHERE id = id_of(?)"
        return self._db.execute(query, [key, key]).fetchone() is not None

    def add_alias(self, key: str) -> None:
        """Record that this address leads to an article that the store has."""
        with self._db:
            self._db.execute("INSERT OR IGNORE INTO aliases VALUES (?)", [key])

    def note_failure(self, key: str, failure: Failure, limits: str) -> None:
        """Record why a link was not fetched, and the hash of the `limits` under which it failed."""
        with self._db:
            self._db.execute(
                "UPDATE links SET tries = tries + ?, limits = ?, failure = ? WHERE key = ?",
                [_TRIES_SPENT[failure.retry], limits, str(failure), key],
            )

    def file_stamps(self, source: str) -> dict[str, str]:
        """The size and time of each of the source's saved pages when it was last read, by key."""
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
        """Whether the raw page under `key` has the same bytes as `page`."""
        row = self._db.execute("SELECT body FROM pages WHERE key = ?", [key]).fetchone()
        return row is not None and zlib.decompress(row[0]) == page.body

    def page(self, key: str) -> Page:
        """The raw page of a link."""
        query = "SELECT url, body, content_type FROM pages WHERE key = ?"
        url, body, content_type = self._db.execute(query, [key]).fetchone()
        return Page(url, zlib.decompress(body), content_type)

    def add_article(self, key: str, page: Page, article: Article, recipe: str) -> None:
        """Keep what was extracted from a page, in place of an earlier or an imported version."""
        fetched_from = resolve(page.url)
        own = article.declared_url or fetched_from
        names = {key} | {canonical(url) for url in (fetched_from, own) if url and fetched_from}
        url = fetched_from or own or page.url
        with self._db:
            self._note_extraction(key, recipe, None)
            self._db.executemany("INSERT OR IGNORE INTO aliases VALUES (?)", [[name] for name in names])
            if self._db.execute("DELETE FROM imported WHERE id = id_of(?)", [key]).rowcount:
                self._db.execute("UPDATE articles SET key = ? WHERE key = id_of(?)", [key, key])
            self._put_article(key, url, canonical(own) if own else key, article)
            self._db.execute(_NEW_REVISION)

    def _put_article(self, key: str, url: str, page_name: str, article: Article | SnapshotRow) -> None:
        # With the title, since some sites give their front page as every article's own address.
        same_page = digest([page_name, article.title, article.date])
        same_text = digest([article.title, article.text])
        values = [url, article.date, article.section, same_text, same_page, article.title, article.text]
        self._db.execute(
            "REPLACE INTO articles VALUES ((SELECT number FROM articles WHERE key = ?), ?, ?, ?, ?, ?, ?, ?, ?)",
            [key, key, *values],
        )

    def import_rows(self, rows: Iterable[SnapshotRow]) -> None:
        """Take in a snapshot's articles, apart from those that were extracted here from a raw page."""
        query = "SELECT id_of(key) FROM articles WHERE key NOT IN (SELECT id FROM imported)"
        extracted = {id_ for (id_,) in self._db.execute(query)}
        with self._db:
            for row in rows:
                if row.id in extracted:
                    continue
                address = resolve(row.url)
                name = canonical(address) if address else row.id
                self._db.execute("REPLACE INTO imported VALUES (?, ?)", [row.id, row.label])
                self._db.execute("INSERT OR IGNORE INTO aliases VALUES (?)", [name])
                self._put_article(row.id, row.url, name, row)
            self._db.execute(_NEW_REVISION)

    def imported(self) -> int:
        """How many articles came from a snapshot, and so have no raw page."""
        return self._db.execute("SELECT count(*) FROM imported").fetchone()[0]

    def snapshot_sha256(self) -> str | None:
        """The hash of the last snapshot that was exported or imported."""
        return self._db.execute("SELECT snapshot_sha256 FROM state").fetchone()[0]

    def note_snapshot(self, sha256: str) -> None:
        """Record that the store holds all of the snapshot with this hash."""
        with self._db:
            self._db.execute("UPDATE state SET snapshot_sha256 = ?", [sha256])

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
        """Keep the copy that `index` gives."""
        row = [address, page.url, page.content_type, page.etag, page.modified, lastmod, time.time()]
        with self._db:
            self._db.execute(
                "REPLACE INTO indexes VALUES (?, ?, ?, ?, ?, ?, ?, ?)", [*row, zlib.compress(page.body)]
            )

    def revision(self) -> str:
        """Changes whenever an article does."""
        return self._db.execute("SELECT revision FROM state").fetchone()[0]

    def total(self) -> int:
        """The number of articles, with copies counted once."""
        return self._db.execute(f"SELECT count(*) FROM articles a WHERE {_FIRST_COPY}").fetchone()[0]

    def articles(self) -> Iterator[tuple[SnapshotRow, str | None, str | None]]:
        """Each article, oldest first, with its source and the address that the source listed.

        An imported article has its label and no source. The others have a source, and no label yet.
        """
        rows = self._db.execute(
            "SELECT coalesce(i.id, id_of(a.key)), a.title, a.text, i.label, a.date, a.section, a.url, "
            "l.source, l.url FROM articles a LEFT JOIN links l USING (key) "
            f"LEFT JOIN imported i ON i.id = a.key WHERE {_FIRST_COPY} ORDER BY a.number"
        )
        return ((SnapshotRow(*columns), source, listed) for *columns, source, listed in rows)
