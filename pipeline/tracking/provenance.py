"""What can differ between two runs beside their settings, as parameters: the data and the code."""

from collections import Counter
from pathlib import Path
from typing import Any

from pipeline.base.files import read_json
from pipeline.tracking.runs import metric_key
from pipeline.workspace.fingerprint import content_hash
from pipeline.workspace.layout import Workspace

_MAX_FILES = 5
_MAX_CLASSES = 200


def data_params(workspace: Workspace, dataset: str) -> dict[str, Any]:
    """Describe a data set. Every `data.*` key is always there, so that any two runs can be compared by it."""
    card, entry = read_json(workspace.prepared(dataset) / "card.json"), workspace.entry("datasets", dataset)
    files, counts, corrections = card["files"], card["counts"], card.get("corrections", {})
    class_sizes = Counter({label: sum(parts.values()) for label, parts in card["classes"].items()})
    settings = {
        "files": ", ".join(file["file"] for file in files[:_MAX_FILES]),
        **{role: _columns(files, role) for role in ("text", "label", "title")},
        "language": card["language"],
        **{key: entry.get(key) for key in ("label_separator", "rename", "split", "duplicates")},
        **{f"clean.{step}": value for step, value in card["clean"].items()},
    }
    rows = {
        **{
            kind: counts[kind]
            for kind in ("train", "validation", "test", "labelled", "unlabelled", "rejected")
        },
        "all": counts["documents"],
        **{f"review.{kind}": corrections.get(kind, 0) for kind in ("labelled", "corrected")},
        **{f"with_label.{metric_key(label)}": size for label, size in class_sizes.most_common(_MAX_CLASSES)},
    }
    return {
        "dataset": dataset,
        "data_hash": content_hash(workspace.documents(dataset)),
        "classes": len(class_sizes),
        **{f"data.{key}": value for key, value in settings.items()},
        **{f"rows.{key}": count for key, count in rows.items()},
    }


def code_params(fingerprint: Path) -> dict[str, str]:
    """Read the hash of Munseo's code and its libraries' versions from what `check` wrote for a stage."""
    checked = read_json(fingerprint)
    versions = {f"library.{name}": version for name, version in checked["libraries"].items()}
    return {"code_hash": checked["code"], **versions}


def _columns(files: list[dict[str, Any]], role: str) -> str | None:
    """Name the columns that have this role in any of the files, whether they were named or guessed."""
    found = [file["roles"].get(role, []) for file in files]
    names = [name for columns in found for name in ([columns] if isinstance(columns, str) else columns)]
    return " + ".join(dict.fromkeys(names)) or None
