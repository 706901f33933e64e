"""Checks that a package gives its original's answers, with nothing but its own code and requirements."""

import json
import subprocess
import sys
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from pipeline.base.errors import MunseoError
from pipeline.runtime.prediction import Prediction

TOLERANCE = 1e-3
"""For probabilities. 32-bit arithmetic in another order stays far inside it, and quantized weights don't."""

# The import system's finders pass over the hidden modules, just as if they were not installed.
_SCRIPT = """
import json, sys
from pathlib import Path

given = json.load(sys.stdin)

class Hiding:
    def __init__(self, finder):
        self.finder = finder

    def find_spec(self, name, *rest):
        return None if name in given["hidden"] else self.finder.find_spec(name, *rest)

    def __getattr__(self, name):
        return getattr(self.finder, name)

sys.meta_path[:] = map(Hiding, sys.meta_path)
for name in given["hidden"]:
    sys.modules.pop(name, None)  # a .pth file may have imported it
sys.path.insert(0, given["package"])
import serve
from munseo_runtime.serving.standalone import packaged_source

print(json.dumps(packaged_source(Path(given["package"])).load().predict(given["texts"])))
"""


def hidden_modules(package: Path) -> list[str]:
    """The installed top-level modules that a fresh environment with the package's requirements would lack."""
    lines = (package / "requirements.txt").read_text(encoding="utf-8").splitlines()
    installed = _with_dependencies(Requirement(line) for line in lines if not line.startswith("#"))
    others = {
        module
        for module, owners in metadata.packages_distributions().items()
        if installed.isdisjoint(map(canonicalize_name, owners))
    }
    return sorted({"pipeline", *others} - sys.stdlib_module_names - {"serve"})


def _with_dependencies(requirements: Iterable[Requirement]) -> set[str]:
    seen: set[tuple[str, str]] = set()
    waiting = list(requirements)
    while waiting:
        requirement = waiting.pop()
        name = canonicalize_name(requirement.name)
        for extra in {"", *requirement.extras}:
            if (name, extra) not in seen:
                seen.add((name, extra))
                needs = map(Requirement, metadata.requires(name) or [])
                waiting += [
                    need for need in needs if not need.marker or need.marker.evaluate({"extra": extra})
                ]
    return {name for name, _ in seen}


def packaged_answers(package: Path, texts: list[str]) -> list[Prediction]:
    """The package's answers, from a process of its own."""
    given = {"package": str(package.resolve()), "hidden": hidden_modules(package), "texts": texts}
    done = subprocess.run(
        [sys.executable, "-P", "-B", "-c", _SCRIPT], input=json.dumps(given).encode(), capture_output=True
    )
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().splitlines() or [f"exit status {done.returncode}"]
        raise MunseoError(f"The package does not run by itself, so it was not written ({said[-1]}).")
    return json.loads(done.stdout.splitlines()[-1])


def compare(original: list[Prediction], packaged: list[Prediction], remedy: str = "") -> float:
    """The largest difference in a probability. Answers that differ are an error."""
    gaps = [_gap(*pair) for pair in zip(original, packaged, strict=True)]
    if wrong := [gap for gap in gaps if not gap <= TOLERANCE]:
        raise MunseoError(
            f"The package's answers differ from the model's for {len(wrong):,} of {len(gaps):,} texts, "
            "so it was not written.",
            remedy,
        )
    return max(gaps)


def _gap(original: Any, packaged: Any) -> float:
    """The largest difference between two answers' probabilities, or infinity if they differ in anything else."""
    figures = ("scores", "confidence")
    if any(original.get(key) != packaged.get(key) for key in {*original, *packaged} if key not in figures):
        return float("inf")
    pairs = [(score, packaged["scores"][label]) for label, score in original.get("scores", {}).items()]
    pairs.append((original.get("confidence", 0), packaged.get("confidence", 0)))
    return float(np.abs(np.diff(pairs)).max())
