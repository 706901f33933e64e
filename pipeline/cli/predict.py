"""`munseo predict`."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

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
    precision: trained.Precision = None,
    min_confidence: trained.MinConfidence = None,
    top: Annotated[
        int | None,
        typer.Option(metavar="K", min=1, help="Give the K best labels: adds label_2, score_2 and so on."),
    ] = None,
    scores: Annotated[
        bool | None,
        typer.Option(
            "--scores/--no-scores", help="Give every class's score. By default yes, unless --top is given."
        ),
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
    from pipeline.serving.answers import Detail
    from pipeline.serving.batch import answer_batches, line_batches
    from pipeline.serving.output import print_answers, write_answers

    given = options.given(
        text=text, sheet=sheet, encoding=encoding, separator=separator, header=header, format=format_
    )
    is_piped = path in (None, "-")
    with ExitStack() as stack:
        # A piped line doesn't wait for the readers to be imported.
        settings = _read_settings(given) if given or not is_piped else None
        file = None if is_piped else _local_file(str(path), stack)
        if out and file and out.resolve() == file.resolve():
            raise MunseoError(
                f"--out names the input file {out}.", "Write to another file, so that nothing of it is lost."
            )
        source = trained.find_model(name, alias, device, precision, min_confidence)
        model = source.load()
        detail = Detail.choose(model, top, scores, out)
        if file and settings:
            from pipeline.cluster.connect import connected
            from pipeline.cluster.settings import cluster_of
            from pipeline.serving.files import open_input

            opened = open_input(file, settings, source.columns_of(model), model.manifest.way_of_reading)
            # A cluster is for files. Starting it would cost a few piped lines more than it saves.
            pool = stack.enter_context(connected(cluster_of(trained.params_here())))
            answered = answer_batches(
                model,
                detail,
                opened.batches(),
                expected_rows=opened.expected_rows(),
                pool=pool,
                device=device,
            )
        else:
            opened, is_typed = None, sys.stdin.isatty()
            lines = line_batches(sys.stdin.buffer, settings and settings.encoding, one_by_one=is_typed)
            answered = answer_batches(model, detail, lines, interactive=is_typed)
        if out:
            write_answers(out, answered, opened)
        else:
            print_answers(answered)


def _read_settings(given: dict[str, Any]) -> Any:
    from pipeline.corpus.settings import ReadSettings

    return ReadSettings.parse(given, "predict")


def _local_file(path: str, stack: ExitStack) -> Path:
    """A URL is downloaded afresh, and kept only while `stack` is open, unless a checksum pins it."""
    from tempfile import TemporaryDirectory

    from pipeline.base.locate import Locator, is_url

    downloads = Path(".munseo/downloads")
    if is_url(path) and "#sha256=" not in path:
        downloads = Path(stack.enter_context(TemporaryDirectory(prefix="munseo-")))
    return Locator(Path(), downloads)(path)
