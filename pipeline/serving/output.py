"""Where the answers of `munseo predict` go."""

import sys
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.base.columns import json_lines
from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.serving.batch import Answered

if TYPE_CHECKING:  # piped lines need no readers
    from pipeline.serving.files import InputFile


def print_answers(answered: Answered) -> None:
    """Print a JSON line for each row."""
    for _, answers in answered:
        sys.stdout.write(json_lines(answers).decode())


def write_answers(out: Path, answered: Answered, source: "InputFile | None") -> None:
    """Write the user's columns and then the answers' to `out`. `source` is the file that the rows come from."""
    from pipeline.corpus.write import write_batches
    from pipeline.serving.workbook import add_columns, is_xlsx

    first = list(islice(answered, 1))
    if not first and out.exists():
        raise MunseoError(
            f"The input has no rows, so {out} was left as it is.",
            "Check the input, or delete the old output.",
        )
    flagged: list[int] = []
    renamed = _with_free_names(_counting_flagged(chain(first, answered), flagged))
    if first and source and out.suffix.lower() == ".xlsx" and is_xlsx(source.path):
        count = add_columns(source, out, renamed)
    else:
        count = write_batches(out, (batch.columns | answers for batch, answers in renamed))
    log.info("Wrote %s rows to %s.", f"{count:,}", out)
    if flagged:
        log.info("Rows that need review: %s.", f"{sum(flagged):,}")


def _counting_flagged(answered: Answered, flagged: list[int]) -> Answered:
    """Pass the batches on, and note in `flagged` how many rows of each need review."""
    for batch, answers in answered:
        if "needs_review" in answers:
            flagged.append(sum(map(bool, answers["needs_review"])))
        yield batch, answers


def _with_free_names(answered: Answered) -> Answered:
    """Where the user has a column of the same name, ours is `predicted_<name>`."""
    taken: set[str] = set()
    for batch, answers in answered:
        taken.update(name.casefold() for name in batch.columns)
        yield batch, {_free_name(name, taken): cells for name, cells in answers.items()}


def _free_name(name: str, taken: set[str]) -> str:
    while name.casefold() in taken:
        name = f"predicted_{name}"
    return name
