"""Permutation importance on held-out rows.

On its training rows, a fitted ensemble benefits even from a column of noise. So a surrogate
learner is fitted on each half of a subsample, and is scored on the other half.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from subsemble.data import validation
from subsemble.data.folds import assign_periods, assign_stratified_folds
from subsemble.data.inputs import Inputs
from subsemble.data.sample import Features, Sample
from subsemble.data.tables import as_table
from subsemble.evaluation.statistics import estimate_row_mean
from subsemble.learners.base import Learner, subsample_rows
from subsemble.learners.boosting.learner import Boosting
from subsemble.learners.library import make_library
from subsemble.learners.models import Model
from subsemble.runtime.threads import limit_native_threads

MIN_UNITS = 20  # rows or groups; with fewer, no column can be significant
# The size of the subsample, which keeps the cost small relative to the fit.
ROW_FRACTION, MIN_ROWS, MAX_ROWS = 0.1, 1_000, 10_000
MAX_SHUFFLED_ROWS = 500  # per half
N_CANDIDATES = 20  # the columns that are scored individually
SCREENING_ROWS = 50
MIN_Z_SCORE = 3  # for a column to be listed
MIN_RELATIVE_INCREASE = 1e-4  # relative to the risk of the best constant


def compute_column_importance(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
    *,
    seed: int = 0,
) -> pd.Series:
    """Return the increase in risk from shuffling each column, normalized and sorted descending.

    `model` is an ensemble of built-in learners, and `X` holds some or all of its training rows.
    Columns without a significant increase are omitted.
    """
    learner = _select_surrogate(model)
    has_classes = model.ensemble_.loss.has_classes
    inputs = Inputs.from_arguments(as_table(X), has_classes, y, sample_weight, groups, time=time)
    sample = _draw_sample(model, inputs, seed)
    if not learner.supports_loss(sample.loss):
        sample = sample.with_target(sample.y)
    units = np.arange(len(sample)) if sample.groups is None else sample.groups
    increases: dict[int, float] = {}
    if len(np.unique(units)) >= MIN_UNITS:
        with limit_native_threads():
            halves = _fit_halves(learner, sample, units, seed)
            increases = _compute_risk_increases(halves, len(model.encoder_.columns))
    importances = pd.Series({model.encoder_.names[j]: increases[j] for j in increases}, dtype=float)
    return (importances / importances.sum()).sort_values(ascending=False, kind="stable")


def _select_surrogate(model: Any) -> Learner:
    """Return the learner with the lowest risk, preferring scalable learners."""
    first, *others = model.ensemble_.stacks.values()
    if others:
        # A linear model may be best within each subset, but cannot represent the partition.
        return Boosting()
    library = make_library(model.learners, model.ensemble_.loss.has_classes)
    best = min(first.members, key=lambda m: (not library[m.learner].tags.is_scalable, m.risk))
    return library[best.learner]


def _draw_sample(model: Any, inputs: Inputs, seed: int) -> Sample:
    inputs, _ = validation.expand_frequency_table(inputs, cv=None)
    n_rows = int(np.clip(ROW_FRACTION * len(inputs), MIN_ROWS, MAX_ROWS))
    rows = inputs.take(subsample_rows(n_rows, inputs.nonzero_rows, seed))
    sample = rows.to_sample(model.encoder_, model.ensemble_.loss, np.arange(len(rows)))
    if rows.time is not None:
        return replace(sample, groups=assign_periods(rows.time, 2 * MIN_UNITS))
    return validation.group_dependent_rows(sample, validation.detect_dependence(sample))[0]


@dataclass
class _HalfSample:
    """Rows of one half, and the model that was fitted on the other half."""

    rows: Sample
    units: np.ndarray
    model: Model
    permuted: Features  # the rows in random order

    def predict(self, shuffled: np.ndarray, n_rows: int | None = None) -> np.ndarray:
        """Shuffle the input columns `shuffled`, and the features that derive from them."""
        rows = np.arange(len(self.rows))[:n_rows]
        features, permuted = self.rows.features.gather(rows), self.permuted.take(rows)
        columns = np.isin(features.encoder.get_value_sources(), shuffled)
        features.values[:, columns] = permuted.values[:, columns]
        if features.ngrams is not None and permuted.ngrams is not None:
            mask = np.isin(features.encoder.get_ngram_sources(), shuffled)
            features.ngrams = (features.ngrams * ~mask + permuted.ngrams * mask).tocsr()
        return self.rows.loss.clip_predictions(self.model.predict(features))

    def compute_losses(self, shuffled: list[int]) -> np.ndarray:
        return self.rows.loss.compute_losses(self.rows.y, self.predict(np.array(shuffled)))


def _fit_halves(
    learner: Learner, sample: Sample, units: np.ndarray, seed: int
) -> list[_HalfSample]:
    labels, halves = assign_stratified_folds(2, seed, sample.strata, groups=units), []
    for half in (0, 1):
        model = learner.fit_standalone(sample.take(np.flatnonzero(labels != half)), seed)
        rows = subsample_rows(MAX_SHUFFLED_ROWS, np.flatnonzero(labels == half), seed)
        permuted = sample.features.gather(np.random.default_rng(seed).permutation(rows))
        halves.append(_HalfSample(sample.take(rows), units[rows], model, permuted))
    return halves


def _screen_columns(half: _HalfSample, n_columns: int) -> list[int]:
    """Find the columns that change the predictions most, by bisecting blocks of columns.

    The target is not used, so this selection does not bias the later tests.
    """
    baseline = half.predict(np.array([]), SCREENING_ROWS)

    def measure_change(block: np.ndarray) -> float:
        return float(np.square(half.predict(block, SCREENING_ROWS) - baseline).sum())

    blocks = np.array_split(np.arange(n_columns), min(n_columns, 2 * N_CANDIDATES))
    while len(blocks) > N_CANDIDATES:
        blocks = sorted(blocks, key=measure_change, reverse=True)[:N_CANDIDATES]
        blocks = [part for block in blocks for part in np.array_split(block, min(len(block), 2))]
    return [int(column) for block in blocks for column in block]


def _compute_risk_increases(halves: list[_HalfSample], n_columns: int) -> dict[int, float]:
    """Return the increase in risk for each column where it is significant."""
    weight = np.concatenate([half.rows.weight * half.rows.mean_weight for half in halves])
    units = pd.factorize(np.concatenate([half.units for half in halves]))[0]
    baseline = np.concatenate([half.compute_losses([]) for half in halves])
    increases = {}
    for column in _screen_columns(halves[0], n_columns):
        changes = np.concatenate([half.compute_losses([column]) for half in halves]) - baseline
        increase = float(np.average(changes, weights=weight))
        # For a noise column, the changes are symmetric about 0. The signed square root preserves
        # that symmetry, and keeps a few extreme targets from dominating the variance.
        statistic = estimate_row_mean(np.sign(changes) * np.sqrt(np.abs(changes)), weight, units)
        is_significant = statistic.value > MIN_Z_SCORE * statistic.standard_error
        if is_significant and increase > MIN_RELATIVE_INCREASE * halves[0].rows.constant_risk:
            increases[column] = increase
    return increases
