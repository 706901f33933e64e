"""`munseo tune`."""

import math
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.base.console import log
from pipeline.base.errors import MunseoError

if TYPE_CHECKING:
    from pipeline.stages.tune import Tuning

_USUAL_TRIALS, _SHOWN = 20, 10


def tune(
    name: Annotated[str, typer.Argument(help="An entry of `models`.")],
    trials: Annotated[
        int | None,
        typer.Option(min=1, help="Trials in all, with earlier runs'. 20 without --minutes or --grid."),
    ] = None,
    minutes: Annotated[float | None, typer.Option(min=0, help="The time budget of this run.")] = None,
    grid: Annotated[
        bool, typer.Option("--grid", help="Try every point of the paper's grid, or of --vary.")
    ] = False,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUES", help="Search only these: dropout=0.1..0.5, or hidden=50,100. Repeat it."
        ),
    ] = None,
    write: Annotated[bool, typer.Option("--write", help="Put the best settings in params.yaml.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Forget this search's earlier trials.")] = False,
) -> None:
    """Search a model's settings on validation data. Run it again to resume."""
    from pipeline.stages.tune import Budget, Tuning, describe
    from pipeline.tuning.study import values_of
    from pipeline.workspace.editing import set_keys
    from pipeline.workspace.layout import Workspace

    workspace = Workspace.find()
    if workspace.section_of(name) == "ensembles":
        raise MunseoError(f"'{name}' is an ensemble, which fits its weights itself.", "Tune its members.")
    tuning = Tuning(workspace, name, vary or [], grid)
    _reproduce_inputs(tuning)
    usual = None if grid or minutes is not None else _USUAL_TRIALS
    study = tuning.run(Budget(trials or usual, math.inf if minutes is None else 60 * minutes), fresh)
    if not (ranked := study.complete()):
        raise MunseoError("No trial ended with a score; the reasons are above.", "Change --vary.")
    print("validation  seconds  settings")
    for place, trial in enumerate(ranked):
        now = "  (in params.yaml)" if values_of(trial) == tuning.own else ""
        if place < _SHOWN or now:
            print(
                f"{trial.value:10.4f}  {trial.user_attrs['seconds']:7.0f}  {describe(values_of(trial))}{now}"
            )
    log.info(
        "Being the best of %d trials, the top score is a little too high. The test score is not.",
        len(study.finished()),
    )
    best = values_of(ranked[0])
    if best == tuning.own:
        log.info("No trial beat the settings in params.yaml.")
    elif write:
        set_keys(
            workspace.root / "params.yaml", "models", name, best, [k for k in tuning.own if k not in best]
        )
        log.info("Wrote %s to params.yaml. Run `dvc repro`.", describe(best))
    else:
        log.info("Run this again with --write to put the best in params.yaml.")


def _reproduce_inputs(tuning: "Tuning") -> None:
    from flows.dvc import run_dvc
    from pipeline.stages.table import STAGES
    from pipeline.workspace.layout import MODEL_SUFFIX

    workspace, features = tuning.workspace, tuning.wiring.features
    stages = [f"tokenize@{tuning.wiring.dataset}"]
    upstream = features.removesuffix(MODEL_SUFFIX)
    making = ("embed", "graph") if upstream == features else ("train", "combine")
    stages += [
        f"{stage}@{upstream}" for stage in making if upstream in workspace.params[STAGES[stage].section or ""]
    ]
    run_dvc(workspace.root, ["repro", *stages], log.info, in_flow=False)
