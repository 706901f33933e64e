"""Which versions and artifacts `munseo gc` keeps, and deleting the rest from MLflow."""

import shutil
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline.tracking.artifacts import files_in, local_path
from pipeline.tracking.catalog import catalog_of
from pipeline.tracking.champion_copy import Version
from pipeline.tracking.registry import CHAMPION, Registry
from pipeline.tracking.store import opened
from pipeline.workspace.layout import Workspace

_EMPTIED = "artifacts_deleted"


def versions_to_keep(versions: list[Version], aliases: dict[str, int], keep: int) -> set[int]:
    """The last `keep`, those with an alias, and the champions that `keep` rollbacks would reach."""
    kept = {each.version for each in versions[-keep:]} | set(aliases.values())
    replaced = {each.version: int(each.tags["replaced"]) for each in versions if "replaced" in each.tags}
    champion = aliases.get(CHAMPION)
    for _ in range(keep):
        if champion in replaced:
            champion = replaced[champion]
            kept.add(champion)
    return kept


@dataclass
class Garbage:
    workspace: Workspace
    versions: dict[str, list[int]] = field(default_factory=dict)
    """By entry."""
    runs: list[Any] = field(default_factory=list)
    """Those that lose their artifacts. Their settings, curves and scores stay."""
    folders: set[Path] = field(default_factory=set)
    _models: dict[str, Path] = field(default_factory=dict)
    """The local folder of each version that goes, by its run."""

    @classmethod
    def find(cls, workspace: Workspace, keep: int) -> "Garbage":
        """Of the entries in params.yaml only, since a team's server holds other people's too."""
        garbage, params = cls(workspace), workspace.params
        trained = [*params["models"], *params["ensembles"]]
        for name in trained:
            garbage._add_versions(Registry(workspace, name), keep)
        needed = garbage._runs_with_versions()
        garbage.folders.update(folder for run, folder in garbage._models.items() if run not in needed)
        for name in {*trained, *params["embeddings"]}:
            for run in _finished_runs(workspace, name)[keep:]:
                if run.info.run_id not in needed and _EMPTIED not in run.data.tags:
                    garbage.runs.append(run)
                    garbage.folders.update(filter(None, [local_path(run.info.artifact_uri)]))
        return garbage

    def _add_versions(self, registry: Registry, keep: int) -> None:
        aliases = registry.aliases()
        versions = registry.versions()
        # A version that somebody else registered is not ours to delete.
        kept = versions_to_keep(versions, aliases, keep) | {v.version for v in versions if not v.model_hash}
        for version in (each for each in versions if each.version not in kept):
            number = version.version
            self.versions.setdefault(registry.name, []).append(number)
            self.folders.update(registry.downloads().glob(f"{number}-*"))
            if folder := local_path(catalog_of(self.workspace, registry.name).source(number)):
                self._models[version.run] = folder

    def _runs_with_versions(self) -> set[str]:
        """Those that a version still needs, also one that was registered by hand under another name."""
        with opened(self.workspace) as client:
            pages = [client.search_model_versions()]
            while pages[-1].token:
                pages.append(client.search_model_versions(page_token=pages[-1].token))
        versions = [version for page in pages for version in page]
        return {v.run_id for v in versions if int(v.version) not in self.versions.get(v.name, [])}

    def size(self) -> int:
        """The bytes that deleting frees on this disk. A file that a kept version shares frees none."""
        stats = [path.stat() for path in {path for folder in self.folders for path in files_in(folder)}]
        links = Counter((stat.st_dev, stat.st_ino) for stat in stats)
        freed = {(s.st_dev, s.st_ino): s.st_size for s in stats if links[s.st_dev, s.st_ino] == s.st_nlink}
        return sum(freed.values())

    def delete(self) -> None:
        """Versions go before their files, so that none is ever listed without them."""
        with opened(self.workspace) as client:
            from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

            for name, numbers in self.versions.items():
                for number in numbers:
                    client.delete_model_version(name, str(number))
            for folder in self.folders:
                shutil.rmtree(folder, ignore_errors=True)  # one may lie within another
            for run in self.runs:
                if not local_path(run.info.artifact_uri):
                    get_artifact_repository(run.info.artifact_uri).delete_artifacts()
                client.set_tag(run.info.run_id, _EMPTIED, "true")


def _finished_runs(workspace: Workspace, entry: str) -> list[Any]:
    """The newest first."""
    with opened(workspace) as client:
        experiments = [experiment.experiment_id for experiment in client.search_experiments()]
        condition = f"tags.entry = '{entry}' and attributes.status = 'FINISHED'"
        runs = client.search_runs(experiments, condition, max_results=50_000)
    return [run for run in runs if run.data.tags.get("kind") in ("model", "embedding")]
