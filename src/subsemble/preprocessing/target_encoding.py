"""Cross-fitted target encoding of high-cardinality features, with empirical Bayes shrinkage.

It encodes categories, the day of a date, and optionally numeric IDs and pairs of categories.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from subsemble.data.columns import MIN_CATEGORY_ROWS
from subsemble.data.folds import hash_to_buckets
from subsemble.data.sample import Features, Sample
from subsemble.preprocessing.date_cycles import DAY
from subsemble.preprocessing.numeric_ids import compute_id_grid, find_numeric_ids
from subsemble.preprocessing.statistics import standardize_targets
from subsemble.runtime.caching import Caching
from subsemble.runtime.tags import saved_as
from subsemble.trees.bins import MAX_CATEGORIES

N_FOLDS = 10  # a training row is encoded from the other folds, as a new row is from other rows
MAX_PAIRS, MAX_TRIED_PAIRS = 12, 60
BINS_PER_DAY = 24, 6
MAX_COVARIATES = 50
N_SWEEPS = 3

# A column index, and the width and origin of the bins that map its values to keys.
type Factor = tuple[int, float, float]


@saved_as("EffectTable")
@dataclass(frozen=True, eq=False)
class EncodingTable(Caching):
    factors: tuple[Factor, ...]
    keys: np.ndarray
    encodings: np.ndarray  # one row per key, and a last row for unknown keys

    def look_up(self, values: np.ndarray) -> np.ndarray:
        return self.encodings[self._index.get_indexer(_compute_keys(values, self.factors))]

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.keys)


@saved_as("TargetEncoder")
@dataclass(frozen=True, eq=False)
class TargetEncoder:
    tables: list[EncodingTable]

    def transform(self, features: Features) -> Features:
        encodings = [table.look_up(features.values) for table in self.tables]
        return features.append_columns(np.hstack(encodings))


def find_high_cardinality_factors(features: Features) -> list[Factor]:
    """The result depends only on the encoder, so it is the same in every subset and fold."""
    columns, cycles = features.encoder.columns, features.encoder.cycles
    factors = [(j, 1.0, 0.0) for j, c in enumerate(columns) if len(c.categories) > MAX_CATEGORIES]
    return factors + [(cycle.source, DAY, 0.0) for cycle in cycles if cycle.length == "week"]


def fit_target_encoding(
    sample: Sample, rows: np.ndarray, with_ids_and_pairs: bool
) -> tuple[list[EncodingTable], np.ndarray]:
    """Fit on `rows`. Return the tables, and the encodings of `sample` (out-of-fold for `rows`)."""
    values, factors = sample.features.values, find_high_cardinality_factors(sample.features)
    if with_ids_and_pairs:
        factors += [(j, *compute_id_grid(values[rows, j])) for j in find_numeric_ids(sample, rows)]
    if not factors:
        return [], np.empty(0)
    training = sample.take(rows)
    targets = standardize_targets(training)
    groups = np.arange(len(rows)) if sample.groups is None else sample.groups[rows]
    folds = hash_to_buckets(N_FOLDS, groups, 0)
    terms = [_EncodingTerm(training, (factor,), folds) for factor in factors]
    partial_residuals, residuals = _backfit(training, terms, targets)
    fits = [term.fit_table(y) for term, y in zip(terms, partial_residuals, strict=True)]
    if with_ids_and_pairs and targets.shape[1] <= 3:
        fits += [p.fit_table(targets) for p in _select_pairs(training, factors, folds, residuals)]

    tables, held_out = zip(*fits, strict=True)
    encodings = np.empty((len(sample), sum(block.shape[1] for block in held_out)), np.float32)
    encodings[rows] = np.hstack(held_out)
    other_rows = np.delete(np.arange(len(sample)), rows)
    other_values = values[other_rows]
    encodings[other_rows] = np.hstack([table.look_up(other_values) for table in tables])
    return list(tables), encodings


class _EncodingTerm:
    """The keys of one factor, or of a pair of factors, in the training rows."""

    def __init__(self, sample: Sample, factors: tuple[Factor, ...], folds: np.ndarray) -> None:
        self.factors, self.weight, self.folds = factors, sample.weight, folds
        self.codes, self.keys = pd.factorize(_compute_keys(sample.features.values, factors))
        self.counts, self.key_weight = np.bincount(self.codes), np.bincount(self.codes, self.weight)

    def _sum_by(self, codes: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return np.column_stack([np.bincount(codes, self.weight * y) for y in targets.T])

    def estimate_variances(self, targets: np.ndarray) -> tuple[float, float]:
        """Return the ANOVA variances between keys (0 unless significant) and within keys."""
        n_rows, n_keys = len(self.codes), len(self.keys)
        if not 1 < n_keys < n_rows - 10:
            return 0.0, 1.0
        centred = targets - self.weight @ targets / n_rows
        sums = self._sum_by(self.codes, centred)
        between = float((sums**2).sum(axis=1) @ (1 / self.key_weight))
        total = self.weight @ (centred**2).sum(axis=1)
        within = max(total - between, 1e-9 * total, 1e-100) / (n_rows - n_keys)
        excess = between / (n_keys - 1) - within
        if excess < within * np.sqrt(2 / (n_keys - 1) + 2 / (n_rows - n_keys)):
            return 0.0, within
        effective_rows = n_rows - self.key_weight @ self.key_weight / n_rows
        return float(excess * (n_keys - 1) / effective_rows), within

    def estimate_prior_weight(self, targets: np.ndarray) -> float:
        """Return the number of zero-effect pseudo-rows that shrink each key's mean."""
        between, within = self.estimate_variances(targets)
        return max(within / between, 0.05) if between else np.inf

    def compute_effects(self, targets: np.ndarray, prior_weight: float) -> np.ndarray:
        return self._sum_by(self.codes, targets) / (self.key_weight + prior_weight)[:, None]

    def fit_table(self, targets: np.ndarray) -> tuple[EncodingTable, np.ndarray]:
        """Return the table of effects and log counts, and their out-of-fold values for each row."""
        codes, prior_weight = self.codes, self.estimate_prior_weight(targets)
        cells = pd.factorize(codes * N_FOLDS + self.folds)[0]
        sums = self._sum_by(codes, targets)[codes] - self._sum_by(cells, targets)[cells]
        weight = np.maximum(self.key_weight[codes] - np.bincount(cells, self.weight)[cells], 0)
        # Exclude only the row itself: an out-of-fold count would vary by fold, as the effect does.
        counts = np.where(weight > 1e-9, self.counts[codes] - 1, 0)
        held_out = np.column_stack([sums / (weight + prior_weight)[:, None], np.log1p(counts)])
        effects = self.compute_effects(targets, prior_weight)
        table = np.column_stack([effects, np.log1p(self.counts)])
        # The encoder has already dropped rare categories. Other rare keys would identify a row.
        is_category = len(self.factors) == 1 and self.factors[0][1] == 1
        kept = self.counts >= (1 if is_category else MIN_CATEGORY_ROWS)
        held_out[~kept[codes]] = 0.0
        table = np.vstack([table[kept], np.zeros(table.shape[1])])
        table = np.clip(table, held_out.min(axis=0), held_out.max(axis=0))  # the training range
        return EncodingTable(self.factors, self.keys[kept], _quantize(table)), _quantize(held_out)


def _backfit(
    sample: Sample, terms: list[_EncodingTerm], targets: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray]:
    """Backfit the terms and a linear model. Return each term's partial residuals, and the rest."""
    basis, linear = _make_covariate_basis(sample, terms, targets), np.zeros_like(targets)
    sqrt_weight = np.sqrt(sample.weight)[:, None]
    fitted, residuals = [np.zeros_like(targets) for _ in terms], targets
    for _ in range(N_SWEEPS):
        residuals = residuals + linear
        linear = basis @ (basis.T @ (residuals * sqrt_weight)) / sqrt_weight
        residuals = residuals - linear
        for i, term in enumerate(terms):
            residuals = residuals + fitted[i]
            effects = term.compute_effects(residuals, term.estimate_prior_weight(residuals))
            fitted[i] = effects[term.codes]
            residuals = residuals - fitted[i]
    return [residuals + effect for effect in fitted], residuals


def _make_covariate_basis(
    sample: Sample, terms: list[_EncodingTerm], targets: np.ndarray
) -> np.ndarray:
    """Return an orthonormal basis of a constant and the other columns most correlated with y."""
    encoder, sqrt_weight = sample.features.encoder, np.sqrt(sample.weight)[:, None]
    encoded = [j for term in terms for j, *_ in term.factors if encoder.categorical[j]]
    X = sample.features.dense[:, ~np.isin(encoder.get_dense_sources(), encoded)]
    X = (X - sample.weight @ X / len(X)) * sqrt_weight
    X /= np.maximum(np.linalg.norm(X, axis=0), 1e-100)
    order = np.argsort(-((X.T @ (targets * sqrt_weight)) ** 2).sum(axis=1).round(9), kind="stable")
    X = np.hstack([sqrt_weight / np.sqrt(len(X)), X[:, order[: min(MAX_COVARIATES, len(X) // 20)]]])
    variances, axes = np.linalg.eigh(X.T @ X)
    return X @ (axes[:, variances > 1e-6] / np.sqrt(variances[variances > 1e-6]))


def _select_pairs(
    sample: Sample, large: list[Factor], folds: np.ndarray, residuals: np.ndarray
) -> list[_EncodingTerm]:
    """Return the pairs of factors that best explain the residuals of the additive model."""
    encoder = sample.features.encoder
    sizes = [len(column.categories) for column in encoder.columns]
    small = [(j, 1.0, 0.0) for j, size in enumerate(sizes) if 1 < size <= MAX_CATEGORIES]
    days = [cycle.source for cycle in encoder.cycles if cycle.length == "day"]
    hours = [(j, DAY / n_bins, 0.0) for j in days for n_bins in BINS_PER_DAY]
    pairs = [*zip(hours), *combinations(large, 2), *((a, b) for b in small for a in large + hours)]
    best: list[tuple[float, _EncodingTerm]] = []
    for pair in pairs[:MAX_TRIED_PAIRS]:
        term = _EncodingTerm(sample, pair, folds)
        between, within = term.estimate_variances(residuals)
        weight = term.key_weight[term.counts >= MIN_CATEGORY_ROWS]
        if gain := between**2 * (weight**2 / (between * weight + within)).sum():
            best = sorted([*best, (gain, term)], key=lambda entry: -entry[0])[:MAX_PAIRS]
    return [term for gain, term in best if gain > 1e-3 * len(sample)]


def _compute_keys(values: np.ndarray, factors: tuple[Factor, ...]) -> np.ndarray:
    keys = np.zeros(len(values), np.int64)
    for j, width, origin in factors:
        bins = np.floor(np.clip(values[:, j] - origin, -1e15 * width, 1e15 * width) / width)
        keys = keys * 2**30 + np.nan_to_num(bins, nan=-1).astype(np.int64)
    return keys


def _quantize(encodings: np.ndarray) -> np.ndarray:
    """Round away the low bits, which depend on the units of y."""
    return (np.round(encodings * 2**14) / 2**14).astype(np.float32)
