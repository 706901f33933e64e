"""Which files of a folder are data. The reader, the crawler and the fingerprints all ask here."""

import re
from collections.abc import Iterator
from pathlib import Path

# Hidden files, Office's lock files, and what macOS, Windows and Python leave behind.
_JUNK = re.compile(r"(?:^|/)(?:\.|~\$|(?:__MACOSX|__pycache__|Thumbs\.db|desktop\.ini)(?:/|$))")
_WORKSPACE_FILES = re.compile(
    r"(?:params|dvc)\.yaml|dvc\.lock|mlflow\.db.*|mlartifacts|models|reports|dvc_plots|corrections"
    r"|data/(?:checked|collected|combined|crawled|features|gathered|prepared|runs|tokenized)"
)


def data_files(path: Path) -> list[Path]:
    """The files at or under `path`, sorted, without junk and without what a workspace writes.

    A workspace inside the folder is left out whole. If the folder is itself a workspace, or a workspace's
    `data` folder, only Munseo's own files are. Links are followed, unless they lead back up.
    """
    if not path.is_dir():
        return [path]
    real = path.resolve()
    workspace = next((folder for folder in (real, real.parent) if is_workspace(folder)), None)
    return list(_walk(path, workspace, ()))


def is_junk(name: str) -> bool:
    """Whether a file's name, or its path with `/` inside an archive, marks it as no data."""
    return bool(_JUNK.search(name))


def _walk(folder: Path, workspace: Path | None, above: tuple[Path, ...]) -> Iterator[Path]:
    real = folder.resolve()
    if real in above:
        return
    for child in sorted(folder.iterdir()):
        if is_junk(child.name) or (workspace and _belongs_to(workspace, real / child.name)):
            continue
        if child.is_file():
            yield child
        elif child.is_dir() and not is_workspace(child):
            yield from _walk(child, workspace, (*above, real))


def is_workspace(folder: Path) -> bool:
    """Whether `folder` is the root of a workspace."""
    return (folder / "dvc.yaml").is_file() and (folder / "params.yaml").is_file()


def _belongs_to(workspace: Path, path: Path) -> bool:
    return path.is_relative_to(workspace) and bool(
        _WORKSPACE_FILES.fullmatch(path.relative_to(workspace).as_posix())
    )
