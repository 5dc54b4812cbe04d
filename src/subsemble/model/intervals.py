"""Fitted prediction intervals. `training/intervals.py` describes the method."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from subsemble.data.sample import Features
from subsemble.learners.models import Model
from subsemble.runtime.tags import saved_as

LEVELS = expit(np.linspace(-7.6, 7.6, 77))  # the probabilities of the stored quantiles


@saved_as("Intervals")
@dataclass(frozen=True, eq=False)
class Intervals:
    forest: Model  # predicts the square root of an error's size
    min_size: float  # added to each size, so that none is 0
    bin_sizes: np.ndarray  # the median size in each bin
    quantiles: np.ndarray  # (bins, levels), of the errors divided by their sizes

    def compute_ends(self, predictions: np.ndarray, features: Features, level: float) -> np.ndarray:
        """The lower and upper ends, of shape (rows, 2)."""
        sizes = self.forest.predict(features.append_columns(predictions))[:, 0] ** 2 + self.min_size
        ends = []
        for tail in ((1 - level) / 2, (1 + level) / 2):
            by_bin = [np.interp(tail, LEVELS, quantiles) for quantiles in self.quantiles]
            ends.append(sizes * np.interp(sizes, self.bin_sizes, by_bin))
        return predictions + np.column_stack(ends)


@saved_as("ForecastScale")
@dataclass(frozen=True)
class ForecastScale:
    """The factor by which errors grow with the horizon, beyond the last training time."""

    column: int
    last_time: float
    intercept: float
    slope: float  # 0 if the noise is common to a period and does not accumulate

    def compute_factors(self, features: Features) -> np.ndarray:
        horizons = features.values[:, [self.column]] - self.last_time
        return np.where(horizons > 0, self.intercept + self.slope * horizons, 1)
