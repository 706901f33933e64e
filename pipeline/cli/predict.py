"""`munseo predict`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.cli import options, trained


def predict(
    name: trained.Name,
    path: Annotated[
        str | None,
        typer.Argument(help="A file in any format. Without it: standard input, a document a line."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write csv, xlsx, jsonl or parquet, with your columns kept."),
    ] = None,
    alias: trained.Alias = None,
    device: trained.Device = "auto",
    text: options.Text = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header: options.Header = None,
    format_: options.Format = None,
) -> None:
    """Run a model over a file or standard input, and print a JSON line for each row."""
    from pipeline.base.locate import Locator
    from pipeline.cluster.connect import connected
    from pipeline.cluster.settings import cluster_of
    from pipeline.corpus.settings import ReadSettings
    from pipeline.corpus.write import write_rows
    from pipeline.serving.batch import answer_rows, file_rows, line_rows, with_answer

    given = options.given(
        text=text, sheet=sheet, encoding=encoding, separator=separator, header=header, format=format_
    )
    settings = ReadSettings.parse(given, "predict")
    source = None if path in (None, "-") else Locator(Path(), Path(".munseo/downloads"))(str(path))
    if out and source and out.resolve() == source.resolve():
        raise MunseoError(
            f"--out names the input file {out}.", "Write to another file, so that nothing of it is lost."
        )
    model, dataset = trained.open_model(name, alias, device)
    rows = (
        file_rows(source, settings, dataset.get("text"))
        if source
        else line_rows(sys.stdin.buffer, settings.encoding)
    )
    # A cluster is for files. Starting it would cost a few piped lines more than it saves.
    with connected(cluster_of(trained.params_here()) if source else None) as pool:
        answers = answer_rows(model, rows, not source and sys.stdin.isatty(), pool, device)
        if out:
            count = write_rows(out, (with_answer(row, answer) for row, answer in answers))
            log.info("Wrote %s rows to %s.", f"{count:,}", out)
        else:
            for _, answer in answers:
                print(json.dumps(answer, ensure_ascii=False))
