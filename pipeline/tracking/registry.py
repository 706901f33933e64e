"""The model registry: versions of each entry, and which of them is the champion."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from filelock import BaseFileLock, FileLock

from pipeline.base.console import log
from pipeline.base.errors import MunseoError, suggest
from pipeline.base.messages import add_to_table, message
from pipeline.tracking.address import team_store
from pipeline.tracking.catalog import RegisteredModel, opened_registry, registered_model
from pipeline.tracking.champion_copy import RegistryRecord, Version
from pipeline.tracking.errors import InvalidRequest
from pipeline.tracking.runs import tracked
from pipeline.tracking.version_files import VersionFiles
from pipeline.tracking.version_runs import tag_champion, tag_version_runs
from pipeline.tracking.weights import weights_hash
from pipeline.workspace.fingerprint import content_hash
from pipeline.workspace.layout import Workspace

CHAMPION = "champion"
ROLLED_BACK = "rolled_back"
OVERRULED = "overruled"
"""The tag of a version that was there when an older one was made champion by hand."""
BY_HAND = message("chosen_by_hand", "The champion was chosen by hand.")
WAS_ROLLED_BACK = message("rolled_back", "This version was rolled back.")
_PROMOTED_BY_HAND = message("promoted_by_hand", "It was promoted by hand.")
OUTCOME_TAGS = ("promotion", "reason")
"""The tags of a version that its runs repeat, since MLflow's table of runs can't show a version's."""
_SINCE = "champion_since"
"""The registered model's tag with the time, in nanoseconds, at which its champion was chosen."""


@dataclass(frozen=True)
class Registry:
    """The registered versions of the entry `name`, in the workspace's store."""

    workspace: Workspace
    name: str

    @property
    def files(self) -> VersionFiles:
        return VersionFiles(self.workspace, self.name)

    def _model(self) -> RegisteredModel:
        return registered_model(self.workspace, self.name)

    def _champion_since(self) -> int:
        return int(self._model().tags.get(_SINCE, 0))

    @cached_property
    def lock(self) -> BaseFileLock:
        """Hold it from reading the registry to changing it."""
        return FileLock(self.workspace.state / "registry" / f"{self.name}.lock")

    @property
    def _switch_marker(self) -> Path:
        """An empty file that exists while the alias and the champion's folder may disagree."""
        return self.workspace.state / "registry" / f"{self.name}.switching"

    def reconcile(self) -> None:
        """Finish a change of champion that was interrupted. The registry's alias says who the champion is."""
        if not self._switch_marker.exists():
            return
        with self.lock:  # a change that is still going on holds it
            if self._switch_marker.exists():
                self.share()
                self._switch_marker.unlink()
                folder = self.workspace.champion(self.name)
                log.warning("A change of champion was interrupted. %s follows the registry again.", folder)

    def aliases(self) -> dict[str, int]:
        """Return the version of each alias, once the registry and the champion's folder agree."""
        self.reconcile()
        return self._aliases()

    def _aliases(self) -> dict[str, int]:
        """Read the aliases. A later choice of champion that `dvc pull` has brought is taken over first."""
        model = self._model()
        if not self._record_to_follow(model):
            return model.aliases
        with self.lock:
            model = self._model()
            if record := self._record_to_follow(model):
                self._restore(record, model.aliases.get(CHAMPION))
        return self._model().aliases

    def versions(self) -> list[Version]:
        """Return the versions, oldest first."""
        return self._model().versions

    def version(self, number: int) -> Version:
        """Return one version. An unknown number raises MunseoError."""
        versions = {each.version: each for each in self.versions()}
        if number not in versions:
            raise MunseoError(
                f"{self.name} has no version {number}.", suggest(str(number), map(str, versions))
            )
        return versions[number]

    def resolve(self, alias: str) -> int:
        """Return the version that an alias, or a version's number, stands for."""
        known = self.aliases()
        if alias not in known:
            known |= {str(each.version): each.version for each in self.versions()}
        if not known:
            raise MunseoError(
                f"No version of '{self.name}' is registered.", "Run `dvc repro`, or in a clone `dvc pull`."
            )
        if alias not in known:
            raise MunseoError(f"{self.name} has no alias or version '{alias}'.", suggest(alias, known))
        return known[alias]

    def fetch(self, version: int) -> Path:
        """Return a version's Munseo folder. One on a server is downloaded the first time."""
        return self.files.fetch(version)

    def fetch_intact(self, version: int) -> Path | None:
        """Fetch a version, and repair it if it is damaged. Returns None if no whole copy is left."""
        return self.files.fetch_intact(self.version(version))

    def register(self, folder: Path, run_id: str) -> int:
        """Register a model, unless a version has the same weights already.

        Args:
            folder: The model's folder.
            run_id: The MLflow run that trained it.

        Returns:
            The number of the new version, or of the one with the same weights.
        """
        weights = weights_hash(folder)
        for version in self.versions():
            if version.tags.get("weights_hash") == weights and self.fetch_intact(version.version):
                return version.version
        return self._add_version(folder, run_id)

    def _add_version(self, folder: Path, run_id: str, min_version: int = 1) -> int:
        """Store the folder as a pyfunc model, unless this very folder is there already. Return its version."""
        model_hash = content_hash(folder)
        for version in self.versions():
            if version.model_hash == model_hash:
                return version.version
        source = self.files.upload(folder, run_id)
        tags = {"model_hash": model_hash, "weights_hash": weights_hash(folder)}
        with suppress(InvalidRequest), opened_registry(self.workspace, self.name) as client:  # if it exists
            client.create_registered_model(self.name, description="Takes raw text in a column `text`.")
        with opened_registry(self.workspace, self.name) as client:
            while True:  # MLflow counts up, and never gives a deleted version's number again
                made = client.create_model_version(self.name, source, run_id, tags)
                if int(made.version) >= min_version:
                    return int(made.version)
                client.delete_model_version(self.name, made.version)

    def record(self, version: int, **tags: object) -> None:
        """Set tags of a version. None removes one. The version's runs get its `promotion` and `reason` too."""
        stored = self.version(version)
        wanted = {key: None if value is None else str(value) for key, value in tags.items()}
        changed = {key: value for key, value in wanted.items() if stored.tags.get(key) != value}
        if not changed:
            return
        outcome = {key: value for key in OUTCOME_TAGS if (value := changed.get(key))}
        if outcome:
            tag_version_runs(self.workspace, self.name, stored, outcome)
        with opened_registry(self.workspace, self.name) as client:
            for key, value in changed.items():
                if value is None:
                    client.delete_model_version_tag(self.name, str(version), key)
                else:
                    client.set_model_version_tag(self.name, str(version), key, value)

    def _record_outcome(self, version: int, promotion: str, reason: str, **tags: object) -> None:
        """Replace the decision on a version by one that a person made."""
        messages = add_to_table(self.version(version).tags.get("messages", "{}"), reason)
        self.record(version, messages=messages, reason=reason, promotion=promotion, **tags)

    def set_champion(self, version: int) -> None:
        """Give a version the alias, and copy it to models/NAME@champion."""
        before = self.aliases().get(CHAMPION)
        with self._switching():
            if before not in (None, version):
                self.record(version, replaced=before)
            self._set_alias(version)

    def choose(self, version: int) -> None:
        """Make a version the champion by hand. No version that is there now can undo that."""
        self._require_intact(version)
        self._overrule_after(version)
        if version != self.aliases().get(CHAMPION):
            self.set_champion(version)
            self._record_outcome(version, "promoted", _PROMOTED_BY_HAND, shortfall=None)

    @contextmanager
    def _switching(self) -> Iterator[None]:
        """Move the alias in this block, and the champion's folder follows. After a crash, `reconcile` does that."""
        with self.lock:
            self._switch_marker.touch()
            yield
            self.share()
            self._switch_marker.unlink()

    def roll_back(self) -> tuple[int, int]:
        """Give the alias back to the version that the champion replaced. Returns both versions."""
        champion = self.resolve(CHAMPION)
        replaced = self.version(champion).tags.get("replaced")
        if replaced is None:
            raise MunseoError(
                f"Version {champion} is the first champion of {self.name} that this registry has.",
                "There is none to go back to.",
            )
        before = int(replaced)
        if before not in {each.version for each in self.versions()}:
            raise MunseoError(
                f"Version {champion} of {self.name} replaced version {before}, which was deleted.",
                f"Choose one of `munseo versions {self.name}` with `munseo promote {self.name}@N`.",
            )
        self._require_intact(before)
        self._overrule_after(before)
        with self._switching():
            self._record_outcome(champion, "rolled back", WAS_ROLLED_BACK, **{ROLLED_BACK: "true"})
            self._set_alias(before)
        return champion, before

    def _require_intact(self, version: int) -> None:
        if not self.fetch_intact(version):
            raise MunseoError(
                f"The files of {self.name} version {version} are damaged or missing.",
                f"Choose another of `munseo versions {self.name}` with `munseo promote {self.name}@N`.",
            )

    def _overrule_after(self, version: int) -> None:
        for each in self.versions():
            if each.version > version and OVERRULED not in each.tags:
                self.record(each.version, **{OVERRULED: "true"})
                if "guards" in each.tags:  # somebody has looked, so its hold is over
                    self._record_outcome(each.version, "refused", BY_HAND, guards=None)

    def _mark_as_champion(self, version: int) -> None:
        """Make the tags of the version that has the alias say so, whoever gave it the alias."""
        if self.version(version).outcome != "promoted":
            self._record_outcome(version, "promoted", _PROMOTED_BY_HAND, shortfall=None)
        self.record(version, **dict.fromkeys(("guards", ROLLED_BACK, OVERRULED)))

    def _set_alias(self, version: int, since: int | None = None) -> None:
        # Later than the last choice, even if that was made by a clock that is ahead.
        since = since or max(time.time_ns(), self._champion_since() + 1)
        with opened_registry(self.workspace, self.name) as client:
            client.set_registered_model_alias(self.name, CHAMPION, str(version))
            client.set_registered_model_tag(self.name, _SINCE, str(since))
        tag_champion(self.workspace, self.name, self.version(version).run)

    def share(self) -> None:
        """Bring models/NAME@champion up to date with the registry."""
        folder = self.workspace.champion(self.name)
        champion = self._aliases().get(CHAMPION)
        earlier = RegistryRecord.read(folder)
        if champion is None:
            earlier.write(folder)  # DVC needs the folder to be there
            return
        self._mark_as_champion(champion)
        new_files = None
        if not self.version(champion).is_in(folder):
            new_files = self.fetch_intact(champion)
            if new_files is None:
                earlier.write(folder)
                return
        # An earlier release and MLflow's own pages move the alias without saying when.
        since = self._champion_since()
        moved_without_time = new_files and champion != earlier.champion and since == earlier.since
        if not since or moved_without_time:
            self._set_alias(champion)
        record = earlier.followed_by(champion, self._champion_since(), self.versions())
        record.write(folder, new_files)

    def _record_to_follow(self, model: RegisteredModel) -> RegistryRecord | None:
        """Return the record in models/NAME@champion if it is ahead. A team's server is never behind."""
        if team_store() and CHAMPION in model.aliases:
            return None
        record = RegistryRecord.read(self.workspace.champion(self.name))
        return record if record.since > int(model.tags.get(_SINCE, 0)) else None

    def _restore(self, record: RegistryRecord, present_champion: int | None) -> None:
        """Register the record's versions whose files are at hand, under their own numbers where those are free."""
        numbers = {}
        present = {each.model_hash: each.version for each in self.versions()}
        for version in record.versions:
            if version.model_hash in present:
                numbers[version.version] = present[version.model_hash]
            elif folder := self.files.local_copy(version):
                dataset = self.workspace.dataset_of(self.name)
                with tracked(self.workspace, self.name, dataset, resume=version.run) as run:
                    numbers[version.version] = self._add_version(folder, run.id, version.version)
        for version in record.versions:
            if version.version in numbers:
                tags: dict[str, object] = {ROLLED_BACK: None, OVERRULED: None, "guards": None, **version.tags}
                tags.pop("replaced", None)
                if replaced := numbers.get(int(version.tags.get("replaced", 0))):
                    tags["replaced"] = replaced
                self.record(numbers[version.version], **tags)
        folder = self.workspace.champion(self.name)
        if record.champion not in numbers:
            raise MunseoError(
                f"The champion's copy in {folder} is incomplete or damaged.",
                "Restore it with `dvc pull --force`, or delete it to go on with the registry's own champion.",
            )
        champion = numbers[record.champion]
        if present_champion not in (None, champion) and "replaced" not in self.version(champion).tags:
            self.record(champion, replaced=present_champion)
        self._set_alias(champion, record.since)
        log.info("%s@champion is version %d, restored from %s.", self.name, champion, folder)
