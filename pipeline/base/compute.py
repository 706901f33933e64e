"""How much of the machine Munseo may use."""

import ctypes
import os
import platform


def cores() -> int:
    """The cores that this process may run on, or fewer if OMP_NUM_THREADS says so."""
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return min(available, int(asked)) if asked.isdigit() and int(asked) > 0 else available


def keep_freed_memory() -> None:
    """Have glibc reuse large blocks. By default it returns each to the system, and a training step then
    spends a fifth of its time faulting the same pages in again. Other C libraries are left as they are."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_threshold, 32 << 20)
        libc.mallopt(trim_threshold, 512 << 20)
