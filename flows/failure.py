"""Tell the report's readers that a run failed."""

from pipeline.report.failure import Failure, mark_failed, now
from pipeline.workspace.layout import Workspace


def note_failure(workspace: Workspace, stages: dict[str, str]) -> None:
    """Mark the last report with the error of each stage that failed."""
    marked = mark_failed(workspace.root / "reports", Failure(date=now(), stages=stages))
    if marked and (workspace.root / ".dvc").is_dir():
        from flows.dvc import add_to_cache  # DVC is slow to import

        add_to_cache(workspace.root, marked)
