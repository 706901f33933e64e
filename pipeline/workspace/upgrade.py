"""Bring the dvc.yaml of a workspace that an earlier release made up to date."""

from pipeline.base.errors import MunseoError
from pipeline.workspace.create import ignore_outputs, pipeline_file
from pipeline.workspace.editing import edited_yaml, read_yaml
from pipeline.workspace.layout import Workspace


def upgrade(workspace: Workspace) -> list[str]:
    """Add the stages that it lacks, and return their names. Its own stages and comments are kept."""
    current, path = read_yaml(pipeline_file())["stages"], workspace.root / "dvc.yaml"
    missing = [name for name in current if name not in read_yaml(path)["stages"]]
    if missing:
        ignore_outputs(workspace.root)
        with edited_yaml(path) as pipeline:
            pipeline["stages"].update({name: current[name] for name in missing})
    return missing


def require_stage(workspace: Workspace, stage: str, purpose: str) -> None:
    if stage not in read_yaml(workspace.root / "dvc.yaml")["stages"]:
        raise MunseoError(
            f"This workspace's dvc.yaml is from a release without {purpose}.", "Run `munseo upgrade`."
        )
