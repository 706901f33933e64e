"""How much of the machine Munseo may use."""

import ctypes
import math
import os
import platform
from contextlib import suppress
from pathlib import Path


def cores() -> int:
    """The cores that this process may run on, or fewer if a container's limit or OMP_NUM_THREADS says so."""
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    available = min(available, container_cores() or available)
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return min(available, int(asked)) if asked.isdigit() and int(asked) > 0 else available


def container_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int | None:
    """The CPU limit of Docker's `--cpus` or of Kubernetes, rounded up. None if there is none.

    `joblib.cpu_count` reads the same files, but a packaged model would have to install joblib for it.
    """
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # cgroup v2, and v1
        with suppress(OSError, ValueError):  # without a limit, v2's quota is `max`
            quota, period = map(int, " ".join((cgroup / name).read_text("ascii") for name in names).split())
            return math.ceil(quota / period) if quota > 0 else None
    return None


def keep_freed_memory() -> None:
    """Have glibc reuse large blocks. By default it returns each to the system, and a training step then
    spends a fifth of its time faulting the same pages in again. Other C libraries are left as they are."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_threshold, 32 << 20)
        libc.mallopt(trim_threshold, 512 << 20)
