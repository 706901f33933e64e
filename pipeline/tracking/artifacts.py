"""Registered models on the local disk. Versions share the files that they have in common."""

import filecmp
import shutil
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from pipeline.base.files import atomic_folder

MODEL = "model"
"""A run's artifact that holds its pyfunc model."""
MUNSEO_FOLDER = "data/munseo"
"""Where in a pyfunc model Munseo's own folder is."""


def local_path(uri: str) -> Path | None:
    """Return the path of a `file:` address, or None for an address on a server."""
    return Path(url2pathname(urlsplit(uri).path)) if uri.startswith("file:") else None


def files_in(folder: Path) -> list[Path]:
    """List the files in a folder and its subfolders."""
    return [path for path in folder.rglob("*") if path.is_file()]


def store_linked(source: Path, target: Path, others: Iterable[Path]) -> None:
    """Copy a folder. A file that one of the `others` has too becomes a hard link to that one.

    An encoder and Munseo's code are the same every night, and would be most of each version.
    """
    stored = defaultdict(list)
    for folder in others:
        for path in files_in(folder):
            stored[path.name, path.stat().st_size].append(path)

    def link_or_copy(file: str, copy: str) -> None:
        for twin in stored[Path(file).name, Path(file).stat().st_size]:
            with suppress(OSError):  # some file systems have no hard links
                if filecmp.cmp(file, twin, shallow=False):
                    Path(copy).hardlink_to(twin)
                    return
        shutil.copyfile(file, copy)

    with atomic_folder(target) as draft:
        shutil.copytree(source, draft, copy_function=link_or_copy, dirs_exist_ok=True)
