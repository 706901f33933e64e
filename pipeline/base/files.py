"""Atomic writes, content hashes, and JSON files that carry a format version."""

import ctypes
import hashlib
import json
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from typing import Any, TypeVar

from pipeline.base.errors import MunseoError

_DRAFT = re.compile(r"\.(?P<kind>partial|old)-(?P<pid>\d{1,9})-(?P<name>.*)")
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2  # Linux's constants for renameat2

AnyPath = TypeVar("AnyPath", bound=PurePath)


def real_path(path: Path) -> Path:
    """Resolve a path, but keep the letter of a mapped network drive on Windows."""
    return keep_drive_letter(Path(os.path.abspath(path)), path.resolve())  # noqa: PTH100 (follows no link)


def keep_drive_letter(absolute: AnyPath, resolved: AnyPath) -> AnyPath:
    """Prefer `Z:\\work` to the `\\\\server\\share\\work` that it resolves to, where DVC's shell can't run."""
    is_mapped = absolute.drive.endswith(":") and resolved.drive.startswith("\\\\")
    return absolute if is_mapped else resolved


def draft_prefix(kind: str = "partial") -> str:
    """Return how the names of this process's unfinished files start. `old` marks one that is being replaced."""
    return f".{kind}-{os.getpid()}-"


def _sibling(path: Path, kind: str) -> Path:
    return path.with_name(draft_prefix(kind) + path.name)


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _clear_dead_drafts_of(path)
    draft = _sibling(path, "partial")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder to fill, which replaces `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _clear_dead_drafts_of(path)
    draft = _sibling(path, "partial")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    try:
        yield draft
        if path.exists():
            _swap(draft, path)
        else:
            draft.replace(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _swap(draft: Path, path: Path) -> None:
    """Make two folders change places. Linux's own file systems do it in one step, so `path` is never missing."""
    exchange = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    if exchange and exchange(_AT_FDCWD, bytes(draft), _AT_FDCWD, bytes(path), _RENAME_EXCHANGE) == 0:
        return
    _swap_in_steps(draft, path)


def _swap_in_steps(draft: Path, path: Path) -> None:
    """After a kill between the steps, the next write to `path` or `remove_dead_drafts` puts the old one back."""
    old = path.replace(_sibling(path, "old"))
    try:
        draft.replace(path)
    except BaseException:
        old.replace(path)
        raise
    old.replace(draft)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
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
    """Return a short, stable hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def remove_dead_drafts(folder: Path, depth: int = 4) -> None:
    """Clear away what killed processes left half-written in a folder, down to `depth` levels."""
    if not depth or not folder.is_dir():
        return
    for path in list(folder.iterdir()):
        if draft := _DRAFT.fullmatch(path.name):
            _clear_if_dead(path, draft)
        else:
            remove_dead_drafts(path, depth - 1)


def _clear_dead_drafts_of(path: Path) -> None:
    for sibling in list(path.parent.glob(".*-*-*")):
        draft = _DRAFT.fullmatch(sibling.name)
        if draft and draft["name"] == path.name:
            _clear_if_dead(sibling, draft)


def _clear_if_dead(path: Path, draft: re.Match[str]) -> None:
    """Delete a dead process's draft. An old folder whose successor never arrived is put back instead."""
    if _is_running(int(draft["pid"])):
        return
    original = path.with_name(draft["name"]) if draft["kind"] == "old" else None
    with suppress(FileNotFoundError, PermissionError):  # another process was quicker, or another user owns it
        if original and not original.exists():
            path.replace(original)
        elif path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _is_running(pid: int) -> bool:
    if sys.platform == "win32":
        import psutil

        return psutil.pid_exists(pid)
    try:  # a package has no psutil
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        return True
    return True
