"""`munseo explain`."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

from pipeline.base.console import log
from pipeline.cli import trained


def explain(
    name: trained.Name,
    text: Annotated[str, typer.Argument(help="The document.")],
    html: Annotated[
        Path | None, typer.Option("--html", "--out", metavar="FILE", help="Also write a heat map.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the weights as JSON.")] = False,
    alias: trained.Alias = None,
) -> None:
    """Show which words and sentences drove a classifier's label."""
    from pipeline.base.files import write_text
    from pipeline.report.heat_map import heat_map_page
    from pipeline.report.terminal import print_explanation

    explanation = replace(trained.find_model(name, alias), precision=None).load().explain(text)
    if as_json:
        print(json.dumps(asdict(explanation), ensure_ascii=False))
    else:
        print_explanation(explanation)
    if html:
        write_text(html, heat_map_page([explanation]))
        log.info("Wrote %s.", html)
