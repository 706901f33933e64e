"""A real workspace, driven by the real commands."""

import importlib
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import sysconfig
import time
from contextlib import chdir, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil
import pytest
from ruamel.yaml import YAML

from pipeline.workspace.layout import Workspace

# Python reads an editable install's path in the locale's encoding, before any of Munseo runs.
needs_ascii_checkout = pytest.mark.skipif(
    not __file__.isascii(), reason="Python can't start in this locale here"
)


def wait_for(condition, seconds=180, pause=0.02):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return found


def kill_family(process):
    """kill -9, as a power cut would: no process gets to react to another's death."""
    with suppress(psutil.NoSuchProcess):
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
        for act in (psutil.Process.suspend, psutil.Process.kill):
            for member in family:
                with suppress(psutil.NoSuchProcess):
                    act(member)
        process.wait()
        psutil.wait_procs(family, 10)


@dataclass
class Project:
    root: Path
    env: dict = field(default_factory=dict)

    def options(self):
        path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
        identity = {
            f"GIT_{who}_{what}": "munseo@localhost"
            for who in ("AUTHOR", "COMMITTER")
            for what in ("NAME", "EMAIL")
        }
        env = {**os.environ, "PATH": path, "OMP_NUM_THREADS": "1", **identity, **self.env}
        return {"cwd": self.root, "env": env, "encoding": "utf-8"}

    def command(self, words):
        return [shutil.which(words[0], path=self.options()["env"]["PATH"]) or words[0], *map(str, words[1:])]

    def run(self, *words, ok=True, stdin=""):
        done = subprocess.run(self.command(words), input=stdin, capture_output=True, **self.options())
        assert (done.returncode == 0) == ok, done.stdout + done.stderr
        return done

    @contextmanager
    def started(self, *words):
        """Yields the process, and a function that gives its output so far."""
        log = self.root.parent / f"{time.monotonic_ns()}.log"
        with log.open("wb") as file:
            process = subprocess.Popen(self.command(words), stdout=file, stderr=file, **self.options())
        try:
            yield process, lambda: log.read_text(encoding="utf-8", errors="replace")
        finally:
            kill_family(process)
            print(log.read_text(encoding="utf-8", errors="replace"))

    def repro(self, *targets):
        """The stages that ran."""
        return set(re.findall(r"Running stage '(.+?)'", self.run("dvc", "repro", *targets).stdout))

    def run_stages(self):
        """Run the data sets' and classifiers' stages in this process, which spares each its imports."""
        workspace = Workspace.find(self.root)
        steps = [("check",), ("collect",)]
        for section, stages in [
            ("datasets", ("prepare", "tokenize")),
            ("models", ("train", "evaluate", "promote")),
            ("ensembles", ("gather", "combine", "promote")),
        ]:
            steps += [(stage, name) for name in workspace.params[section] for stage in stages]
        with chdir(self.root):
            for stage, *name in [*steps, ("report",)]:
                importlib.import_module(f"pipeline.stages.{stage}").run(workspace, *name)

    def predict(self, name, texts):
        return [
            json.loads(line)
            for line in self.run("munseo", "predict", name, stdin="\n".join(texts) + "\n").stdout.splitlines()
        ]

    @contextmanager
    def params(self):
        yaml, path = YAML(), self.root / "params.yaml"
        yield (params := yaml.load(path))
        yaml.dump(params, path)

    def json(self, path):
        return json.loads((self.root / path).read_text(encoding="utf-8"))

    def sql(self, query, *values):
        with closing(sqlite3.connect(self.root / "mlflow.db")) as db:
            return db.execute(query, values).fetchall()

    def copy(self, target):
        return Project(Path(shutil.copytree(self.root, target)))

    def python(self, code, *arguments):
        return self.run(sys.executable, "-c", code, *arguments).stdout
