"""Reads an entry's registered model through MLflow's client.

Importing MLflow takes seconds, which `munseo predict NAME@champion` and a polling server should not pay.
So what was read from the workspace's own store is cached for as long as mlflow.db is unchanged.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.base.files import write_json
from pipeline.tracking.address import team_store
from pipeline.tracking.champion_copy import Version
from pipeline.tracking.database import Database
from pipeline.tracking.errors import InvalidRequest, translated_errors
from pipeline.tracking.store import opened
from pipeline.workspace.layout import Workspace

if TYPE_CHECKING:
    from mlflow import MlflowClient

_CACHE_FORMAT = 1


@dataclass(frozen=True)
class RegisteredModel:
    """What the registry holds under one name. It is empty if nothing is registered."""

    aliases: dict[str, int] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)
    versions: list[Version] = field(default_factory=list)
    """Oldest first."""
    sources: dict[int, str] = field(default_factory=dict)
    """The address of each version's pyfunc model."""


@contextmanager
def opened_registry(workspace: Workspace, name: str, seconds: int | None = None) -> Iterator["MlflowClient"]:
    """Open the store as `opened` does, to work on the registered model `name`."""
    remedy = "Ask its owner for the permission MANAGE, or give the entry another name in params.yaml."
    with opened(workspace, seconds) as client, translated_errors(f"the registered model '{name}'", remedy):
        yield client


def registered_model(workspace: Workspace, name: str) -> RegisteredModel:
    """Return the aliases, tags and versions that the workspace's store has for an entry."""
    if team_store():
        return _ask_mlflow(workspace, name)
    database = Database(workspace)
    if not database.path.exists():
        return RegisteredModel()
    cache = workspace.state / "registry" / f"{name}.json"
    stamp = database.stamp()  # taken first, so that a commit during the reading outdates the cache
    model = _read_cache(cache, stamp)
    if model is None:
        model = _ask_mlflow(workspace, name)
        write_json(cache, {"format": _CACHE_FORMAT, "stamp": stamp, **asdict(model)})
    sources = {version: database.relocated(source) for version, source in model.sources.items()}
    return replace(model, sources=sources)


def refresh_caches(workspace: Workspace) -> None:
    """Read every entry's model while MLflow is imported anyway, so that the next command need not import it."""
    if not team_store():
        for name in workspace.trained_entries():
            registered_model(workspace, name)


def _ask_mlflow(workspace: Workspace, name: str) -> RegisteredModel:
    with suppress(InvalidRequest), opened_registry(workspace, name) as client:
        model = client.get_registered_model(name)
        found = sorted(client.search_model_versions(f"name = '{name}'"), key=lambda each: int(each.version))
        return RegisteredModel(
            aliases={alias: int(version) for alias, version in model.aliases.items()},
            tags=dict(model.tags),
            versions=[Version(int(each.version), each.run_id or "", dict(each.tags)) for each in found],
            sources={int(each.version): each.source for each in found},
        )
    return RegisteredModel()  # there is none of this name


def _read_cache(path: Path, stamp: str | None) -> RegisteredModel | None:
    """Return None if the cache is missing, damaged or outdated."""
    try:
        stored = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    if stamp is None or (stored["format"], stored["stamp"]) != (_CACHE_FORMAT, stamp):
        return None
    return RegisteredModel(
        aliases=stored["aliases"],
        tags=stored["tags"],
        versions=[Version(**each) for each in stored["versions"]],
        sources={int(version): source for version, source in stored["sources"].items()},
    )
