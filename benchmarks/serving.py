"""A Korean `linear` model in use: its package under load, and `munseo serve` across a promotion.

It learns from 2,000 NSMC reviews and is sent the test reviews. The workspace is kept under benchmarks/work, so
delete benchmarks/work/serving after a change to how models are stored. Installing the package needs a package index.
"""

import os
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import run
from benchmarks.corpora import WORK, arguments, read_nsmc
from benchmarks.load import CLIENTS, LATENCY, Server, ask, latency, loaded, started
from benchmarks.measure import print_table
from pipeline.corpus.write import write_rows

NAME = "nsmc-linear"
_TRAINING_ROWS = 2000
_LOAD_SECONDS = 6


def workspace(data_dir: Path) -> Path:
    """Train and register the model the first time, and a second version from twice the rows."""
    folder = WORK / "serving"
    if not (folder / "done").exists():
        texts, labels = read_nsmc(data_dir, "train")
        rows = [{"text": text, "label": label} for text, label in zip(texts, labels, strict=True)]
        for count in (_TRAINING_ROWS // 2, _TRAINING_ROWS):
            write_rows(folder / "nsmc.csv", rows[:count])
            if not (folder / "params.yaml").exists():
                run(folder, "pipeline", "init", ".", "--data", "nsmc.csv", "--models", "linear")
            run(folder, "dvc", "repro", f"promote@{NAME}")
        (folder / "done").touch()
    return folder


def installed_package(folder: Path, scratch: Path) -> tuple[list[str], float]:
    """The command that serves a new package from a fresh environment, and the megabytes of both."""
    package, venv = scratch / "package", scratch / "venv"
    python = venv / ("Scripts" if os.name == "nt" else "bin") / "python"
    run(folder, "pipeline", "package", NAME, "--out", str(package))
    run(package, "uv", "venv", "--python", sys.executable, str(venv))
    run(package, "uv", "pip", "install", "-p", str(python), "--compile-bytecode", "-r", "requirements.txt")
    size = sum(path.lstat().st_size for path in scratch.rglob("*") if path.is_file())
    return [str(python), "-E", str(package / "serve.py")], size / 1e6


def throughput(server: Server, texts: list[str], size: int) -> list[object]:
    with loaded(server, texts[-5000:], size):  # to warm up
        time.sleep(_LOAD_SECONDS / 3)
    began, cpu = time.perf_counter(), server.cpu_seconds()
    with loaded(server, texts[:-5000], size) as replies:
        time.sleep(_LOAD_SECONDS)
    spent = time.perf_counter() - began, server.cpu_seconds() - cpu
    rates = [f"{len(replies) * size / seconds:,.0f}" for seconds in spent]
    return [f"{server.start_seconds:.1f}", size, *latency(replies), *rates]


def promotion_row(folder: Path, texts: list[str]) -> list[object]:
    """Single texts from every client, beside two huge requests, a rollback and a promotion."""
    huge = [(texts * 2)[:10_000], [" ".join(texts * 3)[:3_600_000]]]  # the most rows, and a text of 9 MB
    moves = [["rollback", NAME], ["promote", f"{NAME}@2"]]
    serve = [sys.executable, "-m", "pipeline", "serve", f"{NAME}@champion"]
    with (
        started(serve, stderr=subprocess.DEVNULL, cwd=folder) as server,
        loaded(server, texts, 1) as replies,
    ):
        time.sleep(1)
        for command in moves:
            before = replies[-1].version
            run(folder, "pipeline", *command)
            deadline = time.monotonic() + 30
            while replies[-1].version == before and time.monotonic() < deadline:
                time.sleep(0.05)
        with closing(server.connect()) as connection:
            large = [ask(connection, request) for request in huge]
    versions = ", ".join(sorted({str(reply.version) for reply in replies}))
    return [*latency(replies), versions, *(f"{r.seconds:.1f}" if r.is_right else "failed" for r in large)]


def main() -> None:
    data_dir = arguments(__doc__).parse_args().data_dir
    texts, _ = read_nsmc(data_dir, "test")
    folder = workspace(data_dir)
    with TemporaryDirectory() as scratch:
        command, megabytes = installed_package(folder, Path(scratch))
        print(f"The package and its libraries take {megabytes:.0f} MB. There are {CLIENTS} clients.\n")
        header = ["First answer, s", "Texts a request", *LATENCY, "Texts/s", "Texts/CPU s"]
        with started(command, stderr=subprocess.DEVNULL) as server:
            print_table(header, (throughput(server, texts, size) for size in (1, 32)))
    print_table(
        [*LATENCY, "Versions seen", "10,000 rows, s", "A 9 MB text, s"], [promotion_row(folder, texts)]
    )


if __name__ == "__main__":
    main()
