"""The parameters of one `fit`, and the workers that run its tasks."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from math import inf
from typing import Self

import numpy as np
from joblib import Memory
from tqdm import tqdm

from subsemble.data.folds import Folds, assign_stratified_folds
from subsemble.data.sample import Sample
from subsemble.learners.library import Library
from subsemble.report import Report
from subsemble.runtime.seeds import derive_seed
from subsemble.runtime.threads import LocalWorkers, Workers
from subsemble.training.bounds import Bounds
from subsemble.training.level_one import LevelOne
from subsemble.training.metalearners import Metalearner
from subsemble.training.outliers import clip_outliers
from subsemble.training.stacking import ScoredStack, fit_stack


@dataclass(kw_only=True)
class Context:
    library: Library
    metalearner: Metalearner
    n_folds: int  # for a sample that has no folds yet
    seed: int
    clips_outliers: bool = False
    uses_pilots: bool = False
    keeps_level_one: bool = False
    interval_fraction: float = 1.0  # of a subset's held-out errors, which the intervals use
    deadline: float = inf
    memory: Memory | None
    workers: Workers
    progress_bar: tqdm | None = None
    bounds: Bounds | None = None
    report: Report = field(default_factory=Report)

    def derive_seed(self, *identity: object) -> int:
        return derive_seed(self.seed, *identity)

    def is_past_deadline(self) -> bool:
        return time.time() > self.deadline

    def to_single_threaded(self) -> Self:
        """For the task of one subset, when the subsets run in parallel."""
        return replace(self, workers=LocalWorkers(), progress_bar=None, report=Report())

    def clip_targets(self, sample: Sample, *, report: bool = True) -> Sample:
        if not self.clips_outliers:
            return sample
        clipped = clip_outliers(sample, self.derive_seed("outliers"))
        if report:
            self.report.n_clipped += int(np.count_nonzero(clipped.y != sample.y))
        return clipped

    def assign_folds(self, subset: int, sample: Sample, *outer_strata: np.ndarray) -> Sample:
        """Unless `sample` has folds, assign random ones that depend on no other subset."""
        if sample.folds is not None:
            return sample
        seed = self.derive_seed("folds", subset)
        labels = assign_stratified_folds(self.n_folds, seed, *outer_strata, sample.strata)
        if sample.strata.any():  # Or all subsets would hold out a rare class in the same fold.
            labels = (labels + subset) % self.n_folds
        return replace(sample, folds=Folds.from_labels(labels, self.n_folds, is_random=True))

    def fit_stack(
        self, data: LevelOne, subset_name: str, parent: ScoredStack | None = None
    ) -> ScoredStack:
        if not data.fits:
            raise self.report.make_failure_error(subset_name)
        return fit_stack(data, self.metalearner, parent, self.keeps_level_one)

    def track_progress[T](self, results: Iterable[T], n_results: int) -> Iterator[T]:
        if self.progress_bar is not None:
            self.progress_bar.total += n_results
        for result in results:
            if self.progress_bar is not None:
                self.progress_bar.update()
            yield result
