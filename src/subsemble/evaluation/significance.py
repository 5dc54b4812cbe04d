"""P-values for comparing methods. scipy.stats is imported late, because it is slow to load."""

import numpy as np
from numpy.typing import ArrayLike

from subsemble.evaluation.statistics import Estimate, estimate_trial_mean

ALPHA = 0.05


def compute_welch_p_value(first: ArrayLike, second: ArrayLike) -> float:
    a, b = estimate_trial_mean(first), estimate_trial_mean(second)
    variances = np.square([a.standard_error, b.standard_error])
    with np.errstate(all="ignore"):
        dof = variances.sum() ** 2 / (variances**2 / [a.dof, b.dof]).sum()
    return Estimate(a.value - b.value, np.sqrt(variances.sum()), dof).p_value


def compute_wilcoxon_p_value(first: np.ndarray, second: np.ndarray) -> float:
    """Tests relative differences, so that the scale of a data set does not set its weight."""
    from scipy.stats import wilcoxon

    differs = np.abs(first - second) > 0  # False where either is NaN.
    if not differs.any():
        return 1.0
    first, second = first[differs], second[differs]
    return wilcoxon((first - second) / (np.abs(first) + np.abs(second))).pvalue


def compute_friedman_p_value(scores: np.ndarray) -> float:
    """`scores` has shape (n_datasets, n_methods). Requires three methods without NaN."""
    from scipy.stats import friedmanchisquare

    complete = scores.T[~np.isnan(scores).any(axis=0)]
    return friedmanchisquare(*complete).pvalue if len(complete) >= 3 else np.nan


def adjust_p_values(p_values: ArrayLike) -> np.ndarray:
    """Apply Holm's correction, which controls the family-wise error rate."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[order.argsort()]
