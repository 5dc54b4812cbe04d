"""Extrapolation beyond a column's training range, chosen on held-out rows at that end of it.

A model is evaluated at the edge of the range, and a slope continues from there. The candidate
slopes are estimated without the outermost rows, and compared on those under the model's loss.
"""

from dataclasses import replace

import numpy as np

from subsemble.data.sample import Sample
from subsemble.model.bounds import Trend
from subsemble.preprocessing.date_cycles import DAY

MAX_ROWS, MIN_ROWS, MAX_COLUMNS = 2000, 30, 40
BIN_COUNT, MIN_BIN_ROWS = 20, 6
HELD_OUT_FRACTIONS = 0.15, 0.3, 0.5
# A candidate is the slope over a fraction of the rows nearest to the edge, times a damping factor.
WINDOWS, DAMPINGS = np.array([1.0, 0.5]), np.array([1.0, 0.5])
MIN_Z_SCORE = 1.0  # of a candidate's gain over a slope of 0


def make_flat_trend(sample: Sample) -> Trend:
    """Slopes of 0, for all numeric columns."""
    encoder = sample.features.encoder
    columns = np.flatnonzero(~encoder.categorical[: len(encoder.columns)])
    ordered = np.sort(sample.features.values[:, columns], axis=0)
    last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=0) - 1, 0)
    indices = np.rint(np.outer([0, 0.01, 0.5, 0.99, 1], last)).astype(int)
    low, *inner, high = np.nan_to_num(np.take_along_axis(ordered, indices, axis=0))
    distances = 2 * np.diff(inner, axis=0)
    distances = np.where(distances > 0, distances, high - low)
    return Trend(columns, low, high, np.zeros_like(distances), distances)


def widen_range(trend: Trend) -> Trend:
    """Limits for a model that extrapolates by itself, as a linear one does."""
    low, high = trend.low - trend.max_distances[0], trend.high + trend.max_distances[1]
    return replace(trend, low=low, high=high)


def fit_trend(sample: Sample) -> Trend:
    """A slope stays 0 unless the held-out rows confirm another."""
    trend = make_flat_trend(sample)
    slopes = np.zeros_like(trend.slopes)
    if len(sample) >= MIN_ROWS:
        sample = sample.subsample(np.arange(len(sample)), MAX_ROWS)
        indices, effects = _fit_linear_effects(sample)
        for position in np.flatnonzero(indices < len(trend.columns)):
            x = sample.features.values[:, trend.columns[index := indices[position]]]
            order = np.argsort(x, kind="stable")[: np.count_nonzero(~np.isnan(x))]
            others = np.delete(effects, position, axis=1)
            for side, sign in enumerate((-1, 1)):
                rows, limit = order[::sign], trend.max_distances[side, index]
                slopes[side, index] = sign * _select_slope(sample, rows, sign * x, others, limit)
    # A new day must not get the target encoding of the last one.
    margin = DAY * np.isin(trend.columns, [c.source for c in sample.features.encoder.cycles])
    return replace(trend, low=trend.low - margin, high=trend.high + margin, slopes=slopes)


def _fit_linear_effects(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """The dense columns most correlated with y, and each one's term in their linear model."""
    fractions = sample.weight / len(sample)
    X = sample.features.dense - fractions @ sample.features.dense
    X /= np.maximum(np.sqrt(fractions @ X**2), 1e-100)
    moments = (fractions * (sample.y - fractions @ sample.y)) @ X
    indices = np.argsort(-np.abs(moments), kind="stable")[: min(MAX_COLUMNS, len(sample) // 5)]
    X = X[:, indices]
    # The penalty keeps nearly equal columns from getting large slopes of opposite signs.
    gram = X.T @ (fractions[:, None] * X) + 0.003 * np.eye(len(indices))
    return indices, X * np.linalg.solve(gram, moments[indices])


def _select_slope(
    sample: Sample, rows: np.ndarray, x: np.ndarray, others: np.ndarray, max_distance: float
) -> float:
    """The slope beyond the last of `rows`, which ascend in x. `others` are the other effects."""
    x, loss, bin_count = x[rows], sample.loss, min(BIN_COUNT, len(rows) // MIN_BIN_ROWS)
    starts = np.unique(np.searchsorted(x, x[np.arange(bin_count) * len(x) // max(bin_count, 1)]))
    if len(starts) < 4:
        return 0.0
    x, y, weight, others = x - x[0], sample.y[rows], sample.weight[rows], others[rows]
    bin_weights = np.add.reduceat(weight, starts)
    bin_x = np.add.reduceat(weight * x, starts) / bin_weights
    residuals, bins = y - others.sum(axis=1), map(slice, starts, [*starts[1:], None], strict=True)
    bin_y = np.array([loss.compute_best_constant(residuals[b], weight[b])[0] for b in bins])

    def estimate_slopes(count: int) -> np.ndarray:
        """The slope of each candidate, from the first `count` bins."""
        first_bins = count - np.maximum(np.rint(WINDOWS * count), 2)
        w = (np.arange(count) >= first_bins[:, None]) * bin_weights[:count]
        deviations = bin_x[:count] - (w @ bin_x[:count] / w.sum(axis=1))[:, None]
        slopes = (w * deviations) @ (bin_y[:count] - bin_y[0]) / (w * deviations**2).sum(axis=1)
        return np.outer(DAMPINGS, slopes).ravel()

    gains, errors, is_eligible = [], [], np.ones(WINDOWS.size * DAMPINGS.size, bool)
    for fraction in HELD_OUT_FRACTIONS:
        count = int(np.clip(round((1 - fraction) * len(starts)), 2, len(starts) - 1))
        inner, edge = slice(starts[count]), slice(starts[count], None)
        # The other columns stop at their range too, so no slope relies on another to cancel it.
        flat = np.clip(others[edge], others[inner].min(axis=0), others[inner].max(axis=0))
        distances = np.minimum(x[edge] - bin_x[count - 1], max_distance)
        added = np.outer([0, *estimate_slopes(count)], distances)
        predictions = flat.sum(axis=1) + bin_y[count - 1] + added
        if loss.link != "identity":  # Keep the loss finite.
            predictions = np.clip(predictions, 0.05 * y.mean() + 1e-9, loss.target_range[1] - 0.01)
        losses = weight[edge] * [loss.compute_losses(y[edge], p[:, None]) for p in predictions]
        differences = (losses[0] - losses[1:]) / (losses[0].sum() + 1e-100)
        gains.append(differences.sum(axis=1))
        errors.append(differences.std(axis=1) * np.sqrt(len(distances)))
        is_eligible &= gains[-1] > -errors[-1]  # not clearly worse on any held-out edge
    gain = np.mean(gains, axis=0).round(9)
    gain *= is_eligible & (gain > MIN_Z_SCORE * np.mean(errors, axis=0))
    return float(estimate_slopes(len(starts))[gain.argmax()]) if gain.any() else 0.0
