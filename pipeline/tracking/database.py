"""The workspace's own MLflow store, as the SQLite file that it is.

Importing MLflow takes seconds. What needs no MLflow is done here without it.
"""

import os
import re
import shutil
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.base.files import atomic_file, digest, write_text
from pipeline.workspace.layout import Workspace

_ADDRESSES = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "logged_models": ["artifact_location"],
    "model_versions": ["source", "storage_location"],
}
_ARTIFACT_ROOT = re.compile(r"(file:.*/mlartifacts)/")
_START_AGAIN = "Move mlflow.db away. The champions are then restored from models/NAME@champion."


@dataclass(frozen=True)
class Database:
    workspace: Workspace

    @property
    def path(self) -> Path:
        return self.workspace.home / "mlflow.db"

    @property
    def artifacts(self) -> Path:
        return self.workspace.home / "mlartifacts"

    @property
    def _opened(self) -> Path:
        """Holds the versions of MLflow and of the schema that last went together."""
        return self.workspace.state / "mlflow-opened"

    def identity(self) -> str:
        """Changes when the file is deleted."""
        path = self.workspace.state / "mlflow-id"
        if not path.exists() or (self._opened.exists() and not self.path.exists()):
            write_text(path, uuid.uuid4().hex)
            self._opened.unlink(missing_ok=True)
        return path.read_text(encoding="utf-8")

    def query(self, statement: str, *values: object) -> list[Any]:
        """No rows, if there is no file."""
        if not self.path.exists():
            return []
        with self._transaction() as db:
            return db.execute(statement, values).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(f"{self.path.as_uri()}?mode=rw", timeout=60, uri=True)) as db, db:
                yield db
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname in ("SQLITE_NOTADB", "SQLITE_CORRUPT") or "no such table" in str(error):
                raise MunseoError(f"{self.path} is damaged ({error}).", _START_AGAIN) from None
            raise

    def prepare(self) -> None:
        """Create the store, or bring it to the installed MLflow's schema. The caller holds a lock."""
        self.identity()
        if not self.path.exists():
            # Built aside: a store that is killed halfway through its migrations never opens again.
            with atomic_file(self.path) as draft:
                _write_empty_store(draft)
        elif not self._opened.exists() or self._opened.read_text(encoding="utf-8") != self._versions():
            self._upgrade()
        write_text(self._opened, self._versions())
        self.follow_move()

    def _revision(self) -> str:
        return self.query("SELECT version_num FROM alembic_version")[0][0]

    def _versions(self) -> str:
        return f"{metadata.version('mlflow')} {self._revision()}"

    def _upgrade(self) -> None:
        from alembic.script import ScriptDirectory
        from mlflow.store.db.utils import _get_alembic_config

        scripts, revision = ScriptDirectory.from_config(_get_alembic_config("")), self._revision()
        if revision == scripts.get_current_head():
            return
        if revision not in {script.revision for script in scripts.walk_revisions()}:
            raise MunseoError(
                f"{self.path} was written by a newer MLflow than the installed {metadata.version('mlflow')}.",
                "Upgrade MLflow: pip install --upgrade mlflow",
            )
        backup = self.workspace.state / f"mlflow.before-upgrade-{revision}.db"
        with atomic_file(backup) as draft:
            _copy(self.path, draft)
        with self.workspace.scratch() as scratch:
            draft = Path(scratch, "mlflow.db")
            _copy(backup, draft)
            _migrate(draft)
            _copy(draft, self.path)
        log.info("Migrated mlflow.db to the installed MLflow. The file from before is %s.", backup)

    def follow_move(self) -> None:
        """MLflow stores absolute addresses of artifacts. Rewrite them if the workspace was moved or copied."""
        here = self.artifacts.as_uri()
        locations = self.query("SELECT artifact_location FROM experiments")
        roots = {found[1] for (location,) in locations if (found := _ARTIFACT_ROOT.match(location or ""))}
        for old in roots - {here}:
            with self._transaction() as db:
                for table, columns in _ADDRESSES.items():
                    for column in columns:
                        statement = f"UPDATE {table} SET {column} = replace({column}, ?, ?)"
                        db.execute(statement, (old + "/", here + "/"))

    def experiment_id(self, name: str) -> str:
        """The id that an experiment has, or will have: links are written before MLflow is opened."""
        found = self.query("SELECT experiment_id FROM experiments WHERE name = ?", name)
        return str(found[0][0] if found else int(digest(name), 16) % 10**9)

    def change_id(self, table: str, column: str, given: str, wanted: str) -> str:
        """Give a new, empty run or experiment the id that links already name, if that is free.

        MLflow's client lets nobody choose one. Returns the id that it then has.
        """
        with self._transaction() as db:
            if db.execute(f"SELECT 1 FROM {table} WHERE {column} = ?", (wanted,)).fetchone():
                return given
            for each in (table, "tags" if table == "runs" else "experiment_tags"):
                db.execute(f"UPDATE {each} SET {column} = ? WHERE {column} = ?", (wanted, given))
            if table == "runs":
                statement = "UPDATE runs SET artifact_uri = replace(artifact_uri, ?, ?) WHERE run_uuid = ?"
                db.execute(statement, (given, wanted, wanted))
        return wanted


def _write_empty_store(path: Path) -> None:
    """Running all of MLflow's migrations takes seconds, so their result is kept in the user's cache."""
    kept = user_cache_path("munseo", appauthor=False) / f"empty-mlflow-{metadata.version('mlflow')}.db"
    if os.access(kept, os.R_OK):
        shutil.copyfile(kept, path)
        return
    _migrate(path)
    with suppress(OSError), atomic_file(kept) as draft:  # a service's account may have no home to write to
        shutil.copyfile(path, draft)


def _migrate(path: Path) -> None:
    """Run MLflow's migrations on a draft, which may be empty."""
    import sqlalchemy
    from mlflow.store.db.utils import _initialize_tables, _upgrade_db

    migrate = _upgrade_db if path.exists() else _initialize_tables
    engine = sqlalchemy.create_engine(sqlalchemy.URL.create("sqlite", database=str(path)))
    migrate(engine)
    engine.dispose()


def _copy(source: Path, target: Path) -> None:
    """In one transaction, so other processes may have either file open."""
    with closing(sqlite3.connect(source, timeout=60)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)
