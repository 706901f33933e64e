"""The `cluster` key of params.yaml. No stage depends on it: it changes where work runs, not what comes out."""

import os
from typing import Any

from pydantic import Field

from pipeline.base.extras import require
from pipeline.base.settings import Settings

KEY = "cluster"
VARIABLE = "MUNSEO_CLUSTER"
LOCAL = "local"


class ClusterSettings(Settings):
    """Which Ray cluster to use, and how much of it."""

    address: str = Field(pattern=r"^(local|auto|[^/\s]+:\d+)$")
    """`local` starts Ray on this machine. `auto` or HOST:PORT joins a cluster that this machine is a node of."""
    workers: int | None = Field(None, ge=1)
    """Tasks at once, for tokenizing, predicting and tuning. By default as many as the cluster has room for."""
    cores: int = Field(1, ge=1)
    """The cores of each task and of each rank."""
    ranks: int | None = Field(None, ge=1)
    """Processes that train one network together. By default one for each GPU in the cluster, or 1."""


def cluster_of(params: dict[str, Any]) -> ClusterSettings | None:
    """The cluster that params.yaml names, or None to work in this process alone.

    The environment's address, or its `none`, wins over the file's.
    """
    given = params.get(KEY)
    entry = {}
    if isinstance(given, dict):
        entry = dict(given)
    elif given is not None:
        entry = {"address": given}
    if address := os.environ.get(VARIABLE):
        entry["address"] = address
    if not entry or entry.get("address") == "none":
        return None
    settings = ClusterSettings.parse(entry, VARIABLE if address else KEY)
    require("ray")
    return settings
