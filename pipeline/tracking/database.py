"""Looks after mlflow.db, the workspace's own store, as a file: creating, migrating and moving it.

Its contents are read and written through MLflow's client. The one exception is `_follow_move`.
"""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from urllib.parse import quote

from platformdirs import user_cache_path

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.base.files import atomic_file, write_text
from pipeline.workspace.layout import Workspace

_ADDRESS_COLUMNS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "logged_models": ["artifact_location"],
    "model_versions": ["source", "storage_location"],
}
_ARTIFACT_ROOT = re.compile(r"file:.*/mlartifacts/")
_START_AGAIN = "Move mlflow.db away. The champions are then restored from models/NAME@champion."
_HEADER_BYTES = 100  # SQLite's file header, which counts the file's commits
_WRITE_AHEAD_LOG = b"\x02"  # at offset 18 of the header


def sqlite_uri(path: Path) -> str:
    """Return SQLAlchemy's URI of a file. It would read ? and % in a path as URL syntax."""
    escaped = "".join(quote(character) if character in "?%" else character for character in path.as_posix())
    return f"sqlite:///{escaped}"


@dataclass(frozen=True)
class Database:
    """A workspace's mlflow.db, and the folder of artifacts that goes with it."""

    workspace: Workspace

    @property
    def path(self) -> Path:
        return self.workspace.home / "mlflow.db"

    @property
    def artifacts(self) -> Path:
        return self.workspace.home / "mlartifacts"

    @property
    def _last_opened(self) -> Path:
        """Holds the versions of MLflow and of the schema that last went together."""
        return self.workspace.state / "mlflow-opened"

    def identity(self) -> str:
        """Return a random id, which changes when the file is deleted."""
        path = self.workspace.state / "mlflow-id"
        was_deleted = self._last_opened.exists() and not self.path.exists()
        if was_deleted or not path.exists():
            write_text(path, uuid.uuid4().hex)
            self._last_opened.unlink(missing_ok=True)
        return path.read_text(encoding="utf-8")

    def stamp(self) -> str | None:
        """Return a value that changes with every commit to the file, or None if the file can't tell."""
        with self.path.open("rb") as file:
            header = file.read(_HEADER_BYTES)
        if header[18:19] == _WRITE_AHEAD_LOG:  # commits then go to another file first
            return None
        return f"{self.path.stat().st_mtime_ns} {header.hex()}"

    def relocated(self, address: str) -> str:
        """Return an artifact's address in this workspace, which may have been moved since it was stored."""
        old_root = _ARTIFACT_ROOT.match(address)
        return f"{self.artifacts.as_uri()}/{address[old_root.end() :]}" if old_root else address

    def require_readable(self) -> None:
        """Raise MunseoError if the file is there, but is no MLflow store."""
        if self.path.exists():
            _schema_revision(self.path)

    def prepare(self) -> None:
        """Create the store, or bring it to the installed MLflow's schema. The caller holds a lock."""
        self.identity()
        if not self.path.exists():
            # Built aside: a store that is killed halfway through its migrations never opens again.
            with atomic_file(self.path) as draft:
                _write_empty_store(draft)
        elif not self._last_opened.exists() or self._last_opened.read_text("utf-8") != self._versions():
            self._upgrade()
        write_text(self._last_opened, self._versions())
        self._follow_move()

    def _versions(self) -> str:
        return f"{metadata.version('mlflow')} {_schema_revision(self.path)}"

    def _upgrade(self) -> None:
        """Migrate a copy. If that changes the schema, keep a backup and take the copy over."""
        revision = _schema_revision(self.path)
        backup = self.workspace.state / f"mlflow.before-upgrade-{revision}.db"
        with self.workspace.scratch() as scratch:
            migrated = Path(scratch, "mlflow.db")
            _copy(self.path, migrated)
            _migrate(migrated)
            if _schema_revision(migrated) == revision:
                return
            with atomic_file(backup) as draft:
                _copy(self.path, draft)
            _copy(migrated, self.path)
        log.info("Migrated mlflow.db to the installed MLflow. The file from before is %s.", backup)

    def _follow_move(self) -> None:
        """Rewrite the artifacts' addresses if the workspace was moved or copied.

        MLflow stores them as absolute paths, and has no call that changes them. So this is done in SQL.
        """
        new_root = f"{self.artifacts.as_uri()}/"
        with _transaction(self.path) as db:
            locations = db.execute("SELECT artifact_location FROM experiments").fetchall()
            roots = {found[0] for (location,) in locations if (found := _ARTIFACT_ROOT.match(location or ""))}
            for old_root in roots - {new_root}:
                for table, columns in _ADDRESS_COLUMNS.items():
                    for column in columns:
                        statement = f"UPDATE {table} SET {column} = replace({column}, ?, ?)"
                        db.execute(statement, (old_root, new_root))


@contextmanager
def _transaction(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=60)) as db, db:
            yield db
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname in ("SQLITE_NOTADB", "SQLITE_CORRUPT") or "no such table" in str(error):
            raise MunseoError(f"{path} is damaged ({error}).", _START_AGAIN) from None
        raise


def _schema_revision(path: Path) -> str:
    """Read the revision that Alembic, MLflow's migration tool, has recorded."""
    with _transaction(path) as db:
        return db.execute("SELECT version_num FROM alembic_version").fetchone()[0]


def _write_empty_store(path: Path) -> None:
    """Create an empty store. MLflow's migrations take seconds, so their result is kept in the user's cache."""
    cached = user_cache_path("munseo", appauthor=False) / f"empty-mlflow-{metadata.version('mlflow')}.db"
    if os.access(cached, os.R_OK):
        shutil.copyfile(cached, path)
        return
    _migrate(path)
    with suppress(OSError), atomic_file(cached) as draft:  # a service's account may have no home to write to
        shutil.copyfile(path, draft)


def _migrate(path: Path) -> None:
    """Run `mlflow db upgrade` on a store, which it creates if need be."""
    command = [sys.executable, "-m", "mlflow", "db", "upgrade", sqlite_uri(path)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if "Can't locate revision" in done.stderr:
        raise MunseoError(
            f"mlflow.db was written by a newer MLflow than the installed {metadata.version('mlflow')}.",
            "Upgrade MLflow: pip install --upgrade mlflow",
        )
    if done.returncode:
        raise RuntimeError(f"`mlflow db upgrade` failed, and mlflow.db is as it was.\n{done.stderr}")


def _copy(source: Path, target: Path) -> None:
    """Copy a database in one transaction, so other processes may have either file open."""
    with closing(sqlite3.connect(source, timeout=60)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)
