"""The files of an entry's registered versions: storing, fetching and repairing them."""

from dataclasses import dataclass
from pathlib import Path

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.base.files import atomic_folder, digest
from pipeline.models import KINDS
from pipeline.runtime.folder import Manifest
from pipeline.tracking.address import team_store
from pipeline.tracking.artifacts import MODEL, MUNSEO_FOLDER, local_path, store_linked
from pipeline.tracking.catalog import registered_model
from pipeline.tracking.champion_copy import Version
from pipeline.tracking.database import Database
from pipeline.tracking.errors import Forbidden, InvalidRequest
from pipeline.tracking.store import opened
from pipeline.workspace.layout import Workspace

_TRANSFER_SECONDS = 300  # a server may be silent for long while it passes a large model on


@dataclass(frozen=True)
class VersionFiles:
    """The files of the entry `name`, in mlartifacts/ or on a team's server."""

    workspace: Workspace
    name: str

    def downloads(self) -> Path:
        """Return the folder that has a subfolder `<version>-<hash>` for each version fetched from a server."""
        return self.workspace.state / "versions" / self.name

    def source(self, number: int) -> str:
        """Return the address of a version's pyfunc model."""
        sources = registered_model(self.workspace, self.name).sources
        if number not in sources:
            raise MunseoError(f"{self.name} has no version {number}.", f"See `munseo versions {self.name}`.")
        return sources[number]

    def fetch(self, number: int) -> Path:
        """Return a version's Munseo folder. One on a server is downloaded the first time."""
        source = self.source(number)
        folder = self._place(number, source)
        if local_path(source) or folder.exists():
            return folder
        if self._is_lost(source):
            raise MunseoError(
                f"The MLflow server has lost the files of {self.name} version {number}.",
                f"In a workspace that has a copy, `munseo promote {self.name}@champion` restores the champion.",
            )
        with opened(self.workspace, _TRANSFER_SECONDS), atomic_folder(folder.parent) as draft:
            from mlflow.artifacts import download_artifacts

            download_artifacts(f"{source}/{MUNSEO_FOLDER}", dst_path=str(draft))
        return folder

    def fetch_intact(self, version: Version) -> Path | None:
        """Fetch a version, and check it against the hash that it was registered with.

        Lost or damaged files are replaced from the workspace's copies. Returns None if no whole copy is left.
        """
        source = self.source(version.version)
        if not self._is_lost(source):
            folder = self.fetch(version.version)
            if not version.model_hash or version.is_in(folder):
                return folder
        folder = self._place(version.version, source)
        copy = folder if version.is_in(folder) else self.local_copy(version)
        if copy is None:
            return None
        try:
            if not local_path(source):
                self.upload(copy, version.run)
        except (Forbidden, InvalidRequest) as error:
            log.warning("%s version %d stays damaged on the server. %s", self.name, version.version, error)
        else:
            log.warning(
                "%s version %d was damaged, and is restored from %s.", self.name, version.version, copy
            )
        if copy != folder:
            store_linked(copy, folder, [])
        return folder

    def local_copy(self, version: Version) -> Path | None:
        """Return a folder of this workspace that holds the version undamaged, if there is one."""
        stored = Database(self.workspace).artifacts.glob(f"*/{version.run or '-'}/artifacts/{MODEL}")
        folders = [path / MUNSEO_FOLDER for path in stored]
        folders += [self.workspace.champion(self.name), self.workspace.model(self.name)]
        return next(filter(version.is_in, folders), None)

    def upload(self, folder: Path, run_id: str) -> str:
        """Store a model's folder as a pyfunc model among a run's artifacts, and return its address."""
        from pipeline.tracking.packaging import save_pyfunc

        stored_models = self._stored_models()
        with opened(self.workspace, _TRANSFER_SECONDS) as client, self.workspace.scratch() as scratch:
            source = f"{client.get_run(run_id).info.artifact_uri}/{MODEL}"
            path = local_path(source)
            if path and path / MUNSEO_FOLDER == folder:
                return source  # it has outlived its database
            save_pyfunc(folder, KINDS[Manifest.read(folder).model].target, Path(scratch))
            if path:
                store_linked(Path(scratch, MODEL), path, stored_models)
            else:
                client.log_artifacts(run_id, str(Path(scratch, MODEL)), MODEL)
        return source

    def _stored_models(self) -> list[Path]:
        """List the local pyfunc models that a new one may share files with: each entry's newest and aliased."""
        sources = []
        for name in [self.name] if team_store() else self.workspace.trained_entries():
            model = registered_model(self.workspace, name)
            numbers = {*model.aliases.values(), *list(model.sources)[-1:]}
            sources += [model.sources[number] for number in numbers]
        return [path for source in sources if (path := local_path(source))]

    def _place(self, number: int, source: str) -> Path:
        """Return where a version's Munseo folder is on this disk, or will be once it is downloaded."""
        if path := local_path(source):
            return path / MUNSEO_FOLDER
        return self.downloads() / f"{number}-{digest(source)}" / "munseo"

    def _is_lost(self, source: str) -> bool:
        """Ask a server whether a version's files are gone. A download's 404 can't be told from an outage."""
        if local_path(source):
            return False
        with opened(self.workspace):
            from mlflow.artifacts import list_artifacts

            return not list_artifacts(f"{source}/{MUNSEO_FOLDER}")
