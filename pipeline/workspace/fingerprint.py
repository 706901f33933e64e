"""Fingerprints of the files that a stage reads."""

from collections.abc import Iterable
from pathlib import Path

import xxhash

from pipeline.base.errors import MunseoError
from pipeline.base.files import digest, read_json, write_json
from pipeline.base.walk import data_files
from pipeline.workspace.layout import Workspace


class ContentHashes:
    """Hashes files and folders, and caches the hashes for as long as their sizes and times stay the same."""

    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._known: dict[str, list[str]] = read_json(cache) if cache.exists() else {}

    def __call__(self, path: Path) -> str:
        try:
            files = data_files(path)
            stamp = digest([_size_and_times(file) for file in files])
            if self._known.get(str(path), [""])[0] != stamp:
                self._known[str(path)] = [stamp, _hash(path, files)]
                write_json(self._cache, self._known)
        except PermissionError as error:
            raise MunseoError(
                f"Could not read {error.filename}.", "Close it elsewhere, or fix its permissions."
            ) from None
        return self._known[str(path)][1]


def content_hash(path: Path) -> str:
    """Hash a file, or the data files in a folder."""
    return _hash(path, data_files(path))


def training_fingerprint(workspace: Workspace, name: str) -> str:
    """Hash the code, settings, documents and features of a `models` entry."""
    inputs = [workspace.documents(workspace.dataset_of(name)), workspace.features_of(name)]
    hashes = [content_hash(path) for path in inputs if path]
    return digest([read_json(workspace.checked("train", name)), hashes])


def _size_and_times(file: Path) -> tuple[str, int, int, int]:
    stat = file.stat()
    return str(file), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def _hash(root: Path, files: Iterable[Path]) -> str:
    hasher = xxhash.xxh3_64()
    for path in files:
        hasher.update(f"{path.relative_to(root).as_posix()}:{path.stat().st_size}:".encode(errors="replace"))
        with path.open("rb") as file:
            while chunk := file.read(1 << 20):
                hasher.update(chunk)
    return hasher.hexdigest()
