"""Listening on a port."""

import socket

from pipeline.base.errors import MunseoError

LOOPBACK = "127.0.0.1"


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise MunseoError(
            f"Could not listen on {host}:{port} ({error.strerror}).", "Choose another --port or --host."
        ) from None


def free_port() -> int:
    with listen(LOOPBACK, 0) as probe:
        return probe.getsockname()[1]
