"""`munseo results`, `versions`, `promote`, `rollback` and `gc`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.workspace.layout import KEEP, Workspace

if TYPE_CHECKING:
    from pipeline.tracking.registry import Registry

Name = Annotated[str, typer.Argument(help="An entry of `models` or `ensembles`.")]
Keep = Annotated[
    int,
    typer.Option(min=1, help="How many of the last versions, earlier champions and git commits gc keeps."),
]


def results() -> None:
    """Print the last run's table of results."""
    from pipeline.base.files import read_json
    from pipeline.report.terminal import print_results

    workspace = Workspace.find()
    summary = workspace.root / "reports" / "summary.json"
    if not summary.exists():
        raise MunseoError("There are no results yet.", "Run `dvc repro`.")
    for section in ("models", "ensembles"):
        for name in workspace.params.get(section) or {}:
            _finish_interrupted_choice(_registry(name))
    print_results(read_json(summary))


def _finish_interrupted_choice(registry: "Registry") -> None:
    """Write the report again if a command died after it had changed the champion."""
    from pipeline.base.files import read_json
    from pipeline.tracking.champion_copy import RegistryRecord

    registry.reconcile()
    path = registry.workspace.report("models", registry.name) / "promotion.json"
    reported = read_json(path)["champion"] if path.exists() else None
    champion = RegistryRecord.read(registry.workspace.champion(registry.name)).champion
    if reported and champion and reported != champion:
        with _choosing(registry):
            log.info("%s@champion has changed, so the report is written again.", registry.name)


def _registry(name: str) -> "Registry":
    from pipeline.tracking.registry import Registry

    workspace = Workspace.find()
    workspace.section_of(name)
    return Registry(workspace, name)


def versions(name: Name) -> None:
    """List a model's registered versions, and why each was promoted, held or refused."""
    registry = _registry(name)
    champion = registry.resolve("champion")
    for version in registry.versions():
        why = f"{version.tags.get('reason', '')} {version.tags.get('changes', '')}"
        print(
            version.version,
            "champion" if version.version == champion else version.outcome,
            " ".join(why.split()),
            sep="\t",
        )


def promote(
    name: Annotated[
        str, typer.Argument(metavar="NAME@N", help="An entry, and one of its `munseo versions`.")
    ],
) -> None:
    """Make a version the champion by hand, whatever a guard or a comparison said."""
    entry, _, version = name.partition("@")
    registry = _registry(entry)
    if not version:
        raise MunseoError(f"Name a version, as in {entry}@3.", f"`munseo versions {entry}` lists them.")
    with _choosing(registry):
        number = registry.resolve(version)
        registry.choose(number)
    log.info("%s@champion is version %d.", entry, number)


def rollback(name: Name) -> None:
    """Give @champion back to the version before."""
    registry = _registry(name)
    with _choosing(registry):
        removed, restored = registry.roll_back()
    log.info("%s@champion is version %d again, in place of %d.", name, restored, removed)


@contextmanager
def _choosing(registry: "Registry") -> Iterator[None]:
    """Afterwards the report, and what git and DVC share, name the new champion."""
    from flows.dvc import commit_stage, is_up_to_date
    from pipeline.stages.promote import restate
    from pipeline.stages.report import run as write_report

    workspace = registry.workspace
    kind = "promote" if workspace.section_of(registry.name) == "models" else "promote-ensemble"
    # A stage with work to do must not be recorded as done.
    settled = [
        stage for stage in (f"{kind}@{registry.name}", "report") if is_up_to_date(workspace.root, stage)
    ]
    with registry.lock:
        yield
        restate(registry)
    try:
        write_report(workspace)
    except FileNotFoundError:
        log.warning("Some results are missing, so the report waits for the next `dvc repro`.")
        settled = [stage for stage in settled if stage != "report"]
    for stage in settled:
        commit_stage(workspace.root, stage)


def gc(
    keep: Keep = KEEP,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would go, and delete nothing.")
    ] = False,
) -> None:
    """Free the disk of old versions in MLflow and in DVC's cache. Champions stay."""
    from flows.gc import collect_garbage
    from pipeline.workspace.locks import flow_turn

    workspace = Workspace.find()
    with flow_turn(workspace, wait=0):
        print("\n".join(collect_garbage(workspace, keep, dry_run)))


COMMANDS = (results, versions, promote, rollback, gc)
