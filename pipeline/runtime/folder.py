"""A model's folder: its manifest, munseo.json, and the checksums of its files."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pipeline.base.errors import MunseoError
from pipeline.base.files import file_sha256, read_versioned, write_json

FORMAT = 4
"""3 knew no groups. 2 had no checksums, text columns or training record, and 1 no thresholds either."""
MANIFEST = "munseo.json"
TRAINING = "training"
"""The subfolder that says what the model learned from. Predicting doesn't need it."""


class DamagedModel(MunseoError):
    def __init__(self, folder: Path, fault: str) -> None:
        super().__init__(
            f"The model in {folder} is incomplete or damaged ({fault}).",
            "Copy the whole folder again, or restore it with `dvc checkout` or `dvc pull`.",
        )


@dataclass(frozen=True)
class Manifest:
    """The contents of munseo.json."""

    model: str
    """The kind of model."""
    settings: dict[str, Any]
    text_columns: list[str] = field(default_factory=list)
    """The columns of the source that its text was joined from, if the source had columns."""
    checksums: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of every other file, by its path in the folder."""
    format: int = FORMAT
    way_of_reading: dict[str, Any] = field(default_factory=dict)
    """How the source's table was read: its separator, encoding and so on. `predict` tries that first."""
    classes: dict[str, Any] = field(default_factory=dict)
    """From an estimator: each label's name with the value that it was given as, in the order of `classes_`."""

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        if not (folder / MANIFEST).is_file():
            raise MunseoError(f"{folder} holds no Munseo model.", "Name a folder such as models/NAME.")
        try:
            return cls(**read_versioned(folder / MANIFEST, FORMAT))
        except TypeError as error:
            raise DamagedModel(folder, f"{MANIFEST}: {error}") from None

    def seal(self, folder: Path) -> None:
        """Write the manifest into a folder that is otherwise complete, with the checksums of what is there."""
        files = sorted(path for path in folder.rglob("*") if path.is_file() and path != folder / MANIFEST)
        checksums = {path.relative_to(folder).as_posix(): file_sha256(path) for path in files}
        write_json(folder / MANIFEST, {**asdict(self), "checksums": checksums})

    def verify(self, folder: Path, training: bool = False) -> None:
        """Check the files that predicting reads or, with `training`, those of the training record."""
        for name, checksum in self.checksums.items():
            if name.startswith(f"{TRAINING}/") != training:
                continue
            if not (folder / name).is_file():
                raise DamagedModel(folder, f"{name} is missing")
            if file_sha256(folder / name) != checksum:
                raise DamagedModel(folder, f"{name} does not match its checksum")


def predicting_size(folder: Path) -> int:
    """The bytes of the files that predicting needs."""
    files = (path for path in folder.rglob("*") if path.is_file() and folder / TRAINING not in path.parents)
    return sum(path.stat().st_size for path in files)
