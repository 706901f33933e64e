"""The SQLite file of a crawl store: its tables, its format versions, and opening it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from pipeline.base.errors import MunseoError, TransientError
from pipeline.base.files import check_format

FILE_NAME = "crawl.sqlite"

_FORMAT_1 = """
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
"""

# An imported article came from a snapshot, so it has no link and no page. Its key in `articles` is its id.
_FORMAT_2 = """
CREATE TABLE imported (id TEXT PRIMARY KEY, label TEXT);
ALTER TABLE links ADD COLUMN feed_text TEXT;
ALTER TABLE state ADD COLUMN snapshot_sha256 TEXT;
"""
_MIGRATIONS = (_FORMAT_1, _FORMAT_2)
FORMAT = len(_MIGRATIONS)


@contextmanager
def open_database(folder: Path) -> Iterator[sqlite3.Connection]:
    """The database in `folder`, made or migrated if need be, for this process alone."""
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
            if version < FORMAT:
                changes = "".join(_MIGRATIONS[version:])
                database.executescript(f"BEGIN; {changes} PRAGMA user_version = {FORMAT}; COMMIT;")
            yield database
    except sqlite3.DatabaseError as error:
        raise _explain(error, path) from None


def _explain(error: sqlite3.DatabaseError, path: Path) -> MunseoError:
    name = getattr(error, "sqlite_errorname", "")
    cause = f"The crawl store {path} cannot be used ({error})."
    if name in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE"):
        return TransientError(
            "The disk is full.", "Free some space and run again; the pages so far are kept."
        )
    if name.startswith("SQLITE_IOERR"):  # which is how SQLite reports a spent quota
        return TransientError(cause, "Check that the disk is not full, and run again.")
    if name.startswith("SQLITE_BUSY"):
        return TransientError(cause, "Close the other program that has it open.")
    return MunseoError(
        cause,
        "Check the disk. If it is damaged, restore a backup, or move it away to go on from the snapshot.",
    )
