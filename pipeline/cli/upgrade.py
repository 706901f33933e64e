"""`munseo upgrade`."""

from pipeline.base.console import log


def upgrade() -> None:
    """Add this release's new stages to the dvc.yaml of a workspace that an earlier release made."""
    from pipeline.workspace.layout import Workspace
    from pipeline.workspace.upgrade import upgrade

    added = upgrade(Workspace.find())
    log.info(f"Added to dvc.yaml: {', '.join(added)}." if added else "dvc.yaml is up to date.")
