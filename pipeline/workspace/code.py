"""Fingerprints of the code that decides a stage's result: Munseo's own, and the libraries' versions."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import xxhash

from pipeline.base.files import digest

_PACKAGE = Path(__file__).parents[1]
_TEMPLATE = re.compile(r"[\w.]+\.j2")

# Modules, and packages, that can't change what a stage computes. What only they import doesn't count either.
_INERT = (
    *("base.children", "base.console", "base.errors", "base.extras", "base.files", "base.lazy"),
    *("base.locate", "base.ports", "base.settings"),
    # Tables of components. The component that an entry picks is named to `code_needs`.
    *("models", "embeddings.methods", "text.tokenizers.table"),
    *("cluster.connect", "cluster.settings", "cluster.tokenize", "cluster.ranks", "text.token_cache"),
    *("tracking", "workspace", "training.placement", "training.search"),
)
# Loaded with a model, but used only once it is trained.
_INERT_IN_TRAINING = (
    *("report", "runtime.occlusion", "runtime.prediction", "runtime.vocabulary_linear", "runtime.model"),
    *("text.align", "text.explanation", "records"),
)
_LIBRARIES = {
    "charset_normalizer": "charset-normalizer",
    "kiwipiepy": "kiwipiepy",
    "numba": "numba",
    "numpy": "numpy",
    "python_calamine": "python-calamine",
    "scipy": "scipy",
    "sentence_transformers": "sentence-transformers",
    "sklearn": "scikit-learn",
    "torch": "torch",
    "transformers": "transformers",
}
"""The libraries whose version can change a result, from the name that is imported to the one that is installed."""


@dataclass(frozen=True)
class _Module:
    hash: str
    imports: list[str]
    templates: list[Path]


def code_needs(*modules: str) -> dict[str, Any]:
    """Find the code that these modules depend on.

    Args:
        modules: Dotted names. A component that is picked from a table is not imported, so name it too.

    Returns:
        `code`, a hash of the modules and of all that they import and render, and the `libraries` among that.
    """
    inert = _INERT + (_INERT_IN_TRAINING if "pipeline.stages.train" in modules else ())
    hashes, libraries = {}, set()
    waiting = [module.partition(":")[0] for module in modules]
    while waiting:
        name = waiting.pop()
        package, _, inside = name.partition(".")
        if package in _LIBRARIES:
            libraries.add(_LIBRARIES[package])
        is_inert = any(f"{inside}.".startswith(f"{prefix}.") for prefix in inert)
        if package == _PACKAGE.name and not is_inert and name not in hashes and (module := _read(inside)):
            hashes[name] = module.hash
            hashes |= {path.name: _file_hash(path) for path in module.templates}
            waiting += module.imports
    return {"code": digest(hashes), "libraries": sorted(libraries)}


@cache
def minor_version(library: str) -> str:
    """Return a library's version without its patch, such as `2.13`. A patch release is trusted to change no result."""
    return ".".join(metadata.version(library).split(".")[:2])


@cache
def package_fingerprint() -> str:
    """Hash every byte of Munseo's code. It is quick, since it parses nothing."""
    files = sorted(path for suffix in ("py", "j2") for path in _PACKAGE.rglob(f"*.{suffix}"))
    return digest([_file_hash(path) for path in files])


def _file_hash(path: Path) -> str:
    return xxhash.xxh3_64_hexdigest(path.read_bytes().replace(b"\r\n", b"\n"))


@cache
def _read(inside: str) -> _Module | None:
    """Parse a module, named from inside `pipeline`. Returns None for a package, or a name that is no module."""
    path = _PACKAGE.joinpath(*inside.split(".")).with_suffix(".py")
    if not inside or not path.is_file():
        return None
    source = path.read_text(encoding="utf-8")
    tree, imports = ast.parse(source), []
    for statement in _strip(tree):
        if isinstance(statement, ast.Import):
            imports += [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom) and statement.module:
            imports += [statement.module, *(f"{statement.module}.{alias.name}" for alias in statement.names)]
    code = ast.unparse(tree)
    names = _TEMPLATE.findall(code) if ".j2" in code else []
    templates = [file for name in names for file in path.parent.rglob(name)]
    return _Module(xxhash.xxh3_64_hexdigest(code.encode(errors="surrogatepass")), imports, templates)


def _strip(node: ast.AST) -> Iterator[ast.AST]:
    """Remove docstrings and `if TYPE_CHECKING:` blocks from a tree, and yield the statements that remain."""
    for name in ("body", "orelse", "finalbody", "handlers", "cases"):
        if block := getattr(node, name, None):
            block[:] = [statement for statement in block if not _never_runs(statement)]
            for statement in block:
                yield statement
                yield from _strip(statement)


def _never_runs(statement: ast.AST) -> bool:
    if isinstance(statement, ast.If):
        return isinstance(statement.test, ast.Name) and statement.test.id == "TYPE_CHECKING"
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
