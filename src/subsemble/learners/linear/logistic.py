"""Multinomial logistic regression with an elastic-net penalty, by per-class Newton steps."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import log_softmax

from subsemble.learners.linear.gram import compute_principal_axes
from subsemble.learners.linear.logistic_descent import update_classes

ABSENT_LOG_ODDS = -100.0  # for a class that has no rows


@dataclass(frozen=True, eq=False)
class LogisticProblem:
    """Coefficients have the shape (classes, len(design)), with the intercepts first."""

    design: np.ndarray  # (1 + columns, rows): ones, then standardised columns or components
    targets: np.ndarray  # (classes, rows)
    weight: np.ndarray  # sums to 1
    centre: np.ndarray
    scale: np.ndarray
    axes: np.ndarray | None

    @classmethod
    def from_data(
        cls, X: np.ndarray, targets: np.ndarray, weight: np.ndarray, sparse: bool
    ) -> Self:
        """Unless the slopes must be `sparse`, use principal components: few and uncorrelated."""
        weight = weight / weight.sum()
        centre = weight @ X
        design = np.empty((1 + X.shape[1], len(X)))
        design[0], columns = 1.0, np.subtract(X.T, centre[:, None], out=design[1:])
        scale = np.where(np.ptp(columns, axis=1) > 0, np.sqrt(columns**2 @ weight), np.inf)
        columns /= scale[:, None]
        axes = None if sparse else compute_principal_axes((columns * np.sqrt(weight)).T)[1]
        if axes is not None:
            design = np.vstack([design[0], axes.T @ columns])
        return cls(design, np.ascontiguousarray(targets.T), weight, centre, scale, axes)

    def take(self, mask: np.ndarray) -> Self:
        design, targets = (array.compress(mask, axis=1) for array in (self.design, self.targets))
        weight = self.weight[mask] / self.weight[mask].sum()
        return replace(self, design=design, targets=targets, weight=weight)

    def unscale_coefficients(self, coefficients: np.ndarray) -> np.ndarray:
        # After centring, the present classes never all score below an absent class.
        present = self.targets.any(axis=1)
        coefficients = coefficients - np.outer(present, coefficients[present].mean(axis=0))
        slopes = coefficients[:, 1:] if self.axes is None else coefficients[:, 1:] @ self.axes.T
        slopes = slopes / self.scale
        return np.column_stack([coefficients[:, 0] - slopes @ self.centre, slopes])

    def fit_intercepts(self) -> np.ndarray:
        coefficients = np.zeros((len(self.targets), len(self.design)))
        coefficients[:, 0] = np.log(np.maximum(self.targets @ self.weight, np.exp(ABSENT_LOG_ODDS)))
        return coefficients

    def compute_max_penalty(self) -> float:
        """Return the smallest L1 penalty at which all slopes are 0."""
        gradient = self.targets * self.weight @ self.design[1:].T
        gradient = gradient if self.axes is None else gradient @ self.axes.T
        return float(np.abs(gradient).max(initial=1e-12))

    def compute_loss(self, coefficients: np.ndarray) -> float:
        log_probabilities = log_softmax(coefficients @ self.design, axis=0)
        return float(-(self.targets * log_probabilities).sum(axis=0) @ self.weight)

    def solve(self, start: np.ndarray, l1: float, l2: float) -> np.ndarray:
        coefficients, present = start.copy(), np.flatnonzero(self.targets.any(axis=1))
        free = present[1:] if len(present) <= 2 else present  # binary: one class is the reference
        # Along a path the warm starts are close, and the penalty grid is far coarser than this.
        tolerance, max_sweeps = (1e-4, 10) if l1 or l2 else (1e-10, 60)
        data = self.design, self.targets, self.weight
        for _ in range(max_sweeps):
            if update_classes(coefficients, free, data, l1, l2, tolerance) < tolerance:
                break
        return coefficients
