"""`munseo gc`: frees the disk in MLflow and in DVC's cache."""

import shutil
from pathlib import Path

from dvc.exceptions import DvcException

from flows.dvc import opened_repo
from pipeline.base.errors import MunseoError
from pipeline.tracking.artifacts import files_in
from pipeline.tracking.outbox import send_waiting
from pipeline.tracking.retention import Garbage
from pipeline.workspace.layout import Workspace


def collect_garbage(workspace: Workspace, keep: int, dry_run: bool) -> list[str]:
    """Returns what was deleted, or would be, in words. The caller holds the workspace."""
    send_waiting(workspace)
    verb = "Would delete" if dry_run else "Deleted"
    garbage = Garbage.find(workspace, keep)
    lines = [
        f"{verb} {name} versions {', '.join(map(str, numbers))}."
        for name, numbers in garbage.versions.items()
    ]
    lines.append(
        f"{verb} the artifacts of {len(garbage.runs):,} runs in MLflow: {garbage.size() / 1e6:,.1f} MB."
    )
    if not dry_run:
        garbage.delete()
    freed = _collect_cache(workspace.root, keep, dry_run)
    if freed is None:
        return [
            *lines,
            "DVC's cache lies outside the workspace and may be shared, so it is left to `dvc gc`.",
        ]
    return [*lines, f"{verb} {freed / 1e6:,.1f} MB in DVC's cache."]


def _collect_cache(root: Path, keep: int, dry_run: bool) -> int | None:
    """The bytes of what neither the workspace, the last commits, a branch, a tag nor an experiment names."""
    with opened_repo(root) as repo, repo.lock:
        cache = repo.cache.local
        if not Path(cache.path).resolve().is_relative_to(root.resolve()):
            return None
        commits = {} if repo.scm.no_commits else {"revs": ["HEAD"], "num": keep}
        try:
            found = repo.used_objs(
                all_branches=True, all_tags=True, all_experiments=True, force=True, **commits
            )
        except DvcException as error:
            raise MunseoError(
                f"DVC can't tell what its cache is needed for: {error}", "Run `dvc gc`."
            ) from None
        used = {each.value for objects in found.values() for each in objects}
        unused = [Path(cache.oid_to_path(oid)) for oid in cache.all() if oid not in used]
        runs = Path(repo.stage_cache.cache_dir)  # the run cache, which names what is about to go
        size = sum(path.stat().st_size for path in [*unused, *files_in(runs)])
        if not dry_run:
            shutil.rmtree(runs, ignore_errors=True)
            cache.fs.remove([str(path) for path in unused])
    return size
