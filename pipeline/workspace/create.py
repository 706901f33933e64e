"""Make a workspace: git, DVC, dvc.yaml and params.yaml."""

import shutil
import subprocess
from pathlib import Path

from pipeline.base.errors import MunseoError
from pipeline.base.files import write_text

_DATA_FOLDERS = "checked collected combined crawled features gathered prepared runs tokenized"
IGNORED = (
    *("/.munseo/", "/mlflow.db*", "/mlartifacts/", "/models/", "/reports/", "/dvc_plots/"),
    *(f"/data/{folder}/" for folder in _DATA_FOLDERS.split()),
)
MERGE_RULE = "corrections/*.jsonl merge=union"
"""Git then keeps the lines of both sides, where two people have added to a corrections file."""
_DVC_CONFIG = "[core]\n    analytics = false\n    check_update = false\n"


def pipeline_file() -> Path:
    """Return Munseo's dvc.yaml: the wheel's copy, or the checkout's own."""
    packaged = Path(__file__).with_name("dvc.yaml")
    return packaged if packaged.exists() else Path(__file__).parents[2] / "dvc.yaml"


def refuse_existing(folder: Path) -> None:
    """Raise MunseoError unless a workspace can be made in the folder without losing anything."""
    if folder.exists() and not folder.is_dir():
        raise MunseoError(
            f"{folder} is a file.", "Name a folder for the workspace, and the data after --data."
        )
    for name in ("params.yaml", "dvc.yaml"):
        if (folder / name).exists():
            raise MunseoError(
                f"{folder} has a {name} already.", "Edit its params.yaml, or name another folder."
            )
    if shutil.which("git") is None:
        raise MunseoError("git is not installed, and DVC needs it.", "Install it from https://git-scm.com.")


def configure_git(folder: Path) -> None:
    """Have git ignore Munseo's outputs, and merge corrections without conflicts."""
    _add_lines(folder / ".gitignore", IGNORED)
    _add_lines(folder / ".gitattributes", (MERGE_RULE,))


def _add_lines(path: Path, lines: tuple[str, ...]) -> None:
    kept = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    if missing := [line for line in lines if line not in kept]:
        write_text(path, "\n".join([*kept, *missing, ""]))


def create_workspace(folder: Path, params: str) -> None:
    """Make a workspace whose params.yaml has this text. The folder's other files are kept, and not committed."""
    folder.mkdir(parents=True, exist_ok=True)

    def run(*command: str) -> None:
        done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace")
        if done.returncode:
            raise MunseoError(f"`{' '.join(command)}` failed in {folder}:", done.stderr.strip())

    if not (folder / ".git").exists():
        run("git", "init", "--quiet")
    if not (folder / ".dvc").exists():
        # What `dvc init` writes, without the seconds that starting DVC takes.
        write_text(folder / ".dvc" / ".gitignore", "/config.local\n/tmp\n/cache\n")
        write_text(folder / ".dvc" / "config", _DVC_CONFIG)
    (folder / ".dvcignore").touch()
    configure_git(folder)
    write_text(folder / "dvc.yaml", pipeline_file().read_text(encoding="utf-8"))
    write_text(folder / "params.yaml", params)

    # `dvc exp run` and `dvc metrics diff` need a commit to start from.
    ours = [".dvc", ".dvcignore", ".gitattributes", ".gitignore", "dvc.yaml", "params.yaml"]
    has_user = (
        subprocess.run(["git", "config", "user.email"], cwd=folder, capture_output=True).returncode == 0
    )
    identity = [] if has_user else ["-c", "user.name=Munseo", "-c", "user.email=munseo@localhost"]
    run("git", "add", *ours)
    run("git", *identity, "commit", "--quiet", "--message", "Start a Munseo workspace", "--", *ours)
