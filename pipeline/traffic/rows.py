"""What `munseo review` must know of a data set's traffic. Prepare writes it beside documents.parquet."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

from pipeline.base.files import read_versioned, write_json

FORMAT = 1
TRAFFIC_FILE = "(traffic)"
"""The `file` of the rows in documents.parquet that come from the log."""
_FILE_NAME = "traffic.json"


@dataclass(frozen=True)
class TrafficRows:
    """Each list holds keys of documents.parquet. All are empty for a data set without `traffic`."""

    requested: list[str] = field(default_factory=list)
    """The rows whose text is in the log, the most recently requested first."""
    added: list[str] = field(default_factory=list)
    """The rows that the source lacks."""
    unsure: list[str] = field(default_factory=list)
    """The rows whose latest answer needed review."""
    to_audit: list[str] = field(default_factory=list)
    """Automated requests that nobody has labelled, in random order."""
    from_feedback: list[str] = field(default_factory=list)
    """The rows that have their label from feedback alone."""

    def save(self, folder: Path) -> None:
        write_json(folder / _FILE_NAME, {"format": FORMAT, **asdict(self)}, indent=None)

    @classmethod
    def load(cls, folder: Path) -> "TrafficRows":
        if not (folder / _FILE_NAME).exists():
            return cls()
        stored = read_versioned(folder / _FILE_NAME, FORMAT)
        del stored["format"]
        return cls(**stored)
