"""Wall time, CPU time and peak memory, for the trials and the speed benchmarks."""

import os
import resource
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


def measure_latency(predict: Callable[..., Any], X: Any) -> float:
    """Return the best of five timings of a prediction for one row."""
    row = X[:1]
    return min(timeit.repeat(lambda: predict(row), number=1, repeat=5))


def _get_cpu_seconds() -> float:
    return time.process_time() + os.times().children_user + os.times().children_system


@contextmanager
def measure_time(cpu_clock: Callable[[], float] = _get_cpu_seconds) -> Iterator[dict[str, float]]:
    """Yield a dict that holds the "wall" and "cpu" seconds once the block has ended."""
    seconds: dict[str, float] = {}
    cpu_start, wall_start = cpu_clock(), time.perf_counter()
    yield seconds
    seconds.update(wall=time.perf_counter() - wall_start, cpu=cpu_clock() - cpu_start)


def get_peak_bytes() -> int:
    """Return the peak resident memory of this process."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else 1024 * peak  # Linux counts kibibytes.
