"""The `Learner` base class, and the jobs, steps and results of its cross-fitting."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from subsemble.data.folds import assign_stratified_folds
from subsemble.data.sample import Sample
from subsemble.learners.adapter import Standalone
from subsemble.learners.models import Average, Constant, Model, Preprocessed
from subsemble.losses import Loss
from subsemble.preprocessing.preprocessor import Preprocessor
from subsemble.runtime.memory import get_available_bytes
from subsemble.runtime.seeds import derive_seed

BUILT_IN: dict[str, type[Learner]] = {}

type Fold = int | None  # None is the fit on all rows


@dataclass(frozen=True, eq=False)
class Job:
    """The cross-fitting of one learner on one sample, using the sample's assigned folds."""

    name: str
    learner: Learner
    sample: Sample
    seed: int
    subset_name: str = "all rows"  # for messages
    is_regional: bool = False  # whether the sample covers only a region of the feature space
    # For each fold, this learner's model of another or an enclosing subset, to initialise from.
    warm_starts: dict[Fold, Model] = field(default_factory=dict)

    def get_training_rows(self, fold: Fold) -> np.ndarray:
        if fold is None:
            return np.arange(len(self.sample))
        return np.flatnonzero(self.sample.assigned_folds.train[fold])

    def get_held_out_rows(self, fold: int) -> np.ndarray:
        return np.flatnonzero(self.sample.assigned_folds.test[fold])


@dataclass(eq=False)
class StepResult:
    """The model that one step fitted, and its held-out predictions."""

    model: Model
    is_final: bool  # whether `model` is the final model, or a component of it
    # If `model` has seen its held-out targets: (rows, model) pairs that predict those rows instead.
    out_of_fold_models: list[tuple[np.ndarray, Model]] | None = None
    # Held-out (rows, predictions, model counts). Training adds a fold's; out-of-bag steps set them.
    predictions: Sequence[tuple[np.ndarray, np.ndarray, np.ndarray | int]] = ()

    def wrap_models(self, wrap: Callable[[Model], Model]) -> StepResult:
        pairs = self.out_of_fold_models
        pairs = pairs and [(rows, wrap(model)) for rows, model in pairs]
        return replace(self, model=wrap(self.model), out_of_fold_models=pairs)


class Step(NamedTuple):
    """A part of a job that can run in parallel with the other parts."""

    fold: Fold
    run: Callable[[], StepResult]


@dataclass(frozen=True, kw_only=True)
class LearnerTags:
    """How an ensemble schedules a learner, and how it treats its model."""

    # On large data, a learner of medium or high cost must pass a pilot (see `training/pilot.py`).
    cost: Literal["low", "medium", "high"] = "low"
    # Beyond the training range, a "constant" model stays flat, and the ensemble adds a slope to a
    # "trend" model. A "linear" model has its own slopes, and an "unknown" one is left unchanged.
    extrapolation: Literal["constant", "trend", "linear", "unknown"] = "constant"
    is_scalable: bool = True  # It runs on more rows than SRT's `start_size`.
    is_bagged: bool = False  # Its model is the average of the folds'. SRT's subsets inherit it.
    is_anytime: bool = False  # At the deadline it returns a model instead of raising.
    warm_starts: bool = False  # It reads `Job.warm_starts`.
    holds_gil: bool = False  # It needs processes to run in parallel.


class Learner(Standalone):
    """Base class of the learners. A subclass must define `name` and `fit_rows`."""

    name: ClassVar[str]
    tags: ClassVar[LearnerTags] = LearnerTags()
    preprocessor: ClassVar[Preprocessor] = Preprocessor()

    def __init_subclass__(cls, **options: object) -> None:
        super().__init_subclass__(**options)
        if "name" in vars(cls):
            if str(BUILT_IN.get(cls.name, cls)) != str(cls):
                raise ValueError(f"name={cls.name!r} of {BUILT_IN[cls.name]} is already in use.")
            BUILT_IN[cls.name] = cls

    def fit_rows(self, sample: Sample, rows: np.ndarray, seed: int) -> Model:
        """Fit a model on the rows of `sample` with the indices `rows`."""
        raise NotImplementedError

    def supports_loss(self, loss: Loss) -> bool:
        """Return whether `fit_rows` optimises `loss`. If not, training adapts the predictions."""
        return loss.link in ("identity", "softmax") and loss.estimates_mean

    def estimate_memory(self, sample: Sample) -> float:
        """Estimate the bytes that a job needs. The default is four copies of the dense matrix."""
        return 8 * 4 * len(sample) * (sample.features.encoder.n_dense + sample.loss.n_outputs)

    def get_rejection_reason(self, sample: Sample) -> str | None:
        """Return why `sample` is too large for this learner, or None if it is not."""
        if (required := self.estimate_memory(sample)) <= (limit := get_available_bytes()):
            return None
        return (
            f"for {len(sample):,} rows and {sample.features.encoder.n_dense:,} encoded columns it "
            f"needs about {required / 1e9:,.0f} GB, and this machine has {limit / 1e9:,.0f}"
        )

    def requires_varying_y(self, sample: Sample) -> bool:
        """Return whether a constant y bypasses `fit_rows` and gives a `Constant` model."""
        return True

    def make_steps(self, job: Job) -> list[Step]:
        """Return one step per fold and one for all rows. Override this if there is a shortcut."""
        folds: list[Fold] = [*job.sample.assigned_folds.nonempty_folds]
        if not self.averages_folds(job):
            folds.insert(0, None)  # schedule the longest step first
        return [Step(fold, partial(self._run_step, job, fold)) for fold in folds]

    def averages_folds(self, job: Job) -> bool:
        return self.tags.is_bagged and job.sample.assigned_folds.is_v_fold

    def merge(self, models: list[Model]) -> Model:
        """Combine the models of the steps with `is_final=True` into the final model."""
        return models[0] if len(models) == 1 else Average(models)

    def fit_fold(self, job: Job, fold: Fold) -> StepResult:
        model = self.fit_rows(job.sample, job.get_training_rows(fold), derive_seed(job.seed, fold))
        return StepResult(model, is_final=fold is None or self.averages_folds(job))

    def fit_standalone(self, sample: Sample, seed: int) -> Model:
        return self._run_step(Job(self.name, self, sample, seed), None).model

    def _run_step(self, job: Job, fold: Fold) -> StepResult:
        sample, rows = job.sample, job.get_training_rows(fold)
        if self.requires_varying_y(sample) and np.ptp(sample.y[rows]) == 0:
            is_final = fold is None or self.averages_folds(job)
            return StepResult(Constant(sample.compute_mean(rows)), is_final)
        transformers, sample = self.preprocessor.fit_transform(sample, rows, fold)
        result = self.fit_fold(replace(job, sample=sample), fold)
        if not transformers:
            return result
        return result.wrap_models(partial(Preprocessed, transformers=transformers))


def assign_inner_folds(sample: Sample, rows: np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    """Return a fold label for each of `rows`, for a learner's inner cross-validation."""
    groups = None if sample.groups is None else sample.groups[rows]
    return assign_stratified_folds(n_folds, seed, sample.strata[rows], groups=groups)


def subsample_rows(n_rows: int, rows: np.ndarray, seed: int) -> np.ndarray:
    """Return at most `n_rows` of `rows`. A subsample is drawn without replacement and sorted."""
    if len(rows) <= n_rows:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, n_rows, replace=False))
