"""Training data on a Dask cluster. The client holds only a subsample and the models."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import partial
from itertools import chain
from operator import call
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask import delayed
from dask.delayed import Delayed

from subsemble.cluster import blocks
from subsemble.cluster.blocks import Assign, Reader, Statistics
from subsemble.cluster.workers import ClusterWorkers, broadcast, reduce_tree
from subsemble.data import validation
from subsemble.data.columns import to_plain_category
from subsemble.data.folds import Folds, has_user_folds, hash_to_buckets, resolve_fold_count
from subsemble.data.inputs import Inputs, check_classes, check_not_empty
from subsemble.data.sample import Features, Sample, select_fraction
from subsemble.data.tables import as_table
from subsemble.losses import ClassLogLoss, Loss
from subsemble.model.routers import NO_SUBSET, Router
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

MEMORY_FACTOR = 12  # the memory budget of a subset's fit, relative to its encoded rows
MAX_EXCESS = 4  # a subset that exceeds `max_subset_rows` by this factor is rejected


class ClusterData(Data):
    """`arguments` are the other Series of `fit`, by name. `loss` is None for a classifier."""

    workers: ClusterWorkers
    blocks: list[tuple[Delayed, int]]  # each non-empty block's `Inputs`, and its first row's id

    def __init__(self, X: Any, arguments: dict, loss: Loss | None, **options: Any) -> None:
        super().__init__(**options)
        self.workers = ClusterWorkers()
        _check_arguments(X, arguments, self.cv)
        statistics = self._scan_blocks(X, arguments, has_classes=loss is None)
        check_not_empty(n_rows := sum(statistics.sizes))
        unique = statistics.unique
        if loss is None:
            check_classes(unique["classes"], unique["targets"])
            loss = ClassLogLoss(unique["classes"])
        low, high = loss.encode(unique["targets"])[[0, -1]]
        self.target_range, self.user_subsets = (float(low), float(high)), unique["subsets"]
        self.n_rows, self.n_folds = n_rows, resolve_fold_count(self.cv, n_rows)
        self.is_weighted = len(unique["weights"]) > 1
        self._fit_reader(statistics, loss, compute_subsample_fraction(n_rows, len(X.columns)))
        row_bytes = 8 * (self.reader.encoder.n_dense + 4)
        self.max_subset_rows = self.workers.get_task_memory() / (MEMORY_FACTOR * row_bytes)

    def _scan_blocks(self, X: Any, arguments: dict, has_classes: bool) -> Statistics:
        """The first pass over the data, which validates each block and sets `blocks`."""
        named = {name: a for name, a in ({"X": X} | arguments).items() if a is not None}
        # Graph optimization would merge the partitions of a narrow y, and not those of X.
        parts = zip(*(a.to_delayed(optimize_graph=False) for a in named.values()), strict=True)
        read = partial(delayed(blocks.read_block), has_classes)
        inputs = [read(**dict(zip(named, part, strict=True))) for part in parts]
        tasks = [delayed(Statistics.from_block)(block, has_classes) for block in inputs]
        [statistics] = self.workers.compute([reduce_tree(tasks, delayed(Statistics.join))])
        offsets = np.cumsum([0, *statistics.sizes]).tolist()
        self.blocks = [(block, offsets[i]) for i, block in enumerate(inputs) if statistics.sizes[i]]
        return statistics

    def _fit_reader(self, statistics: Statistics, loss: Loss, fraction: float) -> None:
        """The second pass fetches `subsample`, which decides the encoding and the validation."""
        tasks = [delayed(blocks.subsample_block)(*block, fraction) for block in self.blocks]
        ids, parts = zip(*self.workers.compute(tasks), strict=True)
        rows, seed = Inputs.join(parts), derive_seed(self.seed, "groups")
        encoder = Encoder.fit(as_table(rows.table), np.arange(len(rows)), self.keep_table)
        encoder = statistics.update_encoder(encoder)
        self.reader = Reader(encoder, loss, self.n_folds, seed, rows.time)
        sample = self.reader.encode_rows(rows, np.concatenate(ids))
        dependence = validation.detect_dependence(sample) if self.merge_copies else None
        self.reader.dependence = dependence
        self.subsample = self.local_sample = self.reader.apply_validation_scheme(sample)
        self.n_rows -= len(sample) - len(self.subsample)  # the merged duplicates
        if rows.time is not None:
            validation.check_forward_folds(self.subsample.assigned_folds)
        validation.check_row_count(self.subsample, self.n_folds)
        self.validation = validation.describe_validation(rows, sample, dependence, self.cv)
        self.time_column = validation.find_time_column(sample.features, rows.time)

    def _gather(self, context: Context, tasks: list[Delayed]) -> list:
        results = context.track_progress(self.workers.compute(tasks), len(tasks))
        return [context.report.merge(*result) for result in results]

    def _shuffle(self, assign: Assign, sizes: np.ndarray) -> list[Delayed]:
        """Move each row once, to its subset. `sizes` are the subsets' estimated row counts."""
        if sizes.max() > (max_rows := MAX_EXCESS * self.max_subset_rows):
            raise ValueError(
                f"A subset of about {sizes.max():,.0f} rows must be fitted on one worker, but the "
                f"memory per thread allows about {max_rows:,.0f}. Use SRT, smaller subsets "
                "(n_subsets, start_size, partitioner) or workers with more memory."
            )
        reader, task = broadcast(self.reader), broadcast(partial(self.reader.serialize, assign))
        records = [delayed(call)(task, *block) for block in self.blocks]
        frame = dd.from_delayed(records, blocks.make_records([], 0, []), verify_meta=False)
        frame = frame.set_index("subset", divisions=[*range(len(sizes) + 1)], shuffle_method="p2p")
        return [reader.deserialize(records) for records in frame.to_delayed()]

    def collect_labels(self, get_labels: Callable[[Features], Iterable]) -> set:
        task = broadcast(partial(self.reader.collect_labels, get_labels))
        sets = [delayed(call)(task, block) for block, _ in self.blocks]
        [labels] = self.workers.compute([reduce_tree(sets, lambda s: delayed(set.union)(*s))])
        return labels

    def fit_subsets[T](
        self, context: Context, router: Router, task: SubsetTask[T], subsets: Collection[int]
    ) -> list[T]:
        index = pd.Index(list(subsets))
        positions = index.get_indexer(router.apply(self.subsample.features))
        counts = np.bincount(positions[positions != NO_SUBSET], minlength=len(index))
        sizes = counts * self.n_rows / len(positions)
        samples = self._shuffle(partial(_assign_by_router, router, index), sizes)
        run = broadcast(partial(run_subset_task, task, context.to_single_threaded()))
        tasks = [delayed(call)(run, *pair) for pair in zip(subsets, samples, strict=True)]
        return self._gather(context, tasks)

    def list_subset_labels(self, n_subsets: int | None) -> list:
        labels = list(map(to_plain_category, self.user_subsets.tolist()))
        return labels or list(range(n_subsets or len(self.blocks)))

    def cross_fit_random_subsets(
        self, context: Context, libraries: Libraries, n_subsets: int | None
    ) -> LevelOne:
        """The metalearner is fitted on a subsample, which is sent to every subset's task."""
        if n_subsets is None and not len(self.user_subsets):  # Each block is a subset.
            reader = broadcast(self.reader)
            samples = [reader.read_as_subset(*block) for block in self.blocks]
        else:
            count, seed = len(libraries), context.derive_seed("subsets")
            assign = partial(_assign_random_subsets, self.user_subsets, count, seed)
            samples = self._shuffle(assign, np.full(count, self.n_rows / count))
        pooled = context.clip_targets(self.subsample, report=False)
        n_columns = sum(len(library) for _, library in libraries) * pooled.loss.n_outputs
        fraction = compute_subsample_fraction(len(pooled), n_columns)
        pooled = pooled.take(select_fraction(np.arange(len(pooled)), fraction))

        serial, sent = broadcast(context.to_single_threaded()), broadcast(pooled)
        samples = [delayed(Context.assign_folds)(serial, *pair) for pair in enumerate(samples)]
        labels = [delayed(_get_fold_labels)(sample, sent) for sample in samples]
        folds = reduce_tree(labels, partial(delayed(np.max), axis=0))
        task = delayed(partial)(_cross_fit_subset, broadcast(libraries), sent, folds)
        tasks = [delayed(run_subset_task)(task, serial, *pair) for pair in enumerate(samples)]
        return LevelOne(pooled, []).add_fits([*chain(*self._gather(context, tasks))])


def _check_arguments(X: Any, arguments: dict, cv: Any) -> None:
    if not isinstance(X, dd.DataFrame):
        raise ValueError(f"A Dask X must be a DataFrame, not {type(X).__name__}.")
    if arguments["groups"] is not None and arguments["time"] is not None:
        raise ValueError("With a Dask DataFrame, pass groups or time, not both.")
    for name, value in arguments.items():
        is_aligned = isinstance(value, dd.Series) and value.npartitions == X.npartitions
        if not is_aligned and (value is not None or name == "y"):
            raise ValueError(f"{name} must be a Dask Series with the same partitions as X.")
    if has_user_folds(cv):
        raise ValueError(f"With a Dask DataFrame, cv must be an integer, not {type(cv).__name__}.")


def _assign_by_router(router: Router, subsets: pd.Index, rows: Inputs, block: Sample) -> np.ndarray:
    return subsets.get_indexer(router.apply(block.features))


def _assign_random_subsets(
    labels: np.ndarray, n_subsets: int, seed: int, rows: Inputs, block: Sample
) -> np.ndarray:
    if rows.subsets is None:
        return hash_to_buckets(n_subsets, block.ids, seed)
    return np.searchsorted(labels, rows.subsets)


def _get_fold_labels(subset: Sample, pooled: Sample) -> np.ndarray:
    """The fold of each pooled row that belongs to `subset`, and -1 for the other rows."""
    positions = pd.Index(subset.ids).get_indexer(pooled.ids)
    return np.append(subset.assigned_folds.labels, -1)[positions].astype(np.int16)


def _cross_fit_subset(
    libraries: Libraries, pooled: Sample, labels: np.ndarray, context: Context, j: int, rows: Sample
) -> list:
    folds = pooled.folds or Folds.from_labels(np.maximum(labels, 0), context.n_folds)
    pooled = replace(pooled, folds=folds)
    return cross_fit_random_subset(libraries, pooled, context, j, context.clip_targets(rows))
