"""What Munseo asks of DVC: the graph, whether a stage is up to date, and running or recording one."""

import hashlib
import os
import re
import subprocess
import sys
import sysconfig
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from graphlib import TopologicalSorter
from pathlib import Path

from dvc.exceptions import DvcException
from dvc.repo import Repo

from pipeline.base.children import child_process
from pipeline.base.errors import USER_ERROR_EXIT, MunseoError, TransientError
from pipeline.workspace.layout import Workspace
from pipeline.workspace.locks import IN_FLOW

_ADVICE = re.compile(
    r"To track the changes|git add|To enable auto|dvc config core|Use `dvc push`|Updating lock"
)
_one_repo = threading.Lock()  # DVC is not thread-safe


@contextmanager
def opened_repo(root: Path) -> Iterator[Repo]:
    with _one_repo, Repo(str(root), _wait_for_lock=True) as repo:
        yield repo


def stage_graph(workspace: Workspace) -> dict[str, list[str]]:
    """Each stage, with the stages that it needs, in an order in which they can run."""
    try:
        with opened_repo(workspace.root) as repo:
            graph = repo.index.graph  # its edges point upstream
            stages = [stage for stage in graph if not stage.is_data_source]  # those of `dvc add` have no name
            needs = {
                stage.name: {up.name for up in graph.successors(stage) if up in stages} for stage in stages
            }
    except DvcException as error:
        raise MunseoError(f"DVC can't read the pipeline: {error}", "Correct params.yaml.") from None
    for name, ensemble in (workspace.params.get("ensembles") or {}).items():
        if f"gather@{name}" in needs:  # dvc.yaml can name only four of its members
            needs[f"gather@{name}"] |= {f"train@{member}" for member in ensemble["members"]} & needs.keys()
    return {stage: sorted(needs[stage]) for stage in TopologicalSorter(needs).static_order()}


def is_up_to_date(root: Path, stage: str) -> bool:
    """Asked in this process, which saves starting DVC for each of many stages that have nothing to do."""
    try:
        with opened_repo(root) as repo:
            return not repo.status([_target(root, stage)])
    except DvcException:
        return False  # running it will say what is wrong


def commit_stage(root: Path, stage: str) -> None:
    """Record a stage's outputs in dvc.lock and the cache, as they are."""
    with opened_repo(root) as repo:
        repo.commit(_target(root, stage), force=True)


def add_to_cache(root: Path, files: list[Path]) -> None:
    """Cache outputs that were edited outside their stage. `dvc checkout` refuses to replace any that it lacks."""
    with opened_repo(root) as repo:
        for file in files:
            content = file.read_bytes()
            md5 = hashlib.md5(content, usedforsecurity=False).hexdigest()
            if not repo.cache.local.exists(md5):
                repo.cache.local.add_bytes(md5, content)


def _target(root: Path, stage: str) -> str:
    return f"{os.path.relpath(root / 'dvc.yaml')}:{stage}"


def run_dvc(
    root: Path,
    arguments: list[str],
    say: Callable[[str], None],
    in_flow: bool = True,
    threads: int | None = None,
) -> None:
    """Raises MunseoError for a user's mistake, and TransientError for anything that may go better next time."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    environment = {
        **os.environ,
        **({"OMP_NUM_THREADS": str(threads)} if threads else {}),
        IN_FLOW: "1" if in_flow else "",
        "PATH": path,
        "DVC_NO_ANALYTICS": "1",
        "PYTHONIOENCODING": "utf-8",
    }
    last: deque[str] = deque(maxlen=30)
    with child_process(
        [sys.executable, "-m", "dvc", "--wait-for-lock", *arguments],
        cwd=root,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        for line in map(str.rstrip, process.stdout or ()):
            if line and not _ADVICE.search(line):
                last.append(line)
                say(line)
        if process.wait() == 0:
            return
    ours = [line.removeprefix("Error: ") for line in last if line.startswith("Error: ")]
    reason = ours[-1] if ours else " ".join(list(last)[-2:])
    mistake = (
        any(line.endswith(f"exited with {USER_ERROR_EXIT}") for line in last)
        or "no remote specified" in reason
    )
    raise (MunseoError if mistake else TransientError)(reason)
