"""What `--log` costs a package's server, in CPU time for each text.

The model is `linear` with NSMC's two classes. No model is cheaper, so the log's share is at its largest. Two
servers, one with a log and one without, take turns at the same requests.
"""

import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import run
from benchmarks.corpora import arguments, read_nsmc
from benchmarks.load import Server, ask, started
from benchmarks.measure import print_table
from munseo import TextClassifier
from pipeline.traffic.writer import FLUSH_SECONDS

TRAINING_ROWS = 5000
TURNS = 10
REQUESTS_A_TURN = {1: 300, 100: 100}
"""By the number of texts in a request."""


def cpu_seconds(server: Server, batches: list[list[str]]) -> float:
    before = server.cpu_seconds()
    with closing(server.connect()) as connection:
        for batch in batches:
            assert ask(connection, batch).is_right
    time.sleep(2 * FLUSH_SECONDS)
    return server.cpu_seconds() - before


def main() -> None:
    data_dir = arguments(__doc__).parse_args().data_dir
    texts, labels = read_nsmc(data_dir, "test")
    table = []
    with TemporaryDirectory() as scratch:
        TextClassifier("linear").fit(texts[-TRAINING_ROWS:], labels[-TRAINING_ROWS:]).save(
            Path(scratch, "model")
        )
        package = ["package", "model", "--out", "service", "--precision", "0.9"]
        run(Path(scratch), "pipeline", *package)
        serve = [sys.executable, str(Path(scratch, "service", "serve.py"))]
        with started(serve) as plain, started([*serve, "--log", str(Path(scratch, "log"))]) as logging:
            for size, count in REQUESTS_A_TURN.items():
                batches = [texts[start : start + size] for start in range(0, size * count, size)]
                turns = [(cpu_seconds(plain, batches), cpu_seconds(logging, batches)) for _ in range(TURNS)]
                without, with_log = (
                    1e6 * sum(each) / (TURNS * count * size) for each in zip(*turns, strict=True)
                )
                table.append([size, f"{without:.1f}", f"{with_log:.1f}", f"{1 - without / with_log:.1%}"])
    print_table(["Texts in a request", "µs a text", "With --log", "Throughput lost"], table)


if __name__ == "__main__":
    main()
