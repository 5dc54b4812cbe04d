"""Interaction features: weighted sums, ratios and products of pairs of columns, selected greedily.

A tree needs many splits to approximate these. Each operand is robustly standardised, relative to
its median or its 1% quantile, so the features are invariant to each column's scale and offset.
"""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np

from subsemble.data.sample import Features, Sample
from subsemble.preprocessing.scaling import quantize
from subsemble.preprocessing.statistics import standardize_targets
from subsemble.preprocessing.step_functions import StepFunctions
from subsemble.runtime.tags import saved_as

MAX_ROWS = 5000  # subsampled for the search
MIN_DISTINCT = 7  # a column with fewer distinct values is effectively categorical
N_OPERANDS, N_RECOMBINED = 14, 4  # input columns paired; terms reused in the second round
MAX_SELECTED = 10, 5  # per round
N_ADDITIVE_STEPS = 10  # of the additive baseline on which the interactions must improve
# Z-score thresholds. The best of many uninformative candidates rarely exceeds STRONG_Z.
WEAK_Z, STRONG_Z = 1.0, 4.0
MIN_STRICT_ROWS = 30_000  # from this size, a weak feature is not worth its cost
OFFSET = 0.05  # keeps a denominator above 0
MAX_SPREADS = 1e6  # clips the operands, so that no product of outliers overflows
MAX_FACTOR = 7.03  # above this, one operand dominates a sum. Not 7, where integer data would tie.
SLOPE_ROWS = 400

SUM, RATIO, PRODUCT = range(3)


@saved_as("Operands")
@dataclass(frozen=True, eq=False)
class Operands:
    columns: np.ndarray
    median: np.ndarray
    spread: np.ndarray
    low: np.ndarray  # the 1% quantile, standardised

    @classmethod
    def fit(cls, values: np.ndarray, columns: np.ndarray) -> Self:
        low, median = _compute_quantiles(values[:, columns], [0.01, 0.5])
        distances = np.abs(values[:, columns] - median)
        [spread] = _compute_quantiles(np.where(distances > 0, distances, np.nan), [0.5])
        low = np.maximum(low - median, -MAX_SPREADS * spread) / spread
        return cls(columns, median, spread, low)

    def transform(self, values: np.ndarray) -> np.ndarray:
        """Standardise. Impute missing values with the median, so the other operand still counts."""
        limit = MAX_SPREADS * self.spread
        scaled = np.clip(values[:, self.columns] - self.median, -limit, limit) / self.spread
        return np.where(np.isnan(scaled), 0.0, scaled)


@saved_as("Terms")
@dataclass(frozen=True, eq=False)
class Terms:
    operands: Operands
    formulas: np.ndarray  # for each term, an operation and its two operands
    factors: np.ndarray  # of a sum's second operand

    def transform(self, values: np.ndarray) -> np.ndarray:
        """Return the terms, with the shape (terms, rows)."""
        x = self.operands.transform(values).T.copy()
        positive = np.maximum(x - self.operands.low[:, None], 0) + OFFSET
        result = np.empty((len(self.formulas), len(values)))
        for i, (operation, a, b) in enumerate(self.formulas.tolist()):
            if operation == SUM:
                result[i] = x[a] + self.factors[i] * x[b]
            elif operation == RATIO:
                result[i] = positive[a] / positive[b]
            else:
                result[i] = positive[a] * positive[b]
        return quantize(result)

    def take(self, terms: np.ndarray) -> Self:
        return replace(self, formulas=self.formulas[terms], factors=self.factors[terms])


@saved_as("Combinations")
@dataclass(frozen=True, eq=False)
class Interactions:
    """Appends the selected terms, clipped to their training range and centred on their median."""

    terms: Terms
    low: np.ndarray
    median: np.ndarray
    high: np.ndarray

    @classmethod
    def fit(cls, terms: Terms, values: np.ndarray) -> Self:
        return cls(terms, *_compute_quantiles(terms.transform(values).T, [0, 0.5, 1]))

    def compute_columns(self, values: np.ndarray) -> np.ndarray:
        return np.clip(self.terms.transform(values).T, self.low, self.high) - self.median

    def transform(self, features: Features) -> Features:
        return features.append_columns(self.compute_columns(features.values))


def fit_interactions(sample: Sample, rows: np.ndarray) -> list[Interactions]:
    """Select the terms that best explain an additive model's residuals, in up to two rounds."""
    if np.count_nonzero(~sample.features.encoder.categorical) < 2:
        return []
    # An uninformative feature decorrelates the folds' models, which helps bagging, but costs time.
    min_z = WEAK_Z if len(rows) < MIN_STRICT_ROWS else STRONG_Z
    sample = sample.subsample(rows, MAX_ROWS)
    values, targets = sample.features.values, standardize_targets(sample)
    operands, residuals = _select_operands(sample, targets)
    rounds, pairs = [], list(combinations(operands, 2))
    for max_selected, threshold in zip(MAX_SELECTED, (min_z, STRONG_Z), strict=True):
        if not pairs:
            break
        candidates = _make_candidates(values, targets, pairs)
        steps = StepFunctions(candidates.transform(values), sample.weight)
        selection = steps.select_greedily(residuals, max_selected, threshold)
        if not selection.selected.size:
            break
        rounds.append(Interactions.fit(candidates.take(selection.selected), values))
        strong = values.shape[1] + np.flatnonzero(selection.z_scores > STRONG_Z)[:N_RECOMBINED]
        pairs = [(a, b) for a in strong for b in [*operands, *strong] if b < a]
        values = np.hstack([values, rounds[-1].compute_columns(values)])
        residuals = selection.residuals
    return rounds


def _select_operands(sample: Sample, targets: np.ndarray) -> tuple[list[int], np.ndarray]:
    """Return the most predictive numeric columns, and the residuals of an additive model."""
    values = sample.features.values
    steps = StepFunctions(values.T, sample.weight)
    selection = steps.select_greedily(targets, N_ADDITIVE_STEPS, WEAK_Z, may_repeat=True)
    ranked = dict.fromkeys([*selection.selected.tolist(), *selection.shortlist.tolist()])
    numeric = (j for j in ranked if not sample.features.encoder.categorical[j])
    continuous = [j for j in numeric if len(np.unique(values[:, j])) >= MIN_DISTINCT]
    return continuous[:N_OPERANDS], selection.residuals


def _make_candidates(
    values: np.ndarray, targets: np.ndarray, pairs: list[tuple[int, int]]
) -> Terms:
    columns, positions = np.unique(pairs, return_inverse=True)
    operands, (first, second) = Operands.fit(values, columns), positions.reshape(-1, 2).T
    X, ones = operands.transform(values), np.ones(len(pairs))
    sum_factors = [ones, -ones, -_compute_median_slopes(X, first, second)]
    sum_factors.append(_compute_slope_ratios(X, targets, first, second))
    operations, factors = [RATIO, PRODUCT, *[SUM] * 4], np.concatenate([ones, ones, *sum_factors])
    formulas = [(op, a, b) for op in operations for a, b in zip(first, second, strict=True)]
    is_balanced = (np.abs(factors) > 1 / MAX_FACTOR) & (np.abs(factors) < MAX_FACTOR)
    return Terms(operands, np.array(formulas), factors).take(is_balanced)


def _compute_median_slopes(X: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return Theil-Sen slopes, which are exact if many rows are collinear (a total and a part)."""
    differences = np.diff(X[:SLOPE_ROWS], axis=0)
    differences[differences == 0] = np.nan
    return _compute_quantiles(differences[:, first] / differences[:, second], [0.5])[0]


def _compute_slope_ratios(
    X: np.ndarray, targets: np.ndarray, first: np.ndarray, second: np.ndarray
) -> np.ndarray:
    """Regress y on each pair of columns, and return the second slope divided by the first."""
    X = np.clip(X, -6, 6)
    X -= X.mean(axis=0)
    gram, Xty = X.T @ X, X.T @ targets
    gram[np.diag_indices_from(gram)] *= 1.001  # else rounding errors decide between equal columns
    Xty = np.linalg.svd(Xty, full_matrices=False)[0][:, 0]  # multiclass: the leading contrast
    first_slope = Xty[first] * gram[second, second] - Xty[second] * gram[first, second]
    second_slope = Xty[second] * gram[first, first] - Xty[first] * gram[first, second]
    return np.divide(second_slope, first_slope, out=np.zeros(len(first)), where=first_slope != 0)


def _compute_quantiles(X: np.ndarray, quantiles: list[float]) -> np.ndarray:
    """Return column quantiles, ignoring NaN. `np.nanquantile` would loop over the columns."""
    last = np.maximum(np.count_nonzero(~np.isnan(X), axis=0) - 1, 0)
    return np.take_along_axis(np.sort(X, axis=0), np.outer(quantiles, last).astype(int), axis=0)
