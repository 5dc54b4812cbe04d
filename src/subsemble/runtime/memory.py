"""The memory limit of this process: physical memory, cgroup limits and SLURM allocations."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

_PROCESS_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")
_MEBIBYTE = 2**20


@cache
def get_available_bytes() -> float:
    """Return the physical memory, or the limit of a container or SLURM job if that is lower."""
    return float(min(psutil.virtual_memory().total, *_iter_cgroup_limits(), _read_slurm_limit()))


def _iter_cgroup_limits() -> Iterator[int]:
    """Yield the memory limits of this process's cgroups and their ancestors, which also apply."""
    lines = _PROCESS_CGROUPS.read_text().splitlines() if _PROCESS_CGROUPS.exists() else []
    for line in lines:
        _, controllers, group = line.split(":", 2)
        if not controllers:  # cgroup v2 has one hierarchy for all controllers.
            root, name = _CGROUP_ROOT, "memory.max"
        elif "memory" in controllers.split(","):
            root, name = _CGROUP_ROOT / "memory", "memory.limit_in_bytes"
        else:
            continue
        group_path = Path(group.lstrip("/"))
        for directory in (group_path, *group_path.parents):
            # A container mounts only some directories, and an unlimited cgroup contains "max".
            with suppress(OSError, ValueError):
                yield int((root / directory / name).read_text())


def _read_slurm_limit() -> float:
    """Some clusters enforce this limit without cgroups. Zero requests all of a node's memory."""
    per_node = int(os.environ.get("SLURM_MEM_PER_NODE") or 0)
    per_cpu = int(os.environ.get("SLURM_MEM_PER_CPU") or 0)
    n_cpus = int(os.environ.get("SLURM_CPUS_ON_NODE") or 1)
    return (per_node or per_cpu * n_cpus) * _MEBIBYTE or float("inf")
