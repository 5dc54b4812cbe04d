"""Compile the learners' kernels ahead of their first use."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from subsemble.learners.gp import matern, matern_float32
from subsemble.learners.linear import gram, logistic_descent
from subsemble.learners.mlp import training
from subsemble.preprocessing import scaling
from subsemble.trees import cart, kernel


def is_cached() -> bool:
    """Return whether the tree kernel, which dominates the compile time, has an up-to-date cache."""
    directory, source_mtime = kernel.grow.stats.cache_path, Path(kernel.__file__).stat().st_mtime
    index_files = [] if directory is None else Path(directory).glob("kernel.grow-*.nbi")
    return any(path.stat().st_mtime >= source_mtime for path in index_files)


def compile_kernels() -> None:
    """Fill Numba's cache. It is not locked, so call this before parallel jobs start."""
    for module in (cart, gram, logistic_descent, matern, matern_float32, training, scaling):
        module.warm_up()


@contextmanager
def compile_in_background() -> Iterator[None]:
    """Let other processes cache the slowest kernels, which a default fit also needs last.

    Numba compiles on one thread at a time. The fit compiles any kernel that is not ready itself.
    """
    is_needed = kernel.grow.stats.cache_path is not None and not is_cached()
    with ExitStack() as stack:
        for function in (cart.warm_up_splits, training.warm_up) if is_needed else ():
            code = f"from {function.__module__} import {function.__name__} as run; run()"
            command = [sys.executable, "-P", "-c", code]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
        yield
