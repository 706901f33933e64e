"""predictions.parquet: the test documents, each with its true, generated and baseline titles."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.base.errors import MunseoError
from pipeline.base.files import atomic_file, check_format

FORMAT = 1
BASELINES = {"first sentence": "first_sentence", "TextRank": "textrank"}
"""Each baseline's name, and its column."""


def cut(text: str, length: int) -> str:
    """At most `length` letters of a text, with an ellipsis if it has more."""
    return text if len(text) <= length else text[:length].rstrip() + "…"


def write_predictions(path: Path, columns: Mapping[str, Sequence]) -> None:
    """Write these columns, with the format's version. All but `confidence` are text."""
    fields = [(name, pa.float64() if name == "confidence" else pa.string()) for name in columns]
    schema = pa.schema(fields, {"munseo.format": str(FORMAT)})
    with atomic_file(path) as draft:
        pq.write_table(
            pa.table({name: list(cells) for name, cells in columns.items()}, schema),
            draft,
            compression="zstd",
        )


def read_predictions(path: Path, name: str) -> list[dict[str, Any]]:
    """The rows of the entry `name`'s file. A classifier's, or a missing one, is refused."""
    remedy = "Name an entry whose `model` is `titles` or `titles-pretrained`"
    if not path.exists():
        raise MunseoError(
            f"'{name}' has no generated titles ({path} is missing).", f"{remedy}, and run `dvc repro` first."
        )
    table = pq.read_table(path)
    if "generated" not in table.column_names:
        raise MunseoError(f"'{name}' does not generate titles.", f"{remedy}.")
    check_format(int((table.schema.metadata or {}).get(b"munseo.format", 0)), FORMAT, str(path))
    return table.to_pylist()
