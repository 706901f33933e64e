"""models/NAME@champion: the champion's files, with a record of the registry's versions.

DVC tracks the folder. So it reaches a clone, whose registry is empty, and it outlives a lost mlflow.db.
"""

import json
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path

from pipeline.base.console import log
from pipeline.base.files import atomic_folder, check_format, write_json
from pipeline.workspace.fingerprint import content_hash

FORMAT = 1
_RECORD = ".registry.json"  # hidden, so that it is no part of the model's hash
_MAX_DELETED = 100


@dataclass(frozen=True)
class Version:
    """A registered version: its number, the id of its run, and its tags."""

    version: int
    run: str
    tags: dict[str, str]

    @property
    def model_hash(self) -> str:
        """The hash of its whole folder. It is empty for a version that Munseo did not register."""
        return self.tags.get("model_hash", "")

    @property
    def outcome(self) -> str:
        """`promoted`, `held`, `refused` or `rolled back`. Earlier releases tagged the last three `refused`."""
        if "rolled_back" in self.tags:
            return "rolled back"
        if "guards" in self.tags:
            return "held"
        return self.tags.get("promotion", "")

    def is_in(self, folder: Path) -> bool:
        """Whether a folder holds this very model, undamaged."""
        return folder.is_dir() and content_hash(folder) == self.model_hash


@dataclass(frozen=True)
class RegistryRecord:
    """An entry's registry, as it was when the champion's folder was last written."""

    champion: int | None = None
    since: int = 0
    """When the champion was chosen, in nanoseconds. Of a record and a registry, the later choice holds."""
    versions: list[Version] = field(default_factory=list)
    deleted: list[Version] = field(default_factory=list)
    """Earlier versions that this registry doesn't have, as after `munseo gc`, for the report's history."""

    @classmethod
    def read(cls, folder: Path) -> "RegistryRecord":
        """Read the record. A missing or damaged one counts as empty, and the registry writes it again."""
        try:
            stored = json.loads((folder / _RECORD).read_bytes())
        except FileNotFoundError:
            return cls()
        except ValueError:
            log.warning("%s is damaged, and is passed over.", folder / _RECORD)
            return cls()
        check_format(stored.get("format"), FORMAT, str(folder / _RECORD))
        versions, deleted = (
            [Version(**each) for each in stored.get(key, [])] for key in ("versions", "deleted")
        )
        return cls(stored["champion"], stored["since"], versions, deleted)

    def history(self) -> list[Version]:
        """List all versions, the deleted ones too, oldest first."""
        return sorted([*self.deleted, *self.versions], key=lambda each: each.version)

    def followed_by(self, champion: int, since: int, versions: list[Version]) -> "RegistryRecord":
        """Return the record of today's registry, which remembers the versions that are gone since."""
        numbers = {each.version for each in versions}
        deleted = [
            each for each in self.history() if each.version not in numbers and each.version < max(numbers)
        ]
        return RegistryRecord(champion, since, versions, deleted[-_MAX_DELETED:])

    def write(self, folder: Path, model: Path | None = None) -> None:
        """Write the record into the folder. With `model`, that model's files replace those in the folder."""
        stored = {"format": FORMAT, **asdict(self)}
        if model is None:
            write_json(folder / _RECORD, stored)
            return
        with atomic_folder(folder) as draft:
            shutil.copytree(model, draft, copy_function=shutil.copyfile, dirs_exist_ok=True)
            write_json(draft / _RECORD, stored)
