"""Fingerprints of the code that a stage imports and of the files that it reads."""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import xxhash

from pipeline.base.errors import MunseoError
from pipeline.base.files import digest, read_json, write_json

_PACKAGE = Path(__file__).parents[1]
_TEMPLATE = re.compile(r'"([\w.]+\.j2)"')


def code_fingerprint(*modules: str) -> str:
    """Covers these modules, all of Munseo that they import, and the templates that they name.

    A component that is picked from a table is not imported, so the caller names it too.
    """
    files: set[Path] = set()
    waiting = [path for module in modules if (path := _source(module.partition(":")[0]))]
    while waiting:
        if (path := waiting.pop()) not in files:
            files.add(path)
            waiting.extend(_needs(path))
    return digest({path.relative_to(_PACKAGE).as_posix(): _source_hash(path) for path in files})


@cache
def package_fingerprint() -> str:
    return digest(
        [_source_hash(path) for path in sorted(_PACKAGE.rglob("*")) if path.suffix in (".py", ".j2")]
    )


@cache
def _source(module: str) -> Path | None:
    package, *parts = module.split(".")
    path = _PACKAGE.joinpath(*parts).with_suffix(".py")
    return path if package == _PACKAGE.name and parts and path.is_file() else None


@cache
def _source_hash(path: Path) -> str:
    return xxhash.xxh3_64_hexdigest(path.read_bytes().replace(b"\r\n", b"\n"))


@cache
def _needs(path: Path) -> list[Path]:
    if path.suffix != ".py":
        return []
    text = path.read_text(encoding="utf-8")
    found: list[Path | None] = [file for name in _TEMPLATE.findall(text) for file in path.parent.rglob(name)]
    for node in _statements(ast.parse(text)):
        if isinstance(node, ast.Import):
            found += [_source(alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            found += [_source(node.module), *(_source(f"{node.module}.{alias.name}") for alias in node.names)]
    return [need for need in found if need]


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    if not (isinstance(node, ast.If) and isinstance(node.test, ast.Name) and node.test.id == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                yield from _statements(child)


class ContentHashes:
    """Hashes of files and folders. One is read again only when a size or a modification time has changed."""

    def __init__(self, memory: Path) -> None:
        self._memory = memory
        self._known: dict[str, list[str]] = read_json(memory) if memory.exists() else {}

    def __call__(self, path: Path) -> str:
        try:
            files = _files(path)
            looks = digest(
                [
                    (str(file), (stat := file.stat()).st_size, stat.st_mtime_ns, stat.st_ctime_ns)
                    for file in files
                ]
            )
            if self._known.get(str(path), [""])[0] != looks:
                self._known[str(path)] = [looks, _hash(path, files)]
                write_json(self._memory, self._known)
        except PermissionError as error:
            raise MunseoError(
                f"Could not read {error.filename}.", "Close it elsewhere, or mend its permissions."
            ) from None
        return self._known[str(path)][1]


def content_hash(path: Path) -> str:
    return _hash(path, _files(path))


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    # Hidden files are no data, and a workspace inside the folder would change with every run.
    return [
        file
        for child in sorted(path.iterdir())
        if not child.name.startswith(".") and child.exists() and not (child / "dvc.yaml").exists()
        for file in _files(child)
    ]


def _hash(root: Path, files: Iterable[Path]) -> str:
    hasher = xxhash.xxh3_64()
    for path in files:
        hasher.update(f"{path.relative_to(root).as_posix()}:{path.stat().st_size}:".encode(errors="replace"))
        with path.open("rb") as file:
            while chunk := file.read(1 << 20):
                hasher.update(chunk)
    return hasher.hexdigest()
