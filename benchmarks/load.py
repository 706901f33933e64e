"""Starting a server on loopback, and loading it with clients."""

import http.client
import json
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any, NamedTuple

import numpy as np
import psutil

from pipeline.base.children import child_process
from pipeline.base.ports import LOOPBACK, free_port

CLIENTS = 16


class Reply(NamedTuple):
    seconds: float
    is_right: bool
    """Whether it had an answer for each text."""
    version: str | None


@dataclass
class Server:
    port: int
    process: psutil.Process
    start_seconds: float = 0
    """From the command to the first answer."""

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection(LOOPBACK, self.port, timeout=600)

    def cpu_seconds(self) -> float:
        family = [self.process, *self.process.children(recursive=True)]
        return sum(sum(member.cpu_times()[:2]) for member in family)


def ask(connection: http.client.HTTPConnection, texts: list[str]) -> Reply:
    body = json.dumps({"dataframe_records": [{"text": text} for text in texts]}, ensure_ascii=False).encode()
    began = time.perf_counter()
    connection.request("POST", "/invocations", body, {"Content-Type": "application/json"})
    reply = connection.getresponse()
    is_right = len(json.load(reply).get("predictions", [])) == len(texts)
    return Reply(time.perf_counter() - began, is_right, reply.headers["X-Model-Version"])


@contextmanager
def started(command: list[str], **options: Any) -> Iterator[Server]:
    """Run a server's command, and wait for its first answer."""
    port, began = free_port(), time.perf_counter()
    with child_process([*command, "--port", str(port)], stdout=subprocess.DEVNULL, **options) as child:
        server = Server(port, psutil.Process(child.pid))
        while not server.start_seconds:
            try:
                with closing(server.connect()) as connection:
                    ask(connection, ["정말 재미있어요"])
                server.start_seconds = time.perf_counter() - began
            except ConnectionError:
                if child.poll() is not None:
                    raise SystemExit(f"{' '.join(command)} did not start.") from None
                time.sleep(0.01)
        yield server


@contextmanager
def loaded(server: Server, texts: list[str], size: int) -> Iterator[list[Reply]]:
    """While the block runs, each client sends one request after another. Yields the replies so far."""
    replies: list[Reply] = []
    is_running = True

    def client(number: int) -> None:
        own = cycle(texts[number::CLIENTS])
        with closing(server.connect()) as connection:
            while is_running:
                replies.append(ask(connection, list(islice(own, size))))

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(client, number) for number in range(CLIENTS)]
        try:
            yield replies
        finally:
            is_running = False
        for each in clients:
            each.result()  # a dropped connection ends the benchmark


LATENCY = ["Requests", "Errors", "Median, ms", "99%, ms", "Slowest, ms"]


def latency(replies: list[Reply]) -> list[str]:
    """The cells under `LATENCY`."""
    milliseconds = 1000 * np.quantile([reply.seconds for reply in replies], [0.5, 0.99, 1])
    errors = sum(not reply.is_right for reply in replies)
    return [f"{figure:,.0f}" for figure in (len(replies), errors, *milliseconds)]
