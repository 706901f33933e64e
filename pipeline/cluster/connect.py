"""Starting Ray on this machine, or joining a cluster."""

import logging
import os
import secrets
import shlex
import site
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pipeline.base.compute import cores
from pipeline.base.console import log
from pipeline.base.errors import MunseoError, TransientError
from pipeline.cluster.pool import Pool
from pipeline.cluster.settings import LOCAL, ClusterSettings

# Despite its name, 0 keeps Ray on loopback everywhere. It is read when Ray is imported.
_NETWORKED = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"
_QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}


@contextmanager
def connected(settings: ClusterSettings | None) -> Iterator[Pool | None]:
    """Start or join the Ray cluster of `settings`, and yield its pool. Without settings, yield None."""
    if settings is None:
        yield None
        return
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if settings.address == LOCAL:
        if "ray" in sys.modules and os.environ.get(_NETWORKED) != "0":
            raise MunseoError(
                "Ray was imported before Munseo could keep it on loopback.", f"Set {_NETWORKED}=0 first."
            )
        os.environ[_NETWORKED] = "0"
        os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))  # keeps out this machine's other users
    import ray

    connect = _local if settings.address == LOCAL else _joined
    with connect(settings):
        try:
            pool = Pool(settings)
            log.info("Using Ray (%s), with %d workers.", settings.address, pool.workers)
            yield pool
        finally:
            ray.shutdown()


@contextmanager
def _local(settings: ClusterSettings) -> Iterator[None]:
    """Start Ray on this machine.

    Unless its home holds `ray_bootstrap_config.yaml`, Ray's head asks the clouds' metadata services where it
    runs, even with usage statistics off. So the head gets a home of its own, and the workers the real one.
    """
    import ray

    real = {"HOME": str(Path.home()), "USERPROFILE": str(Path.home())}
    # Ray hands this to a shell as it is, and a path may hold a space.
    python = sys.executable if os.name == "nt" else shlex.quote(sys.executable)
    wanted = max(settings.workers or 1, settings.ranks or 1) * settings.cores
    with TemporaryDirectory(prefix="munseo-") as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}", encoding="utf-8")
        os.environ.update(dict.fromkeys(real, home), PYTHONUSERBASE=site.getuserbase())
        try:
            ray.init(
                LOCAL,
                num_cpus=max(cores(), wanted),
                include_dashboard=False,
                runtime_env={"env_vars": real, "py_executable": python},
                **_QUIET,
            )
        finally:
            os.environ.update(real)
        yield


@contextmanager
def _joined(settings: ClusterSettings) -> Iterator[None]:
    """Connect to a running cluster."""
    import ray

    host, _, port = settings.address.rpartition(":")
    try:
        if host:  # Ray would go on trying for minutes
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        ray.init(settings.address, **_QUIET)
    except ray.exceptions.AuthenticationError:
        raise MunseoError(
            f"The Ray cluster at {settings.address} needs its token.", "Put it in RAY_AUTH_TOKEN."
        ) from None
    except OSError as error:
        raise TransientError(
            f"Could not join the Ray cluster at {settings.address} ({str(error).splitlines()[0]}).",
            "Run `ray start` on this machine, or correct `cluster`.",
        ) from None
    yield
