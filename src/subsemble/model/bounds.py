"""Wrappers that bound a model's predictions and extrapolate them. See `training/bounds.py`."""

from dataclasses import dataclass, replace

import numpy as np

from subsemble.data.sample import Features
from subsemble.learners.models import Wrapper
from subsemble.runtime.tags import saved_as


@saved_as("Trend")
@dataclass(frozen=True, eq=False)
class Trend:
    """Slopes beyond the training range of the numeric columns. See `training/trends.py`."""

    columns: np.ndarray
    low: np.ndarray
    high: np.ndarray
    slopes: np.ndarray  # (below and above the range, columns)
    max_distances: np.ndarray  # same shape; a more distant value is probably a data error
    bounds: tuple[float, float] = (-np.inf, np.inf)  # of the target

    def clip_features(self, features: Features) -> tuple[Features, np.ndarray]:
        """The features clipped to the training range, and the slopes' term for the excess."""
        if self not in features.cache:
            x = features.values[:, self.columns]
            if not ((x < self.low) | (x > self.high)).any():
                return features, np.zeros((len(x), 1))
            values = features.values.copy()
            values[:, self.columns] = edge = np.clip(x, self.low, self.high)
            excess = np.clip(np.nan_to_num(x - edge), -self.max_distances[0], self.max_distances[1])
            added = np.minimum(excess, 0) @ self.slopes[0] + np.maximum(excess, 0) @ self.slopes[1]
            features.cache[self] = replace(features, values=values), added[:, None]
        return features.cache[self]

    def add_within_bounds(self, predictions: np.ndarray, added: np.ndarray) -> np.ndarray:
        """From halfway to a bound, the distance to it decays exponentially."""
        margins = np.where(added < 0, predictions - self.bounds[0], self.bounds[1] - predictions)
        is_near, sizes = 2 * np.abs(added) > margins, np.abs(added)
        margins = np.maximum(margins[is_near], 1e-100)
        sizes[is_near] = margins * (1 - np.exp(1 - 2 * sizes[is_near] / margins) / 2)
        return predictions + np.sign(added) * sizes


@saved_as("Bounded")
@dataclass(frozen=True, eq=False)
class Bounded(Wrapper):
    """A model whose predictions are clipped to [low, high] before `trend` is added."""

    low: float
    high: float
    trend: Trend | None = None

    def predict(self, features: Features) -> np.ndarray:
        if self.trend is None:
            return np.clip(self.model.predict(features), self.low, self.high)
        features, added = self.trend.clip_features(features)
        predictions = np.clip(self.model.predict(features), self.low, self.high)
        return self.trend.add_within_bounds(predictions, added)
