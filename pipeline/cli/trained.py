"""The NAME argument of predict, explain and serve."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pipeline.base.errors import MunseoError

if TYPE_CHECKING:
    from pipeline.runtime.model import TrainedModel

Name = Annotated[
    str,
    typer.Argument(
        help="An entry of `models` or `ensembles` for its latest model; NAME@champion or NAME@3; or a model's folder."
    ),
]
Alias = Annotated[str | None, typer.Option(help="An alias or version, as in NAME@champion.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda or mps.")]


def params_here() -> dict[str, Any]:
    """The params.yaml of the workspace that we are in. A model's folder may be used outside any."""
    from pipeline.workspace.layout import Workspace

    try:
        workspace = Workspace.find()
    except MunseoError:
        return {}
    return workspace.params


def open_model(name: str, alias: str | None, device: str) -> tuple["TrainedModel", dict[str, Any]]:
    """The model, and the `datasets` entry that it was trained on, if the workspace says."""
    from pipeline.runtime.model import TrainedModel
    from pipeline.workspace.layout import Workspace

    if (Path(name) / "munseo.json").is_file() and alias is None:
        return TrainedModel.load(name, device), {}
    name, _, suffix = name.partition("@")
    workspace = Workspace.find()
    dataset = workspace.entry("datasets", workspace.dataset_of(name))
    if alias := alias or suffix:
        from pipeline.tracking.registry import Registry

        registry = Registry(workspace, name)
        return TrainedModel.load(registry.fetch(registry.resolve(alias)), device), dataset
    if not workspace.model(name).exists():
        raise MunseoError(
            f"'{name}' is not trained yet, or is being trained again.",
            f"Run `dvc repro` or `dvc pull`, or use {name}@champion.",
        )
    return TrainedModel.load(workspace.model(name), device), dataset
