"""Greedy feature selection by boosting step functions, each scored by a one-way ANOVA."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from subsemble.data.sample import select_fraction
from subsemble.preprocessing.statistics import to_z_score

N_BINS = 10  # quantile bins per column. Missing values go to the lowest.
QUANTILE_ROWS = 400
N_SHORTLISTED = 60
SHRINKAGE = 0.7  # the fraction of a selected step function subtracted from the residuals


class GreedySelection(NamedTuple):
    shortlist: np.ndarray  # the candidates with the highest initial z-scores, in descending order
    selected: np.ndarray
    z_scores: np.ndarray  # of each selected candidate, at the time of its selection
    residuals: np.ndarray


class StepFunctions:
    def __init__(self, candidates: np.ndarray, weight: np.ndarray) -> None:
        """`candidates` has the shape (candidates, rows)."""
        rows = select_fraction(np.arange(len(weight)), QUANTILE_ROWS / len(weight))
        subsample = candidates[:, rows]
        ordered = np.sort(np.where(np.isnan(subsample), -np.inf, subsample))
        self.bins, self.weight = np.zeros(candidates.shape, np.uint8), weight
        for k in range(1, N_BINS):
            self.bins += candidates > ordered[:, k * ordered.shape[1] // N_BINS, None]

    def select_greedily(
        self, residuals: np.ndarray, max_selected: int, min_z: float, may_repeat: bool = False
    ) -> GreedySelection:
        """Repeatedly select the best candidate and subtract its fit from the residuals."""
        initial_z = _BinnedAnova(self.bins, self.weight).fit(residuals)[1]
        shortlist = np.argsort(-initial_z, kind="stable")[:N_SHORTLISTED]
        anova = _BinnedAnova(self.bins[shortlist], self.weight)
        selected: list[int] = []
        selected_z = []
        while len(selected) < max_selected:
            means, z_scores = anova.fit(residuals)
            if not may_repeat:
                z_scores[selected] = -np.inf
            if z_scores[best := int(z_scores.argmax())] < min_z:
                break
            selected.append(best)
            selected_z.append(z_scores[best])
            residuals = residuals - SHRINKAGE * means[best, self.bins[shortlist[best]]]
        return GreedySelection(shortlist, shortlist[selected], np.array(selected_z), residuals)


class _BinnedAnova:
    """Computes the sums in every candidate's bins as one sparse matrix product."""

    def __init__(self, bins: np.ndarray, weight: np.ndarray) -> None:
        n_candidates, n_rows = bins.shape
        cells = bins.T + N_BINS * np.arange(n_candidates, dtype=np.int32)
        starts = n_candidates * np.arange(n_rows + 1, dtype=np.int32)
        entries = np.repeat(weight, n_candidates), cells.ravel(), starts
        self.matrix = csc_array(entries, shape=(N_BINS * n_candidates, n_rows))
        self.weight = weight
        self.bin_weight = (self.matrix @ np.ones(n_rows)).reshape(-1, N_BINS, 1)

    def fit(self, residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the bin means (candidates, bins, outputs), and each candidate's z-score."""
        residuals = residuals - self.weight @ residuals / len(residuals)
        sums = (self.matrix @ residuals).reshape(len(self.bin_weight), N_BINS, -1)
        means = sums / np.maximum(self.bin_weight, 1e-100)
        noise = self.weight**2 @ (residuals**2).sum(axis=1) / len(residuals) + 1e-100
        dof = np.maximum(np.count_nonzero(self.bin_weight, axis=(1, 2)) - 1, 1)
        mean_square = (sums * means).sum(axis=(1, 2)) / (noise * dof)
        return means, to_z_score(mean_square, dof * residuals.shape[1])
