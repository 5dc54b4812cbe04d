"""Parallel execution. BLAS and OpenMP are limited to one thread, so `n_jobs` is the total."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Protocol

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn import config_context, get_config
from threadpoolctl import ThreadpoolController

_thread_state = threading.local()


@lru_cache(maxsize=1)
def _get_controller(n_modules: int) -> ThreadpoolController:
    # Scanning for native libraries is slow. Only an import can add one, so `n_modules` is the key.
    return ThreadpoolController()


@lru_cache(maxsize=2)
def _select_libraries(user_api: str, n_modules: int) -> ThreadpoolController:
    return _get_controller(n_modules).select(user_api=user_api)


class _SharedBlasLimit:
    """Reference-counted BLAS thread limit, which is global: the last thread to exit restores it.

    Recent threadpoolctl ignores every thread except the one that set a limit, until that thread
    exits a `with` block of limits. So each change ends with such a block, while holding the lock.
    """

    def __init__(self) -> None:
        self.lock, self.n_holders = threading.Lock(), 0

    def __enter__(self) -> None:
        with self.lock:
            if self.n_holders == 0:
                blas = _select_libraries("blas", len(sys.modules))
                self.limiter = blas.limit(limits=1)
                with blas.limit():
                    pass
            self.n_holders += 1

    def __exit__(self, *error: object) -> None:
        with self.lock:
            self.n_holders -= 1
            if self.n_holders == 0:
                with self.limiter:  # Exiting restores the original limits.
                    pass


_blas_limit = _SharedBlasLimit()


@contextmanager
def limit_native_threads() -> Iterator[None]:
    """Limit BLAS and OpenMP to one thread. Enter it on each thread: OpenMP's limit is local."""
    if getattr(_thread_state, "limited", False):
        yield
        return
    openmp = _select_libraries("openmp", len(sys.modules)).limit(limits=1)
    _thread_state.limited = True
    try:
        with _blas_limit:
            yield
    finally:
        openmp.restore_original_limits()
        _thread_state.limited = False


def run_single_threaded[T](task: Callable[[], T]) -> T:
    with limit_native_threads():
        return task()


def _run_with_config[T](task: Callable[[], T], config: dict[str, Any]) -> T:
    """Apply scikit-learn's configuration, such as `transform_output`, which is thread-local."""
    with config_context(**config):
        return run_single_threaded(task)


class Workers(Protocol):
    """The executor of the tasks of one fit: local cores, or a cluster."""

    @property
    def count(self) -> int: ...

    def run[T](self, tasks: Iterable[Callable[[], T]], *, hold_gil: bool = False) -> Iterator[T]:
        """Run `tasks` and yield their results in order."""


@dataclass(frozen=True)
class LocalWorkers:
    """Uses threads, processes for tasks that hold the GIL, or the configured joblib back end."""

    n_jobs: int | None = 1

    @property
    def count(self) -> int:
        return effective_n_jobs(self.n_jobs)

    def run[T](self, tasks: Iterable[Callable[[], T]], *, hold_gil: bool = False) -> Iterator[T]:
        if self.count == 1:
            return map(run_single_threaded, tasks)
        # A user-specified back end, or require="sharedmem", takes precedence.
        use_processes = hold_gil and not getattr(get_active_backend()[0], "uses_threads", False)
        prefer, config = "processes" if use_processes else "threads", get_config()
        supports_generator = get_active_backend(prefer=prefer)[0].supports_return_generator
        parallel = Parallel(
            self.n_jobs,
            prefer=prefer,
            return_as="generator" if supports_generator else "list",
            mmap_mode="c",  # writable: Numba would recompile its kernels for read-only arrays
            batch_size=1,
        )
        return iter(parallel(delayed(_run_with_config)(task, config) for task in tasks))
