"""What `munseo predict` gives for each row, and where it goes."""

import heapq
import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.runtime.model import TrainedModel
from pipeline.runtime.prediction import as_columns
from pipeline.serving.batch import Answers, Line

if TYPE_CHECKING:
    from pipeline.corpus.read import Row
    from pipeline.serving.files import FileRows

_LONG_SCORE = 1.2345678901234567e-10


@dataclass(frozen=True)
class Detail:
    """How much is given of a classifier's scores."""

    top: int | None = None
    scores: bool = True
    levels: tuple[str, ...] = ()
    """Of the model's tree. In a table, each gets a column."""

    @classmethod
    def choose(cls, model: TrainedModel, top: int | None, scores: bool | None, out: Path | None) -> "Detail":
        """From --top and --scores. What could not be written is found out here, before the work."""
        if model.model.target != "label":
            if top:
                raise MunseoError("--top is for classifiers.", "A title model has the setting `top`.")
            return cls()
        full = top is None if scores is None else scores
        if full and out and out.suffix.lower() == ".xlsx" and not _fit_in_a_cell(model.model.labels):
            cause = f"The scores of {len(model.model.labels):,} classes don't fit in an Excel cell."
            if scores:
                raise MunseoError(cause, "Use --top without --scores, or write .csv, .jsonl or .parquet.")
            log.warning("%s They are left out; --top K gives the best K.", cause)
            full = False
        return cls(top, full, tuple(model.levels.tree.levels) if model.levels else ())

    def of(self, answer: Any) -> Any:
        """A prediction, or its columns, with the next best labels and with or without `scores`."""
        if self.scores and not self.top:
            return answer
        scores = answer["scores"]
        shown = {key: value for key, value in answer.items() if key != "scores"}
        shown["score"] = scores[answer["label"]]
        best = heapq.nlargest(self.top or 1, scores, key=scores.get)
        others = [label for label in best if label != answer["label"]]
        for place, label in enumerate(others[: len(best) - 1], 2):
            shown[f"label_{place}"] = label
            shown[f"score_{place}"] = scores[label]
        return {**shown, "scores": scores} if self.scores else shown


def _fit_in_a_cell(labels: list[str]) -> bool:
    from pipeline.corpus.write import EXCEL_CELL, cell_text

    return len(cell_text(dict.fromkeys(labels, _LONG_SCORE))) <= EXCEL_CELL


def print_answers(answers: Answers, detail: Detail) -> None:
    """A JSON line for each row."""
    encoder = json.JSONEncoder(ensure_ascii=False)
    for _, answer in answers:
        print(encoder.encode(detail.of(answer)))


def write_answers(out: Path, answers: Answers, detail: Detail, source: "FileRows | None") -> None:
    """Write the user's columns and the answers' to `out`. `source` is the file that the rows come from."""
    from pipeline.corpus.write import write_rows
    from pipeline.serving.workbook import add_columns, is_xlsx

    first = list(islice(answers, 1))
    if not first and out.exists():
        raise MunseoError(
            f"The input has no rows, so {out} was left as it is.",
            "Check the input, or delete the old output.",
        )
    added: Iterable[Any] = (
        (row, detail.of(as_columns(answer, detail.levels))) for row, answer in chain(first, answers)
    )
    if first and source and out.suffix.lower() == ".xlsx" and is_xlsx(source.path):
        count = add_columns(source, out, ((row, _renamed(row, cells)) for row, cells in added))
    else:
        count = write_rows(out, (with_answer(row, cells) for row, cells in added))
    log.info("Wrote %s rows to %s.", f"{count:,}", out)


def with_answer(row: "Row | Line", cells: dict[str, Any]) -> dict[str, Any]:
    """The user's columns, then the answer's."""
    return row.columns | _renamed(row, cells)


def _renamed(row: "Row | Line", cells: dict[str, Any]) -> dict[str, Any]:
    """Where the user has a column of the same name, ours is `predicted_<name>`."""
    return dict(zip(_free_names(tuple(row.columns), tuple(cells)), cells.values(), strict=True))


@lru_cache(maxsize=64)
def _free_names(theirs: tuple[str, ...], ours: tuple[str, ...]) -> list[str]:
    taken = set(map(str.casefold, theirs))
    names = []
    for name in ours:
        while name.casefold() in taken:
            name = f"predicted_{name}"
        names.append(name)
    return names
