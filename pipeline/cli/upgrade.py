"""`munseo upgrade`."""

from pipeline.base.console import log


def upgrade() -> None:
    """Bring Munseo's stages in the dvc.yaml of an earlier release's workspace up to date."""
    from pipeline.workspace.layout import Workspace
    from pipeline.workspace.upgrade import upgrade

    done = upgrade(Workspace.find())
    if done.added:
        log.info("Added to dvc.yaml: %s.", ", ".join(done.added))
    if done.replaced:
        log.info(
            "Replaced in dvc.yaml: %s. The file from before is %s.", ", ".join(done.replaced), done.backup
        )
    if not done.added and not done.replaced:
        log.info("dvc.yaml is up to date.")
