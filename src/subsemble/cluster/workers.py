"""Run tasks on the active Dask client."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from operator import call
from typing import Any

import dask
import numpy as np
from dask import delayed
from dask.delayed import Delayed
from distributed import as_completed, get_client

from subsemble.runtime.threads import run_single_threaded

FAN_IN = 8
PAUSE_FRACTION = 0.8  # of the memory limit at which Dask pauses a worker by default
IDLE_BYTES = 400e6  # that a worker holds once it has imported the libraries


def broadcast(value: Any) -> Delayed:
    """One key for a value that many tasks need, so each worker gets it once.

    It travels in the graph, not by scatter, so the scheduler can recover it if a worker dies.
    """
    return delayed(value, traverse=False)


def reduce_tree(parts: list[Delayed], join: Callable[[list], Any]) -> Delayed:
    """A tree reduction, so that no task holds all `parts`."""
    while len(parts) > 1:
        parts = [join(parts[i : i + FAN_IN]) for i in range(0, len(parts), FAN_IN)]
    return parts[0]


class ClusterWorkers:
    def __init__(self) -> None:
        try:
            self.client = get_client()
        except ValueError:
            message = "A Dask DataFrame needs an active client: start distributed.Client."
            raise ValueError(message) from None

    @property
    def count(self) -> int:
        return max(sum(self.client.nthreads().values()), 1)

    def get_task_memory(self) -> float:
        """The memory that one task may use, in bytes."""
        workers = self.client.scheduler_info(n_workers=-1)["workers"].values()
        limits = ((each["memory_limit"] or np.inf, each["nthreads"]) for each in workers)
        sizes = (max(PAUSE_FRACTION * limit - IDLE_BYTES, limit / 10) / n for limit, n in limits)
        return min(sizes, default=np.inf)

    def compute(self, tasks: list[Delayed]) -> Iterator:
        """The results, in order. The first error or an interrupt cancels the other tasks."""
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "100 GB"}):
            futures = self.client.compute(tasks)
        completed, results = as_completed(futures), {}
        try:
            for future in futures:
                while future.key not in results:
                    done = next(completed)
                    results[done.key] = done.result()
                yield results.pop(future.key)
        finally:
            self.client.cancel(futures)

    def run[T](self, tasks: Iterable[Callable[[], T]], *, hold_gil: bool = False) -> Iterator[T]:
        """The tasks are serialized together, so that their common rows are sent once."""
        tasks = list(tasks)
        bundle = broadcast(partial(_run_task, tasks))
        return self.compute([delayed(call)(bundle, i) for i in range(len(tasks))])


def _run_task[T](tasks: list[Callable[[], T]], position: int) -> T:
    return run_single_threaded(tasks[position])
