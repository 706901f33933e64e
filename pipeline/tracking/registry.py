"""The model registry: versions of each entry, and which of them is the champion."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.base.errors import MunseoError, suggest
from pipeline.base.files import atomic_folder
from pipeline.runtime.prediction import Target
from pipeline.tracking.packaging import save_pyfunc
from pipeline.tracking.store import connect
from pipeline.workspace.layout import Workspace

CHAMPION = "champion"


@dataclass(frozen=True)
class Registry:
    workspace: Workspace
    name: str

    def versions(self) -> list[Any]:
        """Oldest first."""
        found = connect(self.workspace).search_model_versions(f"name = '{self.name}'")
        return sorted(found, key=lambda version: int(version.version))

    def aliases(self) -> dict[str, int]:
        found = connect(self.workspace).search_registered_models(f"name = '{self.name}'")
        return {alias: int(version) for model in found for alias, version in model.aliases.items()}

    def register(self, folder: Path, target: Target, run_id: str, model_hash: str) -> int:
        """Add the model as a pyfunc model, unless this very one is there already. Returns its version."""
        for version in self.versions():
            if version.tags.get("model_hash") == model_hash:
                return int(version.version)
        client = connect(self.workspace)
        with self.workspace.scratch() as scratch:
            save_pyfunc(folder, target, Path(scratch))
            client.log_artifacts(run_id, str(Path(scratch) / "model"), "model")
        if not client.search_registered_models(f"name = '{self.name}'"):
            client.create_registered_model(self.name, description="Takes raw text in a column `text`.")
        source = f"{client.get_run(run_id).info.artifact_uri}/model"
        return int(client.create_model_version(self.name, source, run_id, {"model_hash": model_hash}).version)

    def record(self, version: int, **tags: object) -> None:
        for key, value in tags.items():
            connect(self.workspace).set_model_version_tag(self.name, str(version), key, str(value))

    def set_champion(self, version: int) -> None:
        if (before := self.aliases().get(CHAMPION)) not in (None, version):
            self.record(version, replaced=before)
        connect(self.workspace).set_registered_model_alias(self.name, CHAMPION, str(version))

    def tags(self, version: int) -> dict[str, str]:
        return connect(self.workspace).get_model_version(self.name, str(version)).tags

    def roll_back(self) -> tuple[int, int]:
        """Give the alias back to the version that the champion replaced. Returns both versions."""
        champion = self.resolve(CHAMPION)
        if "replaced" not in self.tags(champion):
            raise MunseoError(
                f"Version {champion} is the first champion of {self.name}.", "There is none to go back to."
            )
        before = self.resolve(self.tags(champion)["replaced"])
        self.record(champion, rolled_back="true")
        connect(self.workspace).set_registered_model_alias(self.name, CHAMPION, str(before))
        return champion, before

    def resolve(self, alias: str) -> int:
        """The version that an alias, or a version's number, stands for."""
        known = {**self.aliases(), **{str(v.version): int(v.version) for v in self.versions()}}
        if not known:
            raise MunseoError(f"No version of '{self.name}' is registered.", "Run `dvc repro`.")
        if alias not in known:
            raise MunseoError(f"{self.name} has no alias or version '{alias}'.", suggest(alias, known))
        return known[alias]

    def fetch(self, version: int) -> Path:
        """The Munseo folder of a version: where it lies if that is local, else a copy kept in the workspace."""
        from mlflow.artifacts import download_artifacts
        from mlflow.utils.file_utils import local_file_uri_to_path

        found = connect(self.workspace).get_model_version(self.name, str(version))
        if found.source and found.source.startswith("file:"):
            return Path(local_file_uri_to_path(found.source)) / "data" / "munseo"
        copy = self.workspace.state / "versions" / self.name / f"{version}-{found.creation_timestamp}"
        if not copy.exists():
            with atomic_folder(copy) as draft:
                download_artifacts(f"{found.source}/data/munseo", dst_path=str(draft))
        return copy / "munseo"
