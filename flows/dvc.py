"""What the flow asks of DVC: the graph, whether a stage is up to date, and running one."""

import os
import re
import subprocess
import sys
import sysconfig
from collections import deque
from collections.abc import Callable
from graphlib import TopologicalSorter
from pathlib import Path

from dvc.exceptions import DvcException
from dvc.repo import Repo

from pipeline.base.children import child_process
from pipeline.base.errors import USER_ERROR_EXIT, MunseoError, TransientError
from pipeline.workspace.locks import IN_FLOW

_ADVICE = re.compile(
    r"To track the changes|git add|To enable auto|dvc config core|Use `dvc push`|Updating lock"
)


def stage_graph(root: Path) -> dict[str, list[str]]:
    """Each stage, with the stages that it needs, in an order in which they can run."""
    try:
        with Repo(str(root)) as repo:
            graph = repo.index.graph  # its edges point upstream
            needs = {stage.name: sorted(up.name for up in graph.successors(stage)) for stage in graph}
    except DvcException as error:
        raise MunseoError(f"DVC can't read the pipeline: {error}", "Correct params.yaml.") from None
    return {stage: needs[stage] for stage in TopologicalSorter(needs).static_order()}


def is_up_to_date(root: Path, stage: str) -> bool:
    """Asked in this process, which saves starting DVC for each of many stages that have nothing to do."""
    try:
        with Repo(str(root), _wait_for_lock=True) as repo:
            return not repo.status([f"{os.path.relpath(root / 'dvc.yaml')}:{stage}"])
    except DvcException:
        return False  # running it will say what is wrong


def run_dvc(root: Path, arguments: list[str], say: Callable[[str], None], in_flow: bool = True) -> None:
    """Raises MunseoError for a user's mistake, and TransientError for anything that may go better next time."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    environment = {
        **os.environ,
        IN_FLOW: "1" * in_flow,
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
