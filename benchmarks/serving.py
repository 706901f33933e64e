"""Latency and throughput of `munseo serve` on loopback, and the memory of `munseo predict` as its input grows.

Name a model's folder. The texts are NSMC's test reviews.
"""

import http.client
import json
import lzma
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.corpora import arguments
from benchmarks.measure import print_table, timed
from pipeline.base.children import child_process
from pipeline.base.ports import LOOPBACK, free_port

MUNSEO = [sys.executable, "-m", "pipeline"]
_CLIENTS = 16


def _client(port: int, requests: list[list[str]]) -> list[tuple[float, bool]]:
    connection, results = http.client.HTTPConnection(LOOPBACK, port, timeout=120), []
    for texts in requests:
        began = time.perf_counter()
        connection.request(
            "POST",
            "/invocations",
            json.dumps({"inputs": texts}).encode(),
            {"Content-Type": "application/json"},
        )
        reply = connection.getresponse()
        right = len(json.load(reply).get("predictions", [])) == len(texts) and reply.status == 200
        results.append((time.perf_counter() - began, right))
    return results


def serve_rows(model: str, texts: list[str]) -> Iterator[list[object]]:
    port, unseen = free_port(), iter(texts)
    with child_process([*MUNSEO, "serve", model, "--port", str(port)], stderr=subprocess.PIPE) as server:
        if server.stderr is None or not any(b"Serving" in line for line in server.stderr):
            raise SystemExit("The server did not start.")
        _client(port, [list(islice(unseen, 3000))])  # the JVM compiles as it goes
        for size, each in ((1, 400), (32, 40)):
            work = [[list(islice(unseen, size)) for _ in range(each)] for _ in range(_CLIENTS)]
            began = time.perf_counter()
            with ThreadPoolExecutor(_CLIENTS) as pool:
                results = np.concatenate(list(pool.map(_client, [port] * _CLIENTS, work)))
            rate = len(results) * size / (time.perf_counter() - began)
            latencies = [f"{ms:.0f}" for ms in 1000 * np.quantile(results[:, 0], [0.5, 0.95, 0.99])]
            yield [size, f"{len(results):,}", int((results[:, 1] == 0).sum()), *latencies, f"{rate:,.0f}"]


def predict_rows(model: str, texts: list[str], most: int) -> Iterator[list[object]]:
    for count in (most // 10, most):
        with TemporaryDirectory() as folder:
            source, answers = Path(folder) / "in.jsonl", Path(folder) / "out.jsonl"
            with source.open("w", encoding="utf-8") as file:
                # The number makes every row new to the tokenizer, as a real file's rows would be.
                file.writelines(
                    json.dumps({"text": f"{text} {i}"}) + "\n"
                    for i, text in enumerate(islice(cycle(texts), count))
                )
            with answers.open("wb") as file:
                seconds, peak = timed([*MUNSEO, "predict", model, str(source)], stdout=file)
            with answers.open("rb") as lines:
                yield [f"{count:,}", f"{sum(1 for _ in lines):,}", f"{seconds:.0f}", f"{peak:.2f}"]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("model")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--only", choices=["serve", "predict"])
    options = parser.parse_args()
    with lzma.open(options.data_dir / "ko/ratings_test.txt.xz", "rt", encoding="utf-8") as file:
        texts = [line.split("\t")[1] for line in islice(file, 1, None)]
    if options.only != "predict":
        header = ["Texts a request", "Requests", "Errors", "Median, ms", "95%, ms", "99%, ms", "Texts/s"]
        print_table(header, serve_rows(options.model, texts))
    if options.only != "serve":
        header = ["Rows in", "Rows out", "Seconds", "Peak memory, GB"]
        print_table(header, predict_rows(options.model, texts, options.rows))


if __name__ == "__main__":
    main()
