"""`munseo discover`."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.base.console import log


def discover(
    dataset: Annotated[str, typer.Argument(help="A data set of params.yaml.")],
    groups: Annotated[
        int | None,
        typer.Option(min=1, max=2000, help="How many groups to make. By default as many as stand apart."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, help="Write each document with its group."),
    ] = None,
) -> None:
    """Show the groups in a data set's text, with keywords and examples. No labels are needed."""
    from pipeline.corpus.write import write_rows
    from pipeline.report.first_day import print_groups
    from pipeline.review.discovery import discover_dataset
    from pipeline.review.start import dataset_named, refuse_own_file
    from pipeline.workspace.layout import Workspace

    workspace = Workspace.find()
    dataset = dataset_named(workspace, dataset)
    if out:
        refuse_own_file(out, workspace, dataset)
    found = discover_dataset(workspace, dataset, groups)
    print_groups(found.summaries)
    if out:
        count = write_rows(out, found.table())
        log.info("Wrote %s documents with their groups to %s.", f"{count:,}", out)
    log.info("To name the groups, by labelling a typical row of each: munseo review %s", dataset)
