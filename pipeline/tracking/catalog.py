"""Reads the model registry. The workspace's own is read without importing MLflow, so that it may be polled."""

from dataclasses import dataclass

from pipeline.tracking.champion_copy import Version
from pipeline.tracking.database import Database
from pipeline.tracking.store import opened, team_store
from pipeline.workspace.layout import Workspace

_VERSIONS = "FROM model_versions WHERE current_stage != 'Deleted_Internal'"


@dataclass(frozen=True)
class TeamCatalog:
    workspace: Workspace
    name: str

    def model(self) -> tuple[dict[str, int], dict[str, str]]:
        """The aliases and the tags of the registered model."""
        with opened(self.workspace) as client:
            found = client.search_registered_models(f"name = '{self.name}'")
        if not found:
            return {}, {}
        return {alias: int(version) for alias, version in found[0].aliases.items()}, found[0].tags

    def versions(self) -> list[Version]:
        """Oldest first."""
        with opened(self.workspace) as client:
            found = client.search_model_versions(f"name = '{self.name}'")
        versions = [Version(int(each.version), each.run_id or "", dict(each.tags)) for each in found]
        return sorted(versions, key=lambda each: each.version)

    def source(self, version: int) -> str:
        """The address of a version's pyfunc model."""
        with opened(self.workspace) as client:
            return client.get_model_version(self.name, str(version)).source

    def recent_sources(self) -> list[str]:
        """Of the versions that a new one may share files with."""
        return [self.source(each.version) for each in self.versions()[-1:]]


@dataclass(frozen=True)
class OwnCatalog:
    """As `TeamCatalog`."""

    database: Database
    name: str

    def model(self) -> tuple[dict[str, int], dict[str, str]]:
        self.database.follow_move()
        query = self.database.query
        aliases = query("SELECT alias, version FROM registered_model_aliases WHERE name = ?", self.name)
        tags = query("SELECT key, value FROM registered_model_tags WHERE name = ?", self.name)
        return dict(aliases), dict(tags)

    def versions(self) -> list[Version]:
        query = self.database.query
        rows = query(f"SELECT version, run_id {_VERSIONS} AND name = ? ORDER BY version", self.name)
        versions = {number: Version(number, run or "", {}) for number, run in rows}
        tags = query("SELECT version, key, value FROM model_version_tags WHERE name = ?", self.name)
        for number, key, value in tags:
            if number in versions:
                versions[number].tags[key] = value
        return list(versions.values())

    def source(self, version: int) -> str:
        self.database.follow_move()
        statement = f"SELECT source {_VERSIONS} AND name = ? AND version = ?"
        return self.database.query(statement, self.name, version)[0][0]

    def recent_sources(self) -> list[str]:
        rows = self.database.query(f"SELECT source, max(version) {_VERSIONS} GROUP BY name")
        aliased = "SELECT source FROM model_versions JOIN registered_model_aliases USING (name, version)"
        return [row[0] for row in rows + self.database.query(aliased)]


def catalog_of(workspace: Workspace, name: str) -> TeamCatalog | OwnCatalog:
    return TeamCatalog(workspace, name) if team_store() else OwnCatalog(Database(workspace), name)
