"""Helpers shared by the univariate tests of features against y."""

import numpy as np

from subsemble.data.sample import Sample, drop_complement


def to_z_score(mean_square: np.ndarray, dof: np.ndarray | int) -> np.ndarray:
    """Convert chi-squared / `dof` to a z-score, by the Wilson-Hilferty transformation."""
    variance = 2 / (9 * dof)
    return ((np.cbrt(mean_square) - 1 + variance) / np.sqrt(variance)).round(6)


def standardize_targets(sample: Sample) -> np.ndarray:
    """Return the targets with a mean of 0 and a mean square of 1, for any loss."""
    offset, scale = sample.loss.compute_scaling(sample.y, sample.weight)
    targets = drop_complement(sample.targets - offset) / scale
    if not sample.loss.estimates_mean:  # Quantile losses are robust to outliers.
        targets = np.clip(targets, -4, 4)
    targets = targets - sample.weight @ targets / len(sample)
    return targets / (np.sqrt(np.mean(targets**2)) or 1.0)
