"""Tunes malloc and the garbage collector. Only the command line and pipeline jobs call it."""

import atexit
import ctypes
import gc
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """Let glibc retain up to 256 MB, or each temporary array of a kernel causes page faults."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)  # the maximum that glibc allows
        mallopt(_M_TRIM_THRESHOLD, 256 * 2**20)


def reduce_garbage_collection() -> None:
    """Collect less often: collections during imports and at exit take a third of a short run."""
    gc.set_threshold(100_000, 100)  # Survivors, such as modules, are then rarely rescanned.
    atexit.register(gc.freeze)
