"""The `memory` parameter: step results on disk, keyed by their data, parameters and code."""

import io
import os
import pickle
import sys
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.metadata import distributions
from inspect import getclosurevars
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import joblib
from sklearn.utils.validation import check_memory

from subsemble.learners.base import Job, Step, StepResult
from subsemble.learners.external import External
from subsemble.runtime import clock


def open_cache(memory: Any) -> joblib.Memory | None:
    """The cache holds training data, so only its owner may read it."""
    if isinstance(memory, str | os.PathLike):
        Path(memory := os.fspath(memory)).expanduser().mkdir(0o700, parents=True, exist_ok=True)
    if (memory := check_memory(memory)).location is None:
        return None
    Path(memory.store_backend.location).chmod(0o700)
    return memory


def compute_job_key(job: Job) -> str | None:
    """Equal for jobs that produce equal models. None if the learner cannot be pickled."""
    sample, reads_table = job.sample, isinstance(job.learner, External)
    if (key := ("digest", reads_table)) not in sample.cache:
        # The original table is kept for external estimators, and affects no built-in learner.
        encoder = replace(sample.features.encoder, keeps_table=reads_table)
        table = sample.features.original if reads_table else None
        features = replace(sample.features, encoder=encoder, original=table)
        sample.cache[key] = joblib.hash(replace(sample, features=features))
    try:
        (pickler := _CodeRecorder()).dump(job.learner)
        parts = sample.cache[key], job.learner, job.seed, job.warm_starts, pickler.definitions
        return str(joblib.hash((*parts, _hash_environment())))
    except pickle.PicklingError, TypeError, AttributeError:  # for example, a lambda in an estimator
        return None


def run_cached(step: Step, memory: joblib.Memory, key: str) -> StepResult:
    try:
        cached_run = memory.cache(_run_step, ignore=["step"])
        result = cached_run(step, key)
        if clock.is_past_deadline():  # The deadline may have truncated it.
            cached_run.call_and_shelve(step, key).clear()
        return result
    except OSError:  # A full disk must not count as the learner's failure.
        return step.run()


def _run_step(step: Step, key: str) -> StepResult:
    return step.run()


@cache
def _hash_environment() -> str:
    """The versions of all installed packages, and this package's source."""
    sources = [path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))]
    return str(joblib.hash((sorted({f"{d.name} {d.version}" for d in distributions()}), sources)))


class _CodeRecorder(pickle.Pickler):
    """Records the user's code that an object refers to. A pickle holds only the names."""

    def __init__(self) -> None:
        super().__init__(io.BytesIO())
        self.definitions: list[Any] = []
        self.visited: dict[int, Any] = {}

    def persistent_id(self, value: Any) -> int | None:
        if not isinstance(value, FunctionType | type | ModuleType | CodeType | property):
            return None
        if id(value) not in self.visited and not _is_installed(value):
            self.visited[id(value)] = value
            for part in _list_parts(value):
                recorder = _CodeRecorder()
                recorder.visited, recorder.definitions = self.visited, self.definitions
                with suppress(pickle.PicklingError, TypeError, AttributeError):
                    recorder.dump(part)
                    self.definitions.append(joblib.hash(part))
        return 0


def _is_installed(value: Any) -> bool:
    """Whether a version number or `_hash_environment` accounts for this code."""
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    is_known = str(name).partition(".")[0] in {"subsemble", *sys.stdlib_module_names}
    return is_known or "-packages" in str(getattr(sys.modules.get(str(name)), "__file__", ""))


def _list_parts(value: Any) -> list[Any]:
    match value:
        case CodeType():
            return [value.co_code, value.co_names, *value.co_consts]
        case FunctionType():
            used = getclosurevars(value)
            variables = {**used.globals, **used.nonlocals}.values()
            return [value.__code__, value.__defaults__, value.__kwdefaults__, *variables]
        case property():
            return [value.fget]
    members = [getattr(v, "__func__", v) for k, v in vars(value).items() if k != "__builtins__"]
    return [*getattr(value, "__bases__", ()), *members]
