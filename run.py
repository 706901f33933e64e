#!/usr/bin/env python3
"""Build .venv from the pinned requirements, then run `dvc repro` in it.

python3 run.py            the pipeline
python3 run.py pytest     any other command, in the same environment

This file needs only Python's standard library.
"""

from __future__ import annotations

import ast
import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(SCRIPTS / ("python.exe" if os.name == "nt" else "python"))
REQUIREMENTS = ROOT / "requirements.txt"
STAMP = VENV / "installed.sha256"


def pip_settings() -> dict[str, str]:
    """The user's pip configuration. The environment wins over [install], and that over [global]."""
    listing = subprocess.run([PYTHON, "-m", "pip", "config", "list"], capture_output=True, text=True).stdout
    found = dict(line.split("=", 1) for line in listing.splitlines() if "=" in line)
    return {
        key[len(section) :]: ast.literal_eval(value)
        for section in ("global.", "install.", ":env:.")
        for key, value in found.items()
        if key.startswith(section)
    }


def uv_environment(pip: dict[str, str]) -> dict[str, str]:
    """uv installs several times faster than pip, but doesn't read pip's settings by itself."""
    passed = {
        "UV_INDEX_URL": pip.get("index-url"),
        "UV_EXTRA_INDEX_URL": " ".join(pip.get("extra-index-url", "").split()),
        "UV_FIND_LINKS": ",".join(pip.get("find-links", "").split()),
        "UV_INSECURE_HOST": " ".join(pip.get("trusted-host", "").split()),
        "UV_HTTP_TIMEOUT": (pip.get("timeout") or pip.get("default-timeout", "")).partition(".")[0],
        "UV_INDEX_STRATEGY": "unsafe-best-match",  # as pip does: any index may hold the pinned version
        "SSL_CERT_FILE": pip.get("cert"),
        "HTTPS_PROXY": pip.get("proxy"),
    }
    return {**{key: value for key, value in passed.items() if value}, **os.environ}


def install() -> None:
    # The path is part of the stamp, since an environment that was moved no longer works.
    wanted = hashlib.sha256(
        REQUIREMENTS.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)
    ).hexdigest()
    if STAMP.exists() and STAMP.read_text() == wanted:
        return
    if not (3, 11) <= sys.version_info[:2] <= (3, 13):
        sys.exit(
            f"Munseo needs Python 3.11 to 3.13, and this is {sys.version.split()[0]}. Run run.py with one of those."
        )
    print("Installing into .venv. This takes a few minutes the first time.", file=sys.stderr, flush=True)
    moved = (SCRIPTS / "activate").exists() and os.fsencode(VENV) not in (SCRIPTS / "activate").read_bytes()
    try:
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt", clear=moved and os.name != "nt")
        pip = pip_settings()
        uv = next(
            line.split()[0] for line in REQUIREMENTS.read_text().splitlines() if line.startswith("uv==")
        )
        subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", "--quiet", uv], check=True)
        command = [PYTHON, "-m", "uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", PYTHON]
        command += ["--no-index"] * (pip.get("no-index", "").lower() in ("1", "true", "yes", "on"))
        subprocess.run(
            [*command, "-r", REQUIREMENTS.name, "-e", "."], cwd=ROOT, env=uv_environment(pip), check=True
        )
    except subprocess.CalledProcessError:
        sys.exit("The installation failed; the cause is above. Fix it and run this again.")
    STAMP.write_text(wanted)


def main() -> int:
    install()
    path = os.pathsep.join([str(SCRIPTS), os.environ.get("PATH", "")])
    environment = {**os.environ, "PATH": path, "VIRTUAL_ENV": str(VENV), "DVC_NO_ANALYTICS": "1"}

    def run(name: str, *arguments: str, cwd: Path | None = None) -> int:
        program = shutil.which(name, path=path)
        if program is None:
            sys.exit(f"There is no command '{name}' in .venv or on PATH.")
        if os.name != "nt" and cwd is None:
            os.execve(program, [program, *arguments], environment)  # so that signals reach the command itself
        return subprocess.run([program, *arguments], cwd=cwd, env=environment).returncode

    if sys.argv[1:]:
        return run(*sys.argv[1:])
    if not (ROOT / ".git").exists():  # an unpacked archive; DVC needs a repository
        run("git", "init", "--quiet", cwd=ROOT)
    summary = ROOT / "reports" / "summary.json"
    before = summary.exists() and summary.stat().st_mtime_ns
    code = run("dvc", "repro", cwd=ROOT)
    if (
        code == 0 and summary.stat().st_mtime_ns == before
    ):  # nothing had changed, so no stage printed the table
        return run("munseo", "results", cwd=ROOT)
    return code


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
