"""Bring the dvc.yaml of a workspace that an earlier release made up to date."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from pipeline.base.errors import MunseoError
from pipeline.workspace.create import configure_git, pipeline_file
from pipeline.workspace.editing import edited_yaml, read_yaml
from pipeline.workspace.layout import Workspace


@dataclass(frozen=True)
class Upgrade:
    """The stages that an upgrade has added to dvc.yaml, or replaced in it."""

    added: list[str]
    replaced: list[str]
    backup: Path
    """Holds the dvc.yaml from before, if anything was added or replaced."""


def upgrade(workspace: Workspace) -> Upgrade:
    """Add the stages that dvc.yaml lacks, and replace Munseo's that differ. The user's own are kept."""
    path = workspace.root / "dvc.yaml"
    current, present = read_yaml(pipeline_file())["stages"], read_yaml(path)["stages"]
    added = [name for name in current if name not in present]
    replaced = [name for name in current if present.get(name, current[name]) != current[name]]
    for name in replaced:
        if "munseo stage" not in str(present[name].get("do", present[name]).get("cmd")):
            raise MunseoError(
                f"Your own stage '{name}' in dvc.yaml has the name of one of Munseo's.", "Rename it."
            )
    backup = workspace.state / "dvc.before-upgrade.yaml"
    configure_git(workspace.root)
    if added or replaced:
        workspace.state.mkdir(exist_ok=True)
        shutil.copyfile(path, backup)
        with edited_yaml(path) as pipeline:
            pipeline["stages"].update({name: current[name] for name in added + replaced})
    return Upgrade(added, replaced, backup)


def require_upgrade(workspace: Workspace, mark: str, purpose: str) -> None:
    """Refuse a dvc.yaml in which the text `mark`, which a release with this feature writes, is missing."""
    if mark not in (workspace.root / "dvc.yaml").read_text(encoding="utf-8"):
        raise MunseoError(
            f"This workspace's dvc.yaml is from a release without {purpose}.", "Run `munseo upgrade`."
        )
