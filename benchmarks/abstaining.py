"""How much out-of-scope text has a low confidence, on CLINC150.

The models are trained with default settings, in a workspace of few_labels.py.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import pipeline
from benchmarks.commands import run
from benchmarks.corpora import arguments
from benchmarks.few_labels import FewLabels, Row, workspace
from benchmarks.measure import print_table

CLINC = FewLabels("en/clinc150.jsonl.xz")
OUT_OF_SCOPE = "oos"
FLAGGED_IN_SCOPE = 0.05


class InScope(FewLabels):
    def rows(self, data_dir: Path) -> list[Row]:
        return [row for row in super().rows(data_dir) if row["label"] != OUT_OF_SCOPE]


def _test_rows(source: FewLabels, data_dir: Path) -> tuple[list[str], np.ndarray]:
    rows = [row for row in source.rows(data_dir) if row["split"] == "test"]
    return [row["text"] for row in rows], np.array([row["label"] for row in rows])


def _models(name: str, data_dir: Path) -> Iterator[Path]:
    """The folders of the set's `best` and `linear`, trained if they aren't yet."""
    folder = workspace(name, data_dir, {"clinc150": InScope(CLINC.source)})
    for entry in (f"{name}-best", f"{name}-linear"):
        run(folder, "dvc", "repro", f"train@{entry}")
        yield folder / "models" / entry


def out_of_scope(folder: Path, texts: list[str], labels: np.ndarray) -> list[str]:
    """A row of the table."""
    model = pipeline.load(folder)
    answers = model.predict(texts, precision=0.95)
    is_outside = labels == OUT_OF_SCOPE
    confidence = np.array([answer["confidence"] for answer in answers])
    probability = np.array([answer["scores"][answer["label"]] for answer in answers])
    flagged = np.array([answer["needs_review"] for answer in answers])
    shares = [
        (values[is_outside] < np.quantile(values[~is_outside], FLAGGED_IN_SCOPE)).mean()
        for values in (confidence, probability)
    ]
    shares += [flagged[is_outside].mean(), flagged[~is_outside].mean()]
    return [folder.name, *(f"{share:.3f}" for share in shares)]


def main() -> None:
    data_dir = arguments(__doc__).parse_args().data_dir
    test = _test_rows(CLINC, data_dir)
    rows = [out_of_scope(folder, *test) for folder in _models("clinc150", data_dir)]
    header = ["Entry", "Out of scope flagged, when 5% of the others are", "By the top probability alone"]
    print_table([*header, "Out of scope flagged, asked for 0.95", "Others flagged"], rows)


if __name__ == "__main__":
    main()
