"""`munseo review`."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.cli import trained

if TYPE_CHECKING:
    from pipeline.review.advisor import Advisor
    from pipeline.review.correction_log import CorrectionsFile
    from pipeline.review.session import Session
    from pipeline.workspace.layout import Workspace


def review(
    name: Annotated[str, typer.Argument(help="A classifier, or a data set to use its `best` model.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, help="Write the queues as .xlsx, .csv or .jsonl."),
    ] = None,
    read: Annotated[
        Path | None,
        typer.Option(metavar="FILE", exists=True, dir_okay=False, help="Save a filled sheet's answers."),
    ] = None,
    new_class: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="With --read: accept this name as a new class. Repeatable."),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="With --read: the sheet wins over later decisions on its rows.")
    ] = False,
    reviewer: Annotated[
        str, typer.Option(metavar="NAME", help="Who is answering. It is saved with each decision.")
    ] = "",
    size: Annotated[int, typer.Option(min=1, max=2000, help="How many rows to label in a batch.")] = 100,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The page's port on 127.0.0.1.")] = 8765,
    browser: Annotated[bool, typer.Option(help="From a terminal, open the page in the browser.")] = True,
    device: trained.Device = "auto",
) -> None:
    """Check doubtful labels and add the most useful new ones, on a local page or in a spreadsheet."""
    from pipeline.review.start import dataset_named, open_corrections
    from pipeline.workspace.layout import Workspace

    if new_class and not read:
        raise MunseoError("--new-class goes with --read.", "On the page, type the new class's name.")
    if replace and not read:
        raise MunseoError("--replace goes with --read.", "Name the filled sheet.")
    workspace = Workspace.find()
    file = open_corrections(workspace, dataset_named(workspace, name))
    file.read()  # a damaged file is better told before the model loads
    if read:
        _read(read, file, new_class or [], reviewer, replace)
    if out:
        _refuse_target(out, workspace, file)
        _write(out, _start(workspace, file, name, size, device)[0], name)
    if not read and not out:
        from pipeline.base.ports import LOOPBACK, listen

        listen(LOOPBACK, port).close()
        _serve(*_start(workspace, file, name, size, device), reviewer, port, browser and sys.stderr.isatty())


def _start(
    workspace: "Workspace", file: "CorrectionsFile", name: str, size: int, device: str
) -> "tuple[Session, Advisor | None]":
    from pipeline.corpus.typos import rename_line
    from pipeline.review.advisor import Advisor
    from pipeline.review.start import model_named, start_session

    model = model_named(workspace, name, optional=file.dataset.is_on_first_day)
    advisor = Advisor(trained.find_model(model, None, device).load()) if model else None
    session = start_session(workspace, file, advisor, size)
    if any(item.reason == "typo" for item in session.queues["check"]):
        line = rename_line(file.dataset.typos, file.dataset.settings.rename)
        log.info("To fix the misspelt classes all at once, put this in the data set's entry: %s", line)
    return session, advisor


def _read(path: Path, file: "CorrectionsFile", new_classes: list[str], reviewer: str, replace: bool) -> None:
    from pipeline.review.answers import read_answers
    from pipeline.review.merging import merge_answers

    with file.edit() as corrections:
        answers = read_answers(path, corrections, new_classes)
        merged = merge_answers(answers, corrections, reviewer, replace)
    for warning in answers.warnings() + merged.warnings():
        log.warning("%s", warning)
    if answers.filled:
        effects = ", ".join(f"{count:,} {effect}" for effect, count in merged.counts.items())
        log.info(
            "%s", f"Read {len(answers.filled):,} answers ({effects}). Blank rows: {len(answers.blank):,}."
        )
    else:
        log.info("No row of %s has a `correct_label`.", path)
    if answers.filled or corrections.added:
        _tell_next_step(file)


def _refuse_target(path: Path, workspace: "Workspace", file: "CorrectionsFile") -> None:
    from pipeline.review.merging import refuse_to_overwrite
    from pipeline.review.sheet import SUFFIXES
    from pipeline.review.start import refuse_own_file

    if path.suffix.lower() not in SUFFIXES:
        raise MunseoError(
            f"The queues can't be written as '{path.name}'.", f"End it with {', '.join(SUFFIXES)}."
        )
    refuse_own_file(path, workspace, file.dataset.name)
    refuse_to_overwrite(path, file.read())


def _write(path: Path, session: "Session", name: str) -> None:
    from pipeline.review.sheet import write_sheet

    items = session.batch()
    write_sheet(path, items, session.file.dataset, session.file.read().classes())
    if not items:
        log.info("No label is in doubt and no row is left to label, so %s has no rows.", path)
        return
    counts = Counter(item.task for item in items)
    log.info(
        "Wrote %s rows to check and %s to label to %s.", f"{counts['check']:,}", f"{counts['label']:,}", path
    )
    if session.has_more("check"):
        log.info("More labels are in doubt. The next sheet has them, once these are answered.")
    if counts["audit"]:
        log.info("It also has %s random rows to audit, which measure the model.", f"{counts['audit']:,}")
    log.info(
        "Under `correct_label` write a class, `keep` or `skip`, then run: munseo review %s --read %s",
        name,
        path,
    )


def _serve(session: "Session", advisor: "Advisor | None", reviewer: str, port: int, browser: bool) -> None:
    from contextlib import suppress
    from socket import IPPROTO_TCP, TCP_NODELAY

    import uvicorn

    from pipeline.base.ports import LOOPBACK, listen
    from pipeline.review.server import make_app

    server = uvicorn.Server(uvicorn.Config(make_app(session, advisor, reviewer), log_level="warning"))
    with listen(LOOPBACK, port) as socket, suppress(KeyboardInterrupt):
        socket.setsockopt(IPPROTO_TCP, TCP_NODELAY, 1)
        address = f"http://{LOOPBACK}:{socket.getsockname()[1]}/"
        log.info("Review at %s\nEvery choice is saved at once. Press Ctrl+C to stop.", address)
        if browser:
            typer.launch(address)
        server.run([socket])
    if session.file.path.exists():
        _tell_next_step(session.file)


def _tell_next_step(file: "CorrectionsFile") -> None:
    name = Path(*file.path.parts[-2:]).as_posix()
    log.info("The decisions are in %s. `dvc repro` applies them; commit that file with git.", name)


COMMANDS = (review,)
