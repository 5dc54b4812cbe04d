"""Estimates with standard errors and confidence intervals, from plain arrays.

A unit is what was sampled independently: a row, or a group of rows. `units` numbers them from 0.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtr, stdtrit  # scipy.stats is slow to import.

JACKKNIFE_BLOCKS = 40


@dataclass(frozen=True, eq=False)
class Estimate:
    """A value and its standard error, for Student's t with `dof` degrees of freedom."""

    value: float = np.nan
    standard_error: float = np.nan
    dof: float = np.nan
    # If known, the influence curve at each unit, divided by the number of units.
    influences: np.ndarray = field(default_factory=lambda: np.zeros(0))

    @classmethod
    def from_influences(cls, value: float, influences: np.ndarray) -> Self:
        n_units = len(influences)
        variance = influences @ influences * n_units / (n_units - 1) if n_units > 1 else np.nan
        return cls(value, float(np.sqrt(variance)), n_units - 1, influences)

    @property
    def p_value(self) -> float:
        """Two-sided, for the null hypothesis that the true value is 0."""
        if self.standard_error == 0:
            return float(self.value == 0)
        return 2 * stdtr(self.dof, -abs(self.value / self.standard_error))

    def compute_interval(self, level: float = 0.95) -> tuple[float, float]:
        margin = stdtrit(self.dof, (1 + level) / 2) * self.standard_error
        return self.value - margin, self.value + margin

    def compute_loss_interval(self, level: float, bound: float) -> tuple[float, float]:
        """Compute the interval of a score with a single `bound`, such as 0 for a mean loss.

        A sample that lacks the rare large losses has both a low mean and a low standard error.
        So the interval is on the log scale, and skewness moves its far end further out.
        """
        distance, error = self.value - bound, self.standard_error
        if not (distance and error > 0):
            return self.compute_interval(level)
        quantile = stdtrit(self.dof, (1 + level) / 2)
        skewness = max(np.sign(distance) * np.sum((self.influences / error) ** 3), 0)
        # About twice the Cornish-Fisher term, as a sample underestimates a heavy tail's skewness.
        corrected = quantile + skewness * quantile**2
        ends = bound + distance * np.exp(np.array([-quantile, corrected]) * error / abs(distance))
        return float(ends.min()), float(ends.max())

    def compute_binomial_interval(self, count: float) -> tuple[float, float]:
        """Compute Wilson's 95% interval for a proportion of `count` outcomes.

        If the standard error shows that they are dependent, the effective sample size is used.
        """
        p, z, error = self.value, ndtri(0.975), self.standard_error
        if error > 0 and count > self.dof + 1:
            count = min(count, p * (1 - p) * (z / (stdtrit(self.dof, 0.975) * error)) ** 2)
        centre, radius = count * p + z**2 / 2, z * np.sqrt(count * p * (1 - p) + z**2 / 4)
        low, high = np.clip((centre + np.array([-radius, radius])) / (count + z**2), 0, 1)
        return low, high

    def __neg__(self) -> Self:
        return type(self)(-self.value, self.standard_error, self.dof, -self.influences)

    def __sub__(self, other: Self) -> Self:
        """Return the paired difference. Both need `influences` for the same units."""
        return self.from_influences(self.value - other.value, self.influences - other.influences)


def average_estimates(estimates: Sequence[Estimate]) -> Estimate:
    """All need `influences` for the same units."""
    value = float(np.mean([each.value for each in estimates]))
    return Estimate.from_influences(value, np.mean([each.influences for each in estimates], axis=0))


def estimate_row_mean(values: np.ndarray, weight: np.ndarray, units: np.ndarray) -> Estimate:
    fractions = weight / weight.sum()
    mean = float(fractions @ values)
    return Estimate.from_influences(mean, np.bincount(units, fractions * (values - mean)))


def estimate_trial_mean(values: ArrayLike, overlap: float = 0.0) -> Estimate:
    """Ignores NaN. `overlap` is Nadeau and Bengio's term for trials that share training rows."""
    values = np.asarray(values, float)
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return Estimate(*values)
    variance = values.var(ddof=1) * (1 / len(values) + overlap)
    return Estimate(values.mean(), np.sqrt(variance), len(values) - 1)


def estimate_single_split_mean(values: ArrayLike, replicates: np.ndarray) -> Estimate:
    """Add the variance from the test set's jackknife `replicates` to that over seeds."""
    mean, n_blocks = estimate_trial_mean(values), len(replicates)
    variance = (n_blocks - 1) * replicates.var() + np.nan_to_num(mean.standard_error) ** 2
    return Estimate(mean.value, np.sqrt(variance), n_blocks - 1)


def estimate_by_jackknife(score: Callable[[np.ndarray], float], units: np.ndarray) -> Estimate:
    """Estimate any function of row indices by the block jackknife. The blocks become the units."""
    n_units = units.max() + 1
    n_blocks = min(n_units, JACKKNIFE_BLOCKS)
    # The seed is fixed, so that two scores of the same units have the same blocks.
    blocks = np.random.default_rng(0).permutation(n_units)[units] % n_blocks
    value = score(np.arange(len(units)))
    if n_blocks < 2:
        return Estimate.from_influences(value, np.zeros(1))
    scores = np.array([score(np.flatnonzero(blocks != block)) for block in range(n_blocks)])
    return Estimate.from_influences(value, (scores.mean() - scores) * (n_blocks - 1) / n_blocks)


def estimate_auc(
    is_positive: np.ndarray,
    scores: np.ndarray,
    weight: np.ndarray,
    units: np.ndarray,
    folds: np.ndarray,
) -> Estimate:
    """Estimate the mean of the folds' AUCs, as in LeDell, Petersen and van der Laan (2015).

    A tie counts as half. A fold with only one class has no AUC, and is skipped.
    """
    placements, fractions, fold_aucs = np.zeros((3, len(scores)))
    aucs = []
    order = np.argsort(folds, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(folds[order])) + 1):
        positive = is_positive[rows]
        if positive.all() or not positive.any():
            continue
        class_weights = np.bincount(positive, weight[rows])
        fractions[rows] = weight[rows] / class_weights[positive.astype(int)]
        placements[rows] = _compute_placements(positive, scores[rows], fractions[rows])
        aucs.append(fractions[rows[positive]] @ placements[rows[positive]])
        fold_aucs[rows] = aucs[-1]
    if not aucs:
        raise ValueError("an AUC requires a fold with both positive and negative held-out rows.")
    auc = float(np.mean(aucs))
    # The paper centres on each fold's own AUC, which loses the variation between folds: all of
    # it, if a fold is one group. Here each of the two classes carries half of that variation.
    residuals = placements - (fold_aucs + auc) / 2
    return Estimate.from_influences(auc, np.bincount(units, fractions * residuals) / len(aucs))


def _compute_placements(positive: np.ndarray, scores: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """For each row, return the fraction of the other class that it is correctly ranked against."""
    ranks = np.unique(scores, return_inverse=True)[1]
    positives = np.bincount(ranks, np.where(positive, weight, 0))
    negatives = np.bincount(ranks, np.where(positive, 0, weight))
    negatives_below = negatives.cumsum() - negatives / 2
    positives_above = 1 - positives.cumsum() + positives / 2
    return np.where(positive, negatives_below[ranks], positives_above[ranks])
