"""A Korean `linear` model in use: its package, the server under load, and `munseo predict`.

It learns from 2,000 NSMC reviews and is sent the test reviews. The workspaces are kept under benchmarks/work, so
delete benchmarks/work/serving after a change to how models are stored. Installing the package needs a package index.
"""

import json
import os
import subprocess
import sys
import sysconfig
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from benchmarks.corpora import WORK, arguments, read_nsmc
from benchmarks.load import CLIENTS, LATENCY, Server, ask, latency, loaded, started
from benchmarks.measure import print_table, timed
from pipeline.corpus.write import write_rows

NAME = "nsmc-linear"
_TRAINING_ROWS = 2000
_LOAD_SECONDS = 6


def where(folder: Path, checkout: Path | None = None) -> dict[str, Any]:
    """The options that run a command in `folder`, with this Munseo or with another checkout's."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    code = (checkout or Path(__file__).parents[1]).resolve()
    quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "DVC_NO_ANALYTICS": "1"}
    return {"cwd": folder, "env": {**os.environ, **quiet, "PATH": path, "PYTHONPATH": str(code)}}


def run(options: dict[str, Any], *command: object, stdin: str = "") -> float:
    """Returns the command's CPU seconds."""
    before = sum(psutil.Process().cpu_times()[2:4])
    done = subprocess.run(list(map(str, command)), input=stdin.encode(), capture_output=True, **options)
    if done.returncode:
        raise SystemExit(done.stderr.decode(errors="replace"))
    return sum(psutil.Process().cpu_times()[2:4]) - before


def workspace(data_dir: Path, checkout: Path | None) -> dict[str, Any]:
    """Train and register the model, the first time. This checkout's gets a second version, from twice the rows."""
    folder = WORK / "serving" / ("release" if checkout else "current")
    options = where(folder, checkout)
    if not (folder / "done").exists():
        texts, labels = read_nsmc(data_dir, "train")
        rows = [{"text": text, "label": label} for text, label in zip(texts, labels, strict=True)]
        for count in [_TRAINING_ROWS] if checkout else [_TRAINING_ROWS // 2, _TRAINING_ROWS]:
            write_rows(folder / "nsmc.csv", rows[:count])
            if not (folder / "params.yaml").exists():
                run(options, "munseo", "init", ".", "--data", "nsmc.csv", "--models", "linear")
            run(options, "dvc", "repro", f"promote@{NAME}")
        (folder / "done").touch()
    return options


def installed_package(here: dict[str, Any], model: str, scratch: Path) -> tuple[list[str], float]:
    """The command that serves a new package from a fresh environment, and the megabytes of both."""
    package, venv = scratch / "package", scratch / "venv"
    python = venv / ("Scripts" if os.name == "nt" else "bin") / "python"
    run(here, "munseo", "package", model, "--out", package)
    run(here, "uv", "venv", "--python", sys.executable, venv)
    run(here, "uv", "pip", "install", "-p", python, "--compile-bytecode", "-r", package / "requirements.txt")
    size = sum(path.lstat().st_size for path in scratch.rglob("*") if path.is_file())
    return [str(python), "-E", str(package / "serve.py")], size / 1e6


def throughput(name: str, server: Server, texts: list[str], size: int) -> list[object]:
    with loaded(server, texts[-5000:], size):  # Java compiles as it goes
        time.sleep(_LOAD_SECONDS / 3)
    began, cpu = time.perf_counter(), server.cpu_seconds()
    with loaded(server, texts[:-5000], size) as replies:
        time.sleep(_LOAD_SECONDS)
    spent = time.perf_counter() - began, server.cpu_seconds() - cpu
    rates = [f"{len(replies) * size / seconds:,.0f}" for seconds in spent]
    return [name, f"{server.start_seconds:.1f}", size, *latency(replies), *rates]


def throughput_rows(
    package: list[str], release: dict[str, Any] | None, texts: list[str]
) -> Iterator[list[object]]:
    with started(package, stderr=subprocess.DEVNULL) as server:
        for size in (1, 32):
            yield throughput("The package", server, texts, size)
    if release:
        model = next(release["cwd"].glob("mlartifacts/**/MLmodel")).parent
        command = ["mlflow", "models", "serve", "--env-manager", "local", "--model-uri", str(model)]
        with started(command, stderr=subprocess.DEVNULL, **release) as server:
            yield throughput("`mlflow models serve`, the release's model", server, texts, 32)


def promotion_row(here: dict[str, Any], model: str, texts: list[str]) -> list[object]:
    """Single texts from every client, beside two huge requests and, for an alias, a rollback and a promotion."""
    huge = [(texts * 2)[:10_000], [" ".join(texts * 3)[:3_600_000]]]  # the most rows, and a text of 9 MB
    moves = [["rollback", NAME], ["promote", f"{NAME}@2"]] if "@" in model else []
    with (
        started(["munseo", "serve", model], stderr=subprocess.DEVNULL, **here) as server,
        loaded(server, texts, 1) as replies,
    ):
        time.sleep(1)
        for command in moves:
            before = replies[-1].version
            run(here, "munseo", *command)
            deadline = time.monotonic() + 30
            while replies[-1].version == before and time.monotonic() < deadline:
                time.sleep(0.05)
        with closing(server.connect()) as connection:
            large = [ask(connection, request) for request in huge]
    versions = ", ".join(sorted({str(reply.version) for reply in replies}))
    return [*latency(replies), versions, *(f"{r.seconds:.1f}" if r.is_right else "failed" for r in large)]


def cold_row(name: str, options: dict[str, Any], model: str, runs: int) -> list[object]:
    """The last of some runs, so that Python's bytecode is compiled."""
    for _ in range(runs):
        began = time.perf_counter()
        cpu = run(options, "munseo", "predict", model, stdin="정말 재미있어요\n")
    return [name, f"{time.perf_counter() - began:.2f}", f"{cpu:.2f}"]


def file_rows(here: dict[str, Any], model: str, texts: list[str], most: int) -> Iterator[list[object]]:
    for count in (most // 10, most):
        with TemporaryDirectory() as folder:
            source, answers = Path(folder, "in.jsonl"), Path(folder, "out.jsonl")
            with source.open("w", encoding="utf-8") as file:
                # The number makes every row new to a tokenizer, as a real file's rows would be.
                for number, text in enumerate(islice(cycle(texts), count)):
                    file.write(json.dumps({"text": f"{text} {number}"}) + "\n")
            with answers.open("wb") as out:
                seconds, peak = timed(["munseo", "predict", model, str(source)], stdout=out, **here)
            with answers.open("rb") as lines:
                yield [f"{count:,}", f"{sum(1 for _ in lines):,}", f"{seconds:.1f}", f"{peak:.2f}"]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--release", type=Path, help="a checkout of the earlier release, to compare with")
    parser.add_argument("--model", type=Path, help="measure this model's folder instead")
    parser.add_argument("--rows", type=int, default=300_000, help="of the larger file for munseo predict")
    parser.add_argument("--only", choices=["package", "promotion", "predict"])
    options = parser.parse_args()
    texts, _ = read_nsmc(options.data_dir, "test")
    here = where(Path()) if options.model else workspace(options.data_dir, None)
    release = options.release and workspace(options.data_dir, options.release)
    model = str(options.model or NAME)

    if options.only in (None, "package"):
        with TemporaryDirectory() as scratch:
            command, megabytes = installed_package(here, model, Path(scratch))
            print(f"The package and its libraries take {megabytes:.0f} MB. There are {CLIENTS} clients.\n")
            header = ["Server", "First answer, s", "Texts a request", *LATENCY, "Texts/s", "Texts/CPU s"]
            print_table(header, throughput_rows(command, release, texts))
    if options.only in (None, "promotion"):
        row = promotion_row(here, model if options.model else f"{NAME}@champion", texts)
        print_table([*LATENCY, "Versions seen", "10,000 rows, s", "A 9 MB text, s"], [row])
    if options.only in (None, "predict"):
        rows = [cold_row("This checkout", here, model, 3)]
        if release:
            rows.append(cold_row("The release", release, NAME, 1))
        print_table(["`munseo predict` of one line", "Seconds", "CPU seconds"], rows)
        header = ["Rows in", "Rows out", "Seconds", "Peak memory, GB"]
        print_table(header, file_rows(here, model, texts, options.rows))


if __name__ == "__main__":
    main()
