"""Training data in the memory of this process."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from subsemble.data import validation
from subsemble.data.columns import to_plain_category
from subsemble.data.folds import Folds, assign_stratified_folds, has_user_folds
from subsemble.data.inputs import Inputs, check_classes, check_not_empty
from subsemble.data.sample import Features, Sample, select_fraction
from subsemble.losses import ClassLogLoss, Loss
from subsemble.model.routers import Router, group_rows
from subsemble.preprocessing.encoding import Encoder
from subsemble.runtime.seeds import derive_seed
from subsemble.training.context import Context
from subsemble.training.data import (
    Data,
    Libraries,
    SubsetTask,
    compute_subsample_fraction,
    cross_fit_random_subset,
    run_subset_task,
)
from subsemble.training.level_one import LevelOne
from subsemble.training.subsets import Subsets, TrainingState

DEFAULT_SUBSET_COUNT = 3
MAX_CELLS = 10**9  # of a random Subsemble's level-one matrix: 8 GB


class LocalData(Data):
    """`loss` is None for a classifier, whose loss depends on the classes in y."""

    row_ids: np.ndarray  # each input row's index in `local_sample`; -1 for a row of weight 0
    time: np.ndarray | None  # this and the following are aligned with `local_sample`
    user_subsets: np.ndarray | None
    row_subsets: np.ndarray | None = None  # once the random subsets are assigned

    def __init__(self, inputs: Inputs, loss: Loss | None, **options: Any) -> None:
        super().__init__(**options)
        inputs, expanded_positions = validation.expand_frequency_table(inputs, self.cv)
        rows = inputs.drop_zero_weights()
        check_not_empty(len(rows))
        fraction = compute_subsample_fraction(*rows.table.shape)
        loss = loss or ClassLogLoss(np.unique(inputs.y))
        sample = self._encode_rows(inputs, rows, loss, fraction)
        sample, merged_positions = self._apply_validation_scheme(sample, rows)
        if isinstance(loss, ClassLogLoss):
            check_classes(loss.classes, rows.y)

        row_ids = np.full(len(inputs), -1)
        row_ids[inputs.nonzero_rows] = merged_positions
        self.row_ids, sample.ids = row_ids[expanded_positions], np.arange(len(sample))
        self.local_sample, self.n_rows = sample, len(sample)
        self.subsample = sample.take(select_fraction(sample.ids, fraction))
        self.is_weighted = inputs.weight is not None and bool(np.ptp(inputs.weight))
        self.target_range = float(sample.y.min()), float(sample.y.max())
        self.time_column = validation.find_time_column(sample.features, self.time)

    def _encode_rows(self, inputs: Inputs, rows: Inputs, loss: Loss, fraction: float) -> Sample:
        """`rows` are those of `inputs` with a positive weight. A splitter receives all `inputs`."""
        ids = np.arange(len(rows))
        encoder = Encoder.fit(rows.table, select_fraction(ids, fraction), self.keep_table)
        sample = rows.to_sample(encoder, loss, ids)
        if has_user_folds(self.cv):
            folds = Folds.from_splitter(self.cv, inputs.table, inputs.y, inputs.groups)
            sample.folds = folds.take(inputs.nonzero_rows)
        return sample

    def _apply_validation_scheme(self, sample: Sample, rows: Inputs) -> tuple[Sample, np.ndarray]:
        """Merge duplicates, and assign groups and folds. Also returns each row's new position."""
        dependence = validation.detect_dependence(sample) if self.merge_copies else None
        labels = rows.subsets, rows.time  # Duplicates are merged only if these are equal too.
        sample, positions = validation.group_dependent_rows(sample, dependence, *labels)
        has_labels = sample.features.encoder.categorical.any() or sample.features.encoder.texts
        if dependence and dependence.has_duplicates and has_labels:
            sample = validation.drop_identifying_categories(sample, rows, dependence)
        self.user_subsets = None if rows.subsets is None else rows.subsets[sample.ids]
        self.time = None if rows.time is None else rows.time[sample.ids]
        if rows.time is not None and rows.groups is None:
            sample.groups = None  # Forward folds resemble the future for detected units too.
        seed = derive_seed(self.seed, "groups")
        sample, self.n_folds = validation.assign_folds(sample, self.time, self.cv, seed)
        self.validation = validation.describe_validation(rows, sample, dependence, self.cv)
        return sample, positions

    def make_training_state(self, subsets: Subsets) -> TrainingState:
        subsets = subsets.drop_stacks()
        return TrainingState(subsets, self.row_ids, self.row_subsets, self.seed, self.is_weighted)

    def collect_labels(self, get_labels: Callable[[Features], Iterable]) -> set:
        return set(get_labels(self.local_sample.features))

    def fit_subsets[T](
        self, context: Context, router: Router, task: SubsetTask[T], subsets: Collection[int]
    ) -> list[T]:
        rows = group_rows(router.apply(self.local_sample.features))
        return _map_subsets(context, task, self.local_sample, {j: rows[j] for j in subsets})

    def list_subset_labels(self, n_subsets: int | None) -> list:
        if self.user_subsets is None:
            return list(range(n_subsets or DEFAULT_SUBSET_COUNT))
        return list(map(to_plain_category, pd.factorize(self.user_subsets, sort=True)[1].tolist()))

    def cross_fit_random_subsets(
        self, context: Context, libraries: Libraries, n_subsets: int | None
    ) -> LevelOne:
        n_columns = sum(len(library) for _, library in libraries) * self.local_sample.loss.n_outputs
        if self.n_rows * n_columns > MAX_CELLS:
            raise ValueError(
                f"{self.n_rows:,} rows by {n_columns:,} level-one columns exceed the limit of "
                f"{MAX_CELLS:,} cells. Lower n_subsets, or fit a Dask DataFrame."
            )
        sample = context.clip_targets(self.local_sample)
        self.row_subsets = self._assign_subsets(len(libraries), context.derive_seed("subsets"))
        subsets = group_rows(self.row_subsets)
        if sample.folds is None:
            labels = np.empty(self.n_rows, int)
            for j, rows in subsets.items():
                labels[rows] = context.assign_folds(j, sample.take(rows)).assigned_folds.labels
            sample = replace(sample, folds=Folds.from_labels(labels, self.n_folds, is_random=True))
        task = partial(cross_fit_random_subset, libraries, sample)
        fits = chain(*_map_subsets(context, task, sample, subsets))
        return LevelOne(sample, []).add_fits(list(fits))

    def _assign_subsets(self, n_subsets: int, seed: int) -> np.ndarray:
        if self.user_subsets is not None:
            return pd.factorize(self.user_subsets, sort=True)[0]
        sample = self.local_sample
        strata = [sample.strata] if sample.folds is None else [sample.strata, sample.folds.labels]
        return assign_stratified_folds(n_subsets, seed, *strata)


def _map_subsets[T](
    context: Context, task: SubsetTask[T], sample: Sample, subsets: dict[int, np.ndarray]
) -> list[T]:
    """Parallelize either over the subsets or over the steps within each, never both."""
    largest_first = sorted(subsets, key=lambda j: -len(subsets[j]))
    is_parallel = len(subsets) >= 4 * context.workers.count
    run = partial(run_subset_task, task, context.to_single_threaded() if is_parallel else context)
    calls = (partial(run, j, sample.take(subsets[j])) for j in largest_first)
    if is_parallel:
        holds_gil = any(each.tags.holds_gil for each in context.library.values())
        results = context.workers.run(calls, hold_gil=holds_gil)
        results = context.track_progress(results, len(subsets))
    else:
        results = (call() for call in calls)
    by_subset = dict(zip(largest_first, results, strict=True))
    return [context.report.merge(*by_subset[j]) for j in subsets]
