"""Regression losses: squared error, pinball, absolute error, Poisson and fractional log loss."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import xlogy

from subsemble.losses.base import Loss
from subsemble.losses.links import MIN_PROBABILITY
from subsemble.losses.simplex import solve_on_simplex
from subsemble.runtime.tags import saved_as

TINY = 1e-100


@saved_as("SquaredError")
@dataclass(frozen=True)
class SquaredError(Loss):
    """Estimates the mean."""

    label = "mean squared error"
    gradient_factor = 2.0

    def compute_losses(self, y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return (y - predictions[:, 0]) ** 2

    def get_boosting_objective(self) -> dict[str, Any]:
        return {"objective": "l2"}

    def fit_convex_weights(
        self, level_one: np.ndarray, y: np.ndarray, weight: np.ndarray
    ) -> np.ndarray:
        return solve_on_simplex(level_one[:, :, 0] - y[:, None], weight)


@saved_as("Quantile")
@dataclass(frozen=True)
class Quantile(Loss):
    """The pinball loss, which estimates the quantile at `level`."""

    level: float = 0.5
    estimates_mean = False

    @property
    def label(self) -> str:
        return f"pinball loss at {self.level:g}"

    def compute_losses(self, y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        errors = y - predictions[:, 0]
        return np.maximum(self.level * errors, (self.level - 1) * errors)

    def get_boosting_objective(self) -> dict[str, Any]:
        return {"objective": "quantile", "alpha": self.level}

    def compute_best_constant(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return np.quantile(y, [self.level], weights=weight, method="inverted_cdf")

    def compute_scaling(self, y: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
        """Use robust statistics, because outliers must not affect a quantile estimate."""
        offset = float(self.compute_best_constant(y, weight)[0])
        distances = np.abs(y - offset)[y != offset]
        return offset, 1.5 * float(np.median(distances)) if len(distances) else 1.0

    def compute_gradient(self, targets: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return np.where(predictions > targets, 1 - self.level, -self.level).astype(targets.dtype)

    def compute_quadratic(
        self, y: np.ndarray, predictions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the quadratic majoriser of the MM algorithm (Hunter and Lange, 2000)."""
        distances = np.abs(y - predictions)
        min_distance = 1e-4 * np.median(distances) + 1e-9 * distances.mean() + TINY
        distances = np.maximum(distances, min_distance)
        return y + (2 * self.level - 1) * distances, 1 / distances


@saved_as("AbsoluteError")
@dataclass(frozen=True)
class AbsoluteError(Quantile):
    """Estimates the median."""

    label = "mean absolute error"
    gradient_factor = 2.0

    def compute_losses(self, y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return np.abs(y - predictions[:, 0])


@saved_as("Poisson")
@dataclass(frozen=True)
class Poisson(Loss):
    """Estimates the mean of counts or costs, whose variance increases with the mean."""

    label = "mean Poisson deviance"
    link = "log"
    target_range = 0.0, np.inf
    gradient_factor = 2.0

    def compute_losses(self, y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        means = self.clip_predictions(predictions)[:, 0]
        return 2 * (xlogy(y, y / means) - y + means)

    def get_boosting_objective(self) -> dict[str, Any]:
        return {"objective": "poisson", "poisson_max_delta_step": 0.1}

    def encode(self, y: np.ndarray) -> np.ndarray:
        if (y < 0).any():
            raise ValueError(f"loss='poisson' needs y >= 0, but y contains {y.min():g}.")
        return y

    def clip_predictions(self, predictions: np.ndarray) -> np.ndarray:
        return np.maximum(predictions, TINY)

    def compute_scaling(self, y: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
        return 0.0, float(np.average(y, weights=weight)) or 1.0

    def compute_dispersion(
        self, y: np.ndarray, predictions: np.ndarray, weight: np.ndarray
    ) -> float:
        means = self.clip_predictions(predictions)[:, 0]
        return float(weight @ (y - means) ** 2 / (weight @ means))

    def compute_quadratic(
        self, y: np.ndarray, predictions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return y, 1 / np.maximum(predictions, 1e-9 * y.mean() + TINY)


@saved_as("FractionLogLoss")
@dataclass(frozen=True)
class FractionLogLoss(Loss):
    """Estimates the mean of a fraction or a rate in [0, 1]."""

    label = "log loss"
    link = "logit"
    target_range = 0.0, 1.0

    def compute_losses(self, y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        means = self.clip_predictions(predictions)[:, 0]
        return -y * np.log(means) - (1 - y) * np.log1p(-means)

    def get_boosting_objective(self) -> dict[str, Any]:
        return {"objective": "cross_entropy"}

    def encode(self, y: np.ndarray) -> np.ndarray:
        if len(outside := y[(y < 0) | (y > 1)]):
            raise ValueError(f"loss='log_loss' needs y from 0 to 1, but y contains {outside[0]:g}.")
        return y

    def clip_predictions(self, predictions: np.ndarray) -> np.ndarray:
        return np.clip(predictions, MIN_PROBABILITY, 1 - MIN_PROBABILITY)

    def compute_dispersion(
        self, y: np.ndarray, predictions: np.ndarray, weight: np.ndarray
    ) -> float:
        means = self.clip_predictions(predictions)[:, 0]
        return float(weight @ (y - means) ** 2 / (weight @ (means * (1 - means)))) / 2

    def compute_quadratic(
        self, y: np.ndarray, predictions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        means = self.clip_predictions(predictions)
        return y, 1 / (means * (1 - means))
