"""The NAME argument of predict, explain, serve and package."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pipeline.base.errors import MunseoError
from pipeline.serving.source import SERVICE, Folder, Source, packaged_source

if TYPE_CHECKING:
    from pipeline.tracking.registry import Registry
    from pipeline.workspace.layout import Workspace

Name = Annotated[
    str,
    typer.Argument(
        help="An entry of `models` or `ensembles` for its latest model; NAME@champion or NAME@3; "
        "or the folder of a model or a package."
    ),
]
Alias = Annotated[str | None, typer.Option(help="An alias or version, as in NAME@champion.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda or mps.")]
Precision = Annotated[
    float | None,
    typer.Option(
        help="Such as 0.95: answers gain `needs_review`, and the others are right that often. "
        "By default the entry's `precision`."
    ),
]
MinConfidence = Annotated[
    float | None,
    typer.Option(
        help="For titles, such as 0.5: answers gain `needs_review`, which is true below this confidence. "
        "By default the entry's `min_confidence`."
    ),
]


@dataclass(frozen=True, kw_only=True)
class Registered(Source):
    """A version in the registry, by its number or by an alias."""

    workspace: "Workspace"
    alias: str

    @property
    def registry(self) -> "Registry":
        from pipeline.tracking.registry import Registry

        return Registry(self.workspace, self.name)

    def version(self) -> str:
        return str(self.registry.resolve(self.alias))

    def fetch(self, version: str | None) -> Path:
        return self.registry.fetch(int(version or self.version()))

    def moves(self) -> bool:
        return not self.alias.isdecimal()


def params_here() -> dict[str, Any]:
    """The params.yaml of the workspace that we are in. A model's folder may be used outside any."""
    from pipeline.workspace.layout import Workspace

    try:
        workspace = Workspace.find()
    except MunseoError:
        return {}
    return workspace.params


def is_folder(name: str, alias: str | None) -> bool:
    """Whether NAME is the folder of a model or a package, and not an entry of the workspace."""
    return is_package(name, alias) or (alias is None and (Path(name) / "munseo.json").is_file())


def is_package(name: str, alias: str | None) -> bool:
    """Whether NAME is a folder that `munseo package` wrote. An entry of that name comes first."""
    if alias is not None or not (Path(name) / SERVICE).is_file():
        return False
    params = params_here()
    return not any(name in (params.get(section) or {}) for section in ("models", "ensembles"))


def find_model(
    name: str,
    alias: str | None,
    device: str = "cpu",
    precision: float | None = None,
    min_confidence: float | None = None,
) -> Source:
    """What NAME stands for. An entry of the workspace brings its defaults."""
    if is_package(name, alias):
        return packaged_source(Path(name), device, precision, min_confidence)
    if is_folder(name, alias):
        return Folder(
            name=Path(name).resolve().name,
            folder=Path(name),
            device=device,
            precision=precision,
            min_confidence=min_confidence,
        )
    if len(Path(name).parts) > 1 and alias is None:  # no entry's name holds a slash
        raise MunseoError(f"{name} is not a model's folder: it has no munseo.json.", "Check the path.")
    from pipeline.workspace.layout import WAITING, Workspace

    name, _, suffix = name.partition("@")
    workspace = Workspace.find()
    entry = workspace.entry(workspace.section_of(name), name)
    text = workspace.entry("datasets", workspace.dataset_of(name)).get("text") or []
    given: dict[str, Any] = {
        "name": name,
        "device": device,
        "precision": entry.get("precision") if precision is None else precision,
        "min_confidence": entry.get("min_confidence") if min_confidence is None else min_confidence,
        "text_columns": list(map(str, text if isinstance(text, list) else [text])),
    }
    if alias := alias or suffix:
        return Registered(workspace=workspace, alias=alias, **given)
    if (workspace.model(name) / WAITING).exists():
        raise MunseoError(
            f"'{name}' is not trained yet: it waits for labels.",
            f"Run `munseo review {workspace.dataset_of(name)}`, and then `dvc repro`.",
        )
    if not workspace.model(name).exists():
        raise MunseoError(
            f"'{name}' is not trained yet, or is being trained again.",
            f"Run `dvc repro` or `dvc pull`, or use {name}@champion.",
        )
    return Folder(folder=workspace.model(name), **given)
