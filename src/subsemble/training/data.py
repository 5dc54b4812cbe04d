"""The training rows, in memory or on a cluster, and the tasks that fit one subset of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import partial
from math import inf
from typing import Any

from subsemble.data.sample import Features, Sample
from subsemble.learners.library import Library
from subsemble.model.routers import Router
from subsemble.report import Report
from subsemble.runtime.threads import Workers, limit_native_threads
from subsemble.training.context import Context
from subsemble.training.crossfit import cross_fit, make_jobs
from subsemble.training.level_one import CrossFit, LevelOne
from subsemble.training.stacking import ScoredStack
from subsemble.training.subsets import Subsets

type SubsetTask[T] = Callable[[Context, int, Sample], T]  # of a subset's index and rows
type Libraries = list[tuple[Any, Library]]  # the label and the learners of each random subset

MIN_SUBSAMPLE_ROWS, MAX_SUBSAMPLE_ROWS = 10_000, 250_000
SUBSAMPLE_CELLS = 7_500_000  # 60 MB, which can be fitted on a worker with 1 GB


def compute_subsample_fraction(n_rows: int, n_columns: int) -> float:
    return min(max(SUBSAMPLE_CELLS // n_columns, MIN_SUBSAMPLE_ROWS), MAX_SUBSAMPLE_ROWS) / n_rows


class Data(ABC):
    """Each family is written once against this interface. `keep_table` retains the raw table."""

    n_rows: int
    n_folds: int
    validation: str  # the estimator's `validation_`
    time_column: int | None  # the input beyond whose range a prediction is a forecast
    is_weighted: bool  # whether `sample_weight` varies
    target_range: tuple[float, float]
    subsample: Sample  # of bounded size, on which partitions and bounds are fitted
    local_sample: Sample  # all rows, or on a cluster `subsample`
    max_subset_rows: float = inf  # that fit into a worker's memory
    workers: Workers | None = None  # the cluster that holds the rows

    def __init__(self, *, cv: Any, seed: int, keep_table: bool, merge_copies: bool) -> None:
        self.cv, self.seed, self.keep_table, self.merge_copies = cv, seed, keep_table, merge_copies

    @abstractmethod
    def collect_labels(self, get_labels: Callable[[Features], Iterable]) -> set:
        """The distinct results of `get_labels` over all rows."""

    @abstractmethod
    def fit_subsets[T](
        self, context: Context, router: Router, task: SubsetTask[T], subsets: Collection[int]
    ) -> list[T]:
        """Gather the rows that `router` sends to each of `subsets`, and run `task` on them."""

    @abstractmethod
    def list_subset_labels(self, n_subsets: int | None) -> list:
        """For a random Subsemble: the distinct values of `subsets`, or else the subset indices."""

    @abstractmethod
    def cross_fit_random_subsets(
        self, context: Context, libraries: Libraries, n_subsets: int | None
    ) -> LevelOne:
        """Cross-fit in each random subset, and predict the held-out rows of all subsets.

        `n_subsets` is the user's parameter. If it is None, a cluster may keep its partitions.
        """


def run_subset_task[T](
    task: SubsetTask[T], context: Context, subset: int, sample: Sample
) -> tuple[T, Report]:
    """The entry point on a thread or a worker, whose warnings the caller collects."""
    context = replace(context, report=Report())
    with limit_native_threads():
        return task(context, subset, sample), context.report


def fit_independent_subsets(context: Context, data: Data, router: Router, labels: list) -> Subsets:
    """Cross-fit and stack each subset on its own rows (section 3.3 of the SRT paper)."""
    task, indices = partial(_fit_independent_subset, labels), range(len(labels))
    stacks, level_one = zip(*data.fit_subsets(context, router, task, indices), strict=True)
    return Subsets(router, list(stacks), list(filter(None, level_one)), labels)


def _fit_independent_subset(
    labels: list, context: Context, subset: int, sample: Sample
) -> tuple[ScoredStack, LevelOne | None]:
    name, seed = f"subset {labels[subset]!r}", context.derive_seed(subset)
    sample = context.assign_folds(subset, context.clip_targets(sample))
    jobs = make_jobs(context.library, sample, seed, name, is_regional=len(labels) > 1)
    data = LevelOne(sample, []).add_fits(cross_fit(context, jobs, use_pilot=context.uses_pilots))
    scored = context.fit_stack(data, name)
    if context.keeps_level_one:
        return scored, data
    return scored.subsample(context.interval_fraction), None


def cross_fit_random_subset(
    libraries: Libraries, pooled: Sample, context: Context, subset: int, sample: Sample
) -> list[CrossFit]:
    """Cross-fit on `sample`, with level-one data for the `pooled` rows of all subsets."""
    label, library = libraries[subset]
    jobs = make_jobs(library, sample, context.derive_seed(subset), f"subset {label!r}")
    fits = cross_fit(context, jobs, keep_folds=True)
    return [replace(fit.reindex(pooled), origin=label, fold_models={}) for fit in fits]
