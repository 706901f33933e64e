"""Which versions and artifacts `munseo gc` keeps, and deleting the rest from MLflow."""

import shutil
from collections import Counter
from dataclasses import dataclass
from typing import Any

from pipeline.tracking.artifacts import files_in, local_path
from pipeline.tracking.champion_copy import Version
from pipeline.tracking.registry import CHAMPION, Registry
from pipeline.tracking.runs import runs_of
from pipeline.tracking.store import opened
from pipeline.workspace.layout import Workspace

_EMPTIED = "artifacts_deleted"


def versions_to_keep(versions: list[Version], aliases: dict[str, int], keep: int) -> set[int]:
    """Return the last `keep` versions, those with an alias, and the champions that `keep` rollbacks would reach."""
    kept = {each.version for each in versions[-keep:]} | set(aliases.values())
    replaced = {each.version: int(each.tags["replaced"]) for each in versions if "replaced" in each.tags}
    champion = aliases.get(CHAMPION)
    for _ in range(keep):
        if champion in replaced:
            champion = replaced[champion]
            kept.add(champion)
    return kept


@dataclass(frozen=True)
class Garbage:
    """What `munseo gc` deletes from MLflow."""

    workspace: Workspace
    versions: dict[str, list[int]]
    """The numbers of the versions that go, by entry."""
    runs: list[str]
    """The runs that lose their artifacts. Their settings, curves and scores stay."""
    addresses: set[str]
    """The addresses of the folders that go, here or on a server."""

    @classmethod
    def find(cls, workspace: Workspace, keep: int) -> "Garbage":
        """Find what can go. Only the entries in params.yaml are searched, since a server holds other people's."""
        trained = workspace.trained_entries()
        old = {name: _old_versions(Registry(workspace, name), keep) for name in trained}
        numbers = {name: [each.version for each in versions] for name, versions in old.items() if versions}
        needed = _runs_with_other_versions(workspace, numbers)
        runs = [
            run
            for name in [*trained, *workspace.params["embeddings"]]
            for run in _finished_runs(workspace, name)[keep:]
            if run.info.run_id not in needed and _EMPTIED not in run.data.tags
        ]
        addresses = {run.info.artifact_uri for run in runs}
        for name, versions in old.items():
            files = Registry(workspace, name).files
            for version in versions:
                downloads = files.downloads().glob(f"{version.version}-*")
                addresses.update(folder.as_uri() for folder in downloads)
                if version.run not in needed:
                    addresses.add(files.source(version.version))
        return cls(workspace, numbers, [run.info.run_id for run in runs], addresses)

    def size(self) -> int:
        """Count the bytes that deleting frees on this disk. A file that a kept version shares frees none."""
        folders = filter(None, map(local_path, self.addresses))
        stats = [path.stat() for path in {path for folder in folders for path in files_in(folder)}]
        links = Counter((stat.st_dev, stat.st_ino) for stat in stats)
        freed = {(s.st_dev, s.st_ino): s.st_size for s in stats if links[s.st_dev, s.st_ino] == s.st_nlink}
        return sum(freed.values())

    def delete(self) -> None:
        """Delete it all. Versions go before their files, so that none is ever listed without them."""
        with opened(self.workspace) as client:
            from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

            for name, numbers in self.versions.items():
                for number in numbers:
                    client.delete_model_version(name, str(number))
            for address in sorted(self.addresses, reverse=True):  # a model before the run that holds it
                if (folder := local_path(address)) is None:
                    get_artifact_repository(address).delete_artifacts()
                elif folder.exists():
                    shutil.rmtree(folder)
            for run in self.runs:
                client.set_tag(run, _EMPTIED, "true")


def _old_versions(registry: Registry, keep: int) -> list[Version]:
    """List the versions that can go. One without a hash was registered by somebody else, and stays."""
    aliases = registry.aliases()
    versions = registry.versions()
    kept = versions_to_keep(versions, aliases, keep)
    return [each for each in versions if each.version not in kept and each.model_hash]


def _runs_with_other_versions(workspace: Workspace, going: dict[str, list[int]]) -> set[str]:
    """Find the runs that a version still needs, also one that was registered by hand under another name."""
    with opened(workspace) as client:
        pages = [client.search_model_versions()]
        while pages[-1].token:
            pages.append(client.search_model_versions(page_token=pages[-1].token))
    versions = [version for page in pages for version in page]
    return {each.run_id for each in versions if int(each.version) not in going.get(each.name, [])}


def _finished_runs(workspace: Workspace, entry: str) -> list[Any]:
    """List an entry's finished trainings, newest first."""
    with opened(workspace) as client:
        runs = runs_of(client, entry, "attributes.status = 'FINISHED'")
    return [run for run in runs if run.data.tags.get("kind") in ("model", "embedding")]
