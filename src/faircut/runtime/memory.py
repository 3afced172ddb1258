"""Memory checks that reject an allocation before the work starts."""

import sys
from pathlib import Path

from faircut.core.errors import InputError

# Smaller requests are not checked, which saves importing psutil.
MIN_CHECKED_BYTES = 200e6
_M_ARENA_MAX = -8


def require_memory(byte_count: float, operation: str, remedy: str) -> None:
    """Raise InputError unless ``byte_count`` more bytes are available."""
    if byte_count > MIN_CHECKED_BYTES and byte_count > (available := get_available_bytes()):
        raise InputError(
            f"{operation} needs about {byte_count / 1e9:,.1f} GB more memory, but "
            f"{max(available, 0) / 1e9:,.1f} GB is available. {remedy}"
        )


def limit_malloc_arenas() -> None:
    """Under ``ulimit -v``, stop glibc from reserving a 64 MB arena for each thread.

    The arenas would total about 1 GB, and polars aborts the process when an allocation fails.
    """
    if sys.platform == "linux":
        import ctypes
        import resource

        if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def get_available_bytes() -> int:
    """Return the minimum of free system memory and the headroom under rlimits and cgroups."""
    import psutil

    process = psutil.Process()
    usage = process.memory_info()
    headrooms = [psutil.virtual_memory().available + psutil.swap_memory().free]
    if psutil.LINUX:
        for resource, used in ((psutil.RLIMIT_AS, usage.vms), (psutil.RLIMIT_DATA, usage.data)):
            if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                headrooms.append(limit - used)
        headrooms += [limit - usage.rss for limit in _read_cgroup_limits()]
    return int(min(headrooms))


def _read_cgroup_limits() -> list[int]:
    """Return the memory limits of this process's cgroup (v1 or v2) and of its ancestors."""
    root, paths = Path("/sys/fs/cgroup"), []
    membership = Path("/proc/self/cgroup")
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, name = line.split(":", 2)
        cgroup = Path(name.lstrip("/"))
        for directory in (cgroup, *cgroup.parents):
            if controllers == "":
                paths.append(root / directory / "memory.max")
            elif controllers == "memory":
                paths.append(root / "memory" / directory / "memory.limit_in_bytes")
    values = [path.read_text().strip() for path in paths if path.exists()]
    return [int(value) for value in values if value.isdigit()]
