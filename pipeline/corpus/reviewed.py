"""What prepare records about the rows that people decided on, beside documents.parquet."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pipeline.base.files import read_json, write_json


@dataclass
class Reviewed:
    """Rows are named by their keys in documents.parquet, and labels are in the form of `Documents.labels`."""

    labelled: list[str] = field(default_factory=list)
    """Rows labelled from the queue. They were picked for being typical or hard, so they are no random sample."""
    audited: list[str] = field(default_factory=list)
    """Rows labelled in an audit. They were drawn at random, so they count like the source's own labels."""
    corrected: dict[str, str] = field(default_factory=dict)
    """The source's label of each row that has another one now."""
    source_labels: dict[str, str | None] = field(default_factory=dict)
    """The source's label of each row that a decision settles, also if it only confirms that label."""
    changed: dict[str, str] = field(default_factory=dict)
    """The label that was decided on, of each row whose label in the source has changed since."""
    near_held_out: list[str] = field(default_factory=list)
    """Unlabelled rows that would leak a validation or test document into train if they got a label."""
    parent_only: dict[str, str] = field(default_factory=dict)
    """The joined path of each row that the source labels down to a parent only."""
    served: list[dict[str, Any]] = field(default_factory=list)
    """The latest audited requests: each one's `text_hash`, and its answer's `confidence` and `is_right`."""

    def save(self, folder: Path, has_corrections: bool) -> None:
        """Later stages read reviewed.json. Only `munseo review` reads the rest."""
        rest = asdict(self)
        for_models = {name: rest.pop(name) for name in ("labelled", "corrected")}
        for name in ("audited", "served"):
            if found := rest.pop(name):
                for_models[name] = found
        if has_corrections:
            write_json(folder / "reviewed.json", for_models)
        if any(rest.values()):
            write_json(folder / "queue_state.json", rest)

    @classmethod
    def load(cls, folder: Path) -> "Reviewed":
        paths = [folder / "reviewed.json", folder / "queue_state.json"]
        return cls(**{name: value for p in paths if p.exists() for name, value in read_json(p).items()})
