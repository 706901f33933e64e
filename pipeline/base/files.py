"""Atomic writes, content hashes, and JSON files that carry a format version."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pipeline.base.errors import MunseoError


def draft_prefix(kind: str = "partial") -> str:
    """Starts the name of whatever this process has not finished writing."""
    return f".{kind}-{os.getpid()}-"


def _sibling(path: Path, kind: str) -> Path:
    return path.with_name(draft_prefix(kind) + path.name)


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = _sibling(path, "partial")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder to fill, which replaces `path` only if the block ends well."""
    draft, old = _sibling(path, "partial"), _sibling(path, "old")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        yield draft
        if path.exists():
            path.replace(old)
        draft.replace(path)
        shutil.rmtree(old, ignore_errors=True)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    with atomic_file(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: Any, *, indent: int | None = 1) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=indent, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except ValueError as error:
        raise MunseoError(f"{path} is damaged ({error}).", "Restore it, or build it again.") from None


def check_format(found: object, supported: int, what: str) -> None:
    """Refuse stored data whose format version this release does not know."""
    if not isinstance(found, int) or not 1 <= found <= supported:
        raise MunseoError(
            f"{what} has format version {found}, and this Munseo reads up to version {supported}.",
            "Upgrade Munseo to open it.",
        )


def read_versioned(path: Path, supported: int) -> dict[str, Any]:
    """Read a JSON object whose `format` key holds its version."""
    stored: dict[str, Any] = read_json(path)
    check_format(stored.get("format"), supported, str(path))
    return stored


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(value: Any) -> str:
    """A short, stable hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def remove_dead_drafts(folder: Path, depth: int = 4) -> None:
    """Delete what killed processes left half-written under `folder`."""
    import psutil

    for path in folder.iterdir() if folder.is_dir() and depth else ():
        draft = re.match(r"\.(?:partial|old)-(\d+)-", path.name)
        if draft is None:
            remove_dead_drafts(path, depth - 1)
        elif not psutil.pid_exists(int(draft[1])):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
