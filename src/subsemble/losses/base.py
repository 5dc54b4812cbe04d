"""The `Loss` base class.

Predictions have the shape (n_rows, n_outputs): one column, or one probability per class.
"""

from typing import Any, ClassVar

import numpy as np

from subsemble.losses.links import Link
from subsemble.losses.simplex import solve_on_simplex


class Loss:
    """The defaults suit a loss that estimates the mean of a scalar target."""

    link: ClassVar[Link] = "identity"  # from a learner's scores to its predictions
    estimates_mean: ClassVar[bool] = True  # If not, override `compute_best_constant`.
    target_range: ClassVar[tuple[float, float]] = -np.inf, np.inf
    has_classes: ClassVar[bool] = False
    gradient_factor: ClassVar[float] = 1.0  # the constant factor that `compute_gradient` omits

    @property
    def label(self) -> str:
        """The display name of the risk."""
        raise NotImplementedError

    @property
    def n_outputs(self) -> int:
        return 1

    def compute_losses(self, y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        """Return the loss of each row."""
        raise NotImplementedError

    def get_boosting_objective(self) -> dict[str, Any]:
        """Return the LightGBM parameters for this loss."""
        raise NotImplementedError

    def encode(self, y: np.ndarray) -> np.ndarray:
        """Convert y to its internal representation. Raise ValueError if it is out of range."""
        return y

    def decode(self, y: np.ndarray) -> np.ndarray:
        return y

    def make_targets(self, y: np.ndarray) -> np.ndarray:
        """Return y in the shape of predictions: a column, or one-hot classes."""
        return y[:, None]

    def get_strata(self, y: np.ndarray) -> np.ndarray:
        """Return the labels by which folds and subsets are stratified."""
        return np.zeros(len(y), int)

    def clip_predictions(self, predictions: np.ndarray) -> np.ndarray:
        """Clip `predictions` to the range in which the loss is finite."""
        return predictions

    def compute_best_constant(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """Return the constant prediction that minimises the risk."""
        return weight @ self.make_targets(y) / weight.sum()

    def compute_scaling(self, y: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
        """Return an offset and a scale that normalise y and change the loss only by a factor."""
        if self.link != "identity":
            return 0.0, 1.0
        return float(np.average(y, weights=weight)), float(y.std()) or 1.0

    @property
    def can_correct_bias(self) -> bool:
        return self.estimates_mean and self.link in ("identity", "log")

    def correct_bias(self, offset: float, scale: float, mean: float) -> tuple[float, float]:
        """Adjust `compute_scaling`'s result so that outputs with this `mean` match the mean of y.

        Regularisation shrinks rare large targets most, so a fit to a skewed y is biased low.
        """
        return (offset, scale / mean) if self.link == "log" else (offset - scale * mean, scale)

    def compute_gradient(self, targets: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        """Return the gradient of each row's loss with respect to its scores (see `links`)."""
        return predictions - targets

    def compute_dispersion(
        self, y: np.ndarray, predictions: np.ndarray, weight: np.ndarray
    ) -> float:
        """Return the expected decrease in total loss from fitting one uninformative parameter.

        A decrease in total loss divided by this value is on the chi-squared scale.
        """
        return float(np.average(self.compute_losses(y, predictions), weights=weight))

    def compute_quadratic(
        self, y: np.ndarray, predictions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the vertex and curvature of a quadratic tangent to the loss at each prediction."""
        raise NotImplementedError

    def fit_convex_weights(
        self, level_one: np.ndarray, y: np.ndarray, weight: np.ndarray
    ) -> np.ndarray:
        """Minimise the risk over the simplex, by iteratively reweighted least squares."""
        columns = level_one[:, :, 0]

        def compute_risk(weights: np.ndarray) -> float:
            return float(weight @ self.compute_losses(y, (columns @ weights)[:, None]))

        weights = np.full(columns.shape[1], 1 / columns.shape[1])
        risk = compute_risk(weights)
        for _ in range(100):
            vertex, curvature = self.compute_quadratic(y, columns @ weights)
            proposal = solve_on_simplex(columns - vertex[:, None], weight * curvature)
            for step in 0.5 ** np.arange(20):
                candidate = step * proposal + (1 - step) * weights
                if (new_risk := compute_risk(candidate)) <= risk:
                    break
            else:
                break
            weights, decrease, risk = candidate, risk - new_risk, new_risk
            if decrease <= 1e-9 * risk:
                break
        return weights
