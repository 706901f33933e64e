"""`munseo ratings`: have people score titles."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.base.console import log

app = typer.Typer(help="Have people score titles for readability and relevance.", no_args_is_help=True)


@app.command()
def export(
    names: Annotated[list[str], typer.Argument(help="Entries of `models` that generate titles.")],
    out: Annotated[Path, typer.Option(dir_okay=False, help="The sheet to write: .xlsx, .csv or .tsv.")],
    documents: Annotated[int, typer.Option(min=1, help="How many test documents to draw.")] = 30,
    seed: Annotated[int, typer.Option(help="Seeds the draw and the order of titles.")] = 0,
) -> None:
    """Write a blind, shuffled sheet of titles to score from 1 to 3, and its key beside it."""
    from pipeline.titles.ratings import export_sheet

    models = {name: Path("reports", "models", name, "details", "predictions.parquet") for name in names}
    count, key = export_sheet(models, out, documents, seed)
    log.info("Wrote %d titles to %s. Give each rater a copy, and keep %s from them.", count, out, key)


@app.command()
def read(
    files: Annotated[
        list[Path], typer.Argument(exists=True, dir_okay=False, help="A filled sheet per rater.")
    ],
    key: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="The key, if it is not beside the sheets."),
    ] = None,
    skip_blank: Annotated[bool, typer.Option(help="Pass over rows with neither score.")] = False,
    out: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Also write the table to this file.")
    ] = None,
) -> None:
    """Print each system's mean scores, and how often it got a 1, a 2 and a 3."""
    from pipeline.base.errors import MunseoError
    from pipeline.corpus.write import write_rows
    from pipeline.titles.ratings import read_sheets

    if out and out.exists() and any(out.samefile(file) for file in files):
        raise MunseoError(f"{out} is one of the filled sheets.", "Give --out another name.")
    rows = [rated.row() for rated in read_sheets(files, key, skip_blank)]
    if out:
        write_rows(out, rows)
    for cells in (rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)):
        print("| " + " | ".join(f"{c:.2f}" if isinstance(c, float) else str(c) for c in cells) + " |")
