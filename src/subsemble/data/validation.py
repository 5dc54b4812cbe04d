"""The validation scheme: which rows may be separated, and the folds that follow from that.

It sets `Sample.groups`, which every split within a fit respects, and `Sample.folds`.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from subsemble.data.dependence import Dependence
from subsemble.data.folds import (
    Folds,
    assign_periods,
    assign_stratified_folds,
    has_user_folds,
    make_forward_folds,
    resolve_fold_count,
)
from subsemble.data.inputs import Inputs
from subsemble.data.keys import combine_labels, count_previous, hash_rows, join_groups
from subsemble.data.sample import Features, Sample

BLOCKS_PER_PERIOD = 6  # of consecutive times, which act as groups within a fold's training rows
MAX_EXPANDED_ROWS = 20_000


def expand_frequency_table(rows: Inputs, cv: Any) -> tuple[Inputs, np.ndarray]:
    """Repeat the rows of a frequency table by their counts. Also each row's new position.

    Such a table lists every outcome of a cell once. Holding out a whole row would remove all
    observations of that outcome from the cell, and overestimate the risk of using the inputs.
    """
    is_shuffled = not has_user_folds(cv) or getattr(cv, "shuffle", False)
    if rows.weight is None or not (is_shuffled and _is_frequency_table(rows.drop_zero_weights())):
        return rows, np.arange(len(rows))
    counts = rows.weight / min(rows.weight[rows.nonzero_rows].min(), 1)
    fraction = min(max(MAX_EXPANDED_ROWS, 2 * len(rows)) / counts.sum(), 1)
    repeats = np.maximum(np.rint(fraction * counts), 1).astype(int)
    rows = replace(rows, weight=rows.weight / repeats)
    return rows.take(np.repeat(np.arange(len(rows)), repeats)), np.cumsum(repeats) - repeats


def _is_frequency_table(rows: Inputs) -> bool:
    assert rows.weight is not None
    has_counts = not (rows.weight % 1).any() or np.isclose(rows.weight.sum(), 1)
    has_few_outcomes = 2 * len(pd.unique(rows.y)) <= len(rows)
    if not (has_counts and has_few_outcomes and len(np.unique(rows.weight)) > 1):
        return False
    cells = pd.util.hash_pandas_object(pd.DataFrame(rows.table), index=False).to_numpy()
    counts = np.bincount(combine_labels(cells, rows.y))
    # In a sample of individuals, these counts would vary as Poisson counts do.
    return bool(len(np.unique(cells)) <= 0.7 * len(counts) and counts.var() < 0.25 * counts.mean())


def detect_dependence(sample: Sample) -> Dependence | None:
    columns = sample.features.encoder.columns
    is_label = np.array([column.kind in ("category", "date", "text") for column in columns])
    return Dependence.detect(sample.inputs, sample.y, is_label)


def group_dependent_rows(
    sample: Sample, dependence: Dependence | None, *labels: np.ndarray | None
) -> tuple[Sample, np.ndarray]:
    """Merge exact duplicates that agree in `labels`, and group the other dependent rows.

    Also returns each row's position in the new sample.
    """
    positions = np.arange(len(sample))
    if dependence is None:
        return sample, positions
    keys = dependence.compute_keys(sample.inputs, sample.y, sample.ids)
    groups = keys if sample.groups is None else join_groups(sample.groups, keys)
    if dependence.has_duplicates:
        positions = keys ^ hash_rows(np.column_stack([sample.inputs, sample.y]))
        for each in (groups, *labels):
            positions = positions if each is None else combine_labels(positions, each)
    merged = replace(sample, groups=pd.factorize(groups)[0]).merge_rows(positions)
    if sample.groups is None and len(pd.unique(keys)) == len(merged):
        merged.groups = None  # No dependent rows are left.
    return merged, positions


def drop_identifying_categories(sample: Sample, rows: Inputs, dependence: Dependence) -> Sample:
    """Recount the categories without duplicates, which can make an identifier seem frequent."""
    keys = np.arange(len(sample)) if dependence.has_units else sample.groups
    is_first = True if keys is None else count_previous(combine_labels(keys, sample.y)) == 0
    distinct_rows = rows.take(sample.ids[np.broadcast_to(is_first, len(sample))])
    encoder = sample.features.encoder.recount_categories(distinct_rows.table)
    features = rows.take(sample.ids).to_sample(encoder, sample.loss, sample.ids).features
    return replace(sample, features=features)


def assign_folds(sample: Sample, time: np.ndarray | None, cv: Any, seed: int) -> tuple[Sample, int]:
    """The sample and its fold count. Independent rows get their folds later, within subsets."""
    count = len(sample.folds) if sample.folds else resolve_fold_count(cv, len(sample))
    groups, folds = sample.groups, sample.folds
    if time is not None:
        if folds is not None:
            raise ValueError(f"With time, cv must be the number of forward folds, not {cv!r}.")
        folds = make_forward_folds(time, groups, count)
        if groups is None or len(folds) < count:  # In a panel, all groups start together.
            groups = assign_periods(time, (count + 1) * BLOCKS_PER_PERIOD)
            folds = make_forward_folds(time, None, count)
        check_forward_folds(folds)
    elif folds is not None:
        folds = folds if groups is None else _keep_groups_together(folds, groups, seed)
    elif groups is not None and (group_count := len(pd.unique(groups))) > 1:
        count = min(count, group_count)
        labels = assign_stratified_folds(count, seed, sample.strata, groups=groups)
        folds = Folds.from_labels(labels, count)
    else:
        check_row_count(sample, count)
    return replace(sample, groups=groups, folds=folds), len(folds) if folds else count


def _keep_groups_together(folds: Folds, groups: np.ndarray, seed: int) -> Folds:
    """Give each group the folds of one random row of it. Forward folds are unchanged."""
    if folds.is_forward:
        return folds
    order, codes = np.random.default_rng(seed).permutation(len(groups)), pd.factorize(groups)[0]
    return folds.take(order[np.unique(codes[order], return_index=True)[1]][codes])


def find_time_column(features: Features, time: np.ndarray | None) -> int | None:
    """The input that equals `time`, or else the date column with the latest median."""
    encoder = features.encoder
    if time is not None and (is_equal := (features.values == time[:, None]).all(axis=0)).any():
        return int(is_equal.argmax())
    dates = [j for j, column in enumerate(encoder.columns) if column.kind == "date"]
    return max(dates, key=lambda j: encoder.medians[j], default=None)


def check_forward_folds(folds: Folds) -> None:
    if not folds.nonempty_folds:
        raise ValueError("time has too few distinct values to form a training and a test period.")


def check_row_count(sample: Sample, count: int) -> None:
    if len(sample) < count:
        samples = "1 sample" if len(sample) == 1 else f"{len(sample)} samples"
        raise ValueError(f"cv={count} folds need as many samples, but X has {samples}.")
    if sample.groups is not None and len(pd.unique(sample.groups)) == 1:
        raise ValueError("groups has one distinct value, and folds need at least 2 groups.")


def describe_validation(
    rows: Inputs, sample: Sample, dependence: Dependence | None, cv: Any
) -> str:
    """The text of `validation_`: which rows the risk refers to, and how the folds are made."""
    folds = "the folds of cv" if has_user_folds(cv) else "random folds"
    if rows.time is not None:
        return "forecasts of the next period, from forward folds in the order of time"
    if rows.groups is not None:
        return f"rows of new groups, from {folds} that keep each group together"
    if dependence is None:
        return f"new rows like the training rows, from {folds}"
    if not dependence.has_units:
        return f"new rows that repeat no training row, from {folds} that keep duplicates together"
    names = ", ".join(repr(sample.features.encoder.names[j]) for j in dependence.columns)
    return f"rows of new units, from {folds} that keep rows with equal {names} together"
