"""Prediction intervals, from the held-out errors that cross-fitting has already computed.

A small forest predicts the absolute error from X and the prediction. Each error is divided by its
out-of-fold predicted size, and the quantiles of those ratios give the interval's ends.
"""

import numpy as np

from subsemble.data.folds import hash_to_buckets
from subsemble.data.sample import Sample
from subsemble.learners.trees.tree import TreeModel
from subsemble.model.intervals import LEVELS, Intervals
from subsemble.preprocessing.scaling import GRID
from subsemble.trees.cart import grow_trees
from subsemble.trees.kernel import Limits

N_FOLDS, N_TREES, DEPTH = 4, 12, 4  # N_TREES per fold; the model's size is independent of n_rows
MAX_FEATURES = 16
N_BINS, MIN_BIN_ROWS = 5, 400  # Rows of similar predicted size use the same quantiles.
MIN_EFFECTIVE_ROWS = 20  # With fewer, a 90% interval would lie beyond all observed errors.


def fit_intervals(sample: Sample, predictions: np.ndarray, optimism: float, seed: int) -> Intervals:
    """`optimism` is the factor by which errors on new rows exceed these."""
    errors = optimism * (sample.y - predictions[:, 0])
    # The square root limits the influence of outliers, which would decide every split.
    roots = sample.with_target(np.sqrt(np.abs(errors)))
    roots.features = sample.features.append_columns(predictions)
    keys = np.arange(len(sample)) if sample.groups is None else sample.groups
    folds = hash_to_buckets(N_FOLDS, keys, seed)
    max_features = min(max(roots.features.values.shape[1] // 2, 2), MAX_FEATURES)
    limits = Limits(min_leaf_size=10, max_depth=DEPTH, max_features=max_features, bootstrap=True)
    bins, targets = roots.features.get_bins(64), roots.tree_targets
    models, sizes = [], np.empty(len(sample))
    for fold in np.unique(folds).tolist():
        held_out, others = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        rows = others if len(others) else held_out
        trees = grow_trees(bins, targets, rows, limits, n_trees=N_TREES, seed=seed + fold).trees
        models.append(trees)
        model = TreeModel([trees], roots.target_offset, 1)
        sizes[held_out] = model.predict(roots.features.take(held_out))[:, 0] ** 2
    min_size = 0.02 * float(sizes.mean()) + 1e-100
    sizes += min_size

    # The bins overlap where rows are few.
    order = np.argsort(sizes, kind="stable")
    min_width = MIN_BIN_ROWS * len(order) // len(np.unique(keys))
    width = min(max(len(order) // N_BINS, min_width), len(order))
    starts = np.linspace(0, len(order) - width, N_BINS).astype(int)
    windows = [order[start : start + width] for start in starts]
    # A weight may count observations, or measure precision as an exposure does. The wider
    # ends give nominal coverage both with and without the weights.
    weighted, unweighted = (
        np.array([compute_quantiles(errors[w] / sizes[w], weight[w], keys[w]) for w in windows])
        for weight in (sample.weight, np.ones(len(sample)))
    )
    lower, upper = np.minimum(weighted, unweighted), np.maximum(weighted, unweighted)
    bin_sizes = np.array([np.median(sizes[rows]) for rows in windows])
    # Learners round their targets, so smaller errors of the folds say nothing of the final fit.
    margins = GRID * np.ptp(np.quantile(sample.y, [0.05, 0.95])) / bin_sizes[:, None]
    quantiles = np.where(LEVELS < 0.5, lower - margins, upper + margins)
    return Intervals(TreeModel(models, roots.target_offset, 1), min_size, bin_sizes, quantiles)


def compute_quantiles(ratios: np.ndarray, weight: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """A new row exceeds the k-th of n others with probability 1 - k / (n + 1).

    Here n counts independent rows of equal weight. Beyond the ends, the tails are exponential.
    """
    order = np.argsort(ratios, kind="stable")
    ranks = (np.cumsum(weight[order]) - weight[order] / 2) / weight.sum()
    # The design effect of the groups, on the errors' direction and on their size.
    scores = np.stack([ranks - 0.5, np.abs(ranks - 0.5) - 0.25]) * weight[order]
    codes = np.unique(groups, return_inverse=True)[1][order]
    design_effect = max(1, *((np.bincount(codes, s) ** 2).sum() / (s @ s + 1e-100) for s in scores))
    n = weight.sum() ** 2 / (weight @ weight)
    n = max(n / design_effect, min(n, MIN_EFFECTIVE_ROWS))
    cdf = (ranks * n + 0.5) / (n + 1)
    interpolated = np.interp(LEVELS, cdf, ratios[order])
    tails = np.log(np.maximum((1 - cdf[-1]) / (1 - LEVELS), 1))
    tails -= np.log(np.maximum(cdf[0] / LEVELS, 1))
    return interpolated + tails * np.abs(ratios - np.median(ratios)).mean()
