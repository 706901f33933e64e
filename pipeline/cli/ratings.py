"""`munseo ratings`: have people score titles."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.base.console import log
from pipeline.base.errors import MunseoError

if TYPE_CHECKING:
    from pipeline.titles.ratings import SystemRatings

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
    precision: Annotated[
        float | None,
        typer.Option(help="Such as 0.8: find the `min_confidence` above which that share of titles is good."),
    ] = None,
    write: Annotated[bool, typer.Option("--write", help="With --precision: put it in params.yaml.")] = False,
) -> None:
    """Print each system's mean scores, and how often it got a 1, a 2 and a 3."""
    from pipeline.corpus.write import write_rows
    from pipeline.titles.ratings import read_sheets

    if out and out.exists() and any(out.samefile(file) for file in files):
        raise MunseoError(f"{out} is one of the filled sheets.", "Give --out another name.")
    if write and precision is None:
        raise MunseoError("--write goes with --precision.", "Say what share of the titles must be good.")
    systems = read_sheets(files, key, skip_blank)
    rows = [rated.row() for rated in systems]
    if out:
        write_rows(out, rows)
    for cells in (rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)):
        print("| " + " | ".join(f"{c:.2f}" if isinstance(c, float) else str(c) for c in cells) + " |")
    if precision is not None:
        _set_thresholds(systems, precision, write)


def _set_thresholds(systems: "list[SystemRatings]", precision: float, write: bool) -> None:
    from pipeline.runtime.precision import check_precision
    from pipeline.workspace.editing import set_keys
    from pipeline.workspace.layout import Workspace

    check_precision(precision)
    models = [rated for rated in systems if len(rated.confidence) == len(rated.items)]
    if not models:
        raise MunseoError(
            "The rated titles have no confidence.", "Run `dvc repro`, and export and rate a new sheet."
        )
    unmet = []
    for rated in models:
        curve = rated.precision_curve()
        if curve.point(precision) is None:
            log.warning(
                "%s: these ratings can promise that at most %s of the titles are good.",
                rated.system,
                f"{curve.highest():.0%}",
            )
            unmet.append(rated.system)
            continue
        threshold = curve.threshold(precision)
        share = f"{curve.coverage(precision):.0%}"
        log.info(
            "%s: with `min_confidence: %g`, %s of the titles need no review.", rated.system, threshold, share
        )
        if write:
            workspace = Workspace.find()
            workspace.entry("models", rated.system)  # it may have been renamed since
            set_keys(
                workspace.root / "params.yaml", "models", rated.system, {"min_confidence": threshold}, []
            )
            log.info("Wrote that to params.yaml.")
    if write and unmet:
        raise MunseoError(
            f"No threshold reaches {precision:.0%} for {', '.join(unmet)}, so `min_confidence` was not changed there.",
            "Rate more titles, or ask for less. An earlier threshold in params.yaml is still in force.",
        )
