"""Listening on a port."""

import errno
import ipaddress
import os
import socket

from pipeline.base.errors import MunseoError

LOOPBACK = "127.0.0.1"


def bind(host: str, port: int) -> socket.socket:
    """A socket that has its port, and refuses connections until it is told to listen."""
    # Only for IPPROTO_TCP does asyncio set TCP_NODELAY, without which each reply waits 40 ms after its head.
    bound = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    try:
        if os.name == "posix":  # or the port would stay taken for a minute after a restart
            bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.bind((host, port))
    except OSError as error:
        bound.close()
        # Commands that listen only on loopback have no --host, and can fail only for their port.
        option = "--port" if error.errno in (errno.EADDRINUSE, errno.EACCES) else "--host"
        raise MunseoError(
            f"Could not listen on {host}:{port} ({error.strerror}).", f"Choose another {option}."
        ) from None
    return bound


def listen(host: str, port: int) -> socket.socket:
    listening = bind(host, port)
    listening.listen()
    return listening


def free_port() -> int:
    with bind(LOOPBACK, 0) as probe:
        return probe.getsockname()[1]


def is_loopback(address: str) -> bool:
    """Whether an IP address can be reached from this machine alone."""
    return ipaddress.ip_address(address).is_loopback
