"""Where a command gets its model from."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.base.files import digest, file_sha256, read_versioned
from pipeline.runtime.folder import Manifest

if TYPE_CHECKING:
    from pipeline.runtime.model import TrainedModel

# A package's format, its record, and its model's folder.
FORMAT = 1
SERVICE = "service.json"
MODEL = "model"


@dataclass(frozen=True, kw_only=True)
class Source(ABC):
    """It is sent to each worker, so it holds only plain values."""

    name: str
    device: str = "cpu"
    precision: float | None = None
    min_confidence: float | None = None
    text_columns: list[str] = field(default_factory=list)
    """For a model that was stored without its own."""

    @abstractmethod
    def version(self) -> str:
        """The version to use now."""

    @abstractmethod
    def fetch(self, version: str | None) -> Path:
        """The folder of a version, or without one of the current version."""

    def moves(self) -> bool:
        """Whether `version` may change, as an alias does."""
        return False

    def load(self, version: str | None = None) -> "TrainedModel":
        from pipeline.runtime.model import TrainedModel

        return TrainedModel.load(self.fetch(version), self.device, self.precision, self.min_confidence)

    def columns_of(self, model: "TrainedModel") -> list[str]:
        """The columns that the model's text is joined from."""
        return model.manifest.text_columns or self.text_columns


@dataclass(frozen=True, kw_only=True)
class Folder(Source):
    folder: Path
    known_version: str | None = None
    """Without it, the version is a hash of the model's files."""

    def version(self) -> str:
        if self.known_version:
            return self.known_version
        files = (path for path in sorted(self.folder.rglob("*")) if path.is_file())
        return digest(Manifest.read(self.folder).checksums or [file_sha256(path) for path in files])

    def fetch(self, version: str | None) -> Path:
        return self.folder


def packaged_source(
    package: Path, device: str = "cpu", precision: float | None = None, min_confidence: float | None = None
) -> Folder:
    """The model in a package's folder. Its thresholds are by default those that it was packaged with."""
    service = read_versioned(package / SERVICE, FORMAT)
    return Folder(
        name=service["name"],
        folder=package / MODEL,
        known_version=service["version"],
        device=device,
        precision=service["precision"] if precision is None else precision,
        min_confidence=service.get("min_confidence") if min_confidence is None else min_confidence,
    )
