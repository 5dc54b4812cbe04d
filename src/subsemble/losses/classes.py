"""The log loss (cross-entropy) for binary and multiclass classification."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from subsemble.losses.base import Loss
from subsemble.losses.links import MIN_PROBABILITY
from subsemble.runtime.tags import saved_as


@saved_as("ClassLogLoss")
@dataclass(frozen=True, eq=False)
class ClassLogLoss(Loss):
    """Estimates class probabilities. The encoded y contains indices into `classes`."""

    classes: np.ndarray
    label = "log loss"
    link = "softmax"
    has_classes = True

    @property
    def n_outputs(self) -> int:
        return len(self.classes)

    def compute_losses(self, y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return -np.log(np.maximum(predictions[np.arange(len(y)), y], MIN_PROBABILITY))

    def get_boosting_objective(self) -> dict[str, Any]:
        if self.n_outputs == 2:
            return {"objective": "binary"}
        return {"objective": "multiclass", "num_class": self.n_outputs}

    def encode(self, y: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.classes, y)

    def decode(self, y: np.ndarray) -> np.ndarray:
        return self.classes[y]

    def make_targets(self, y: np.ndarray) -> np.ndarray:
        return (y[:, None] == np.arange(self.n_outputs)).astype(float)

    def get_strata(self, y: np.ndarray) -> np.ndarray:
        return y

    def clip_predictions(self, predictions: np.ndarray) -> np.ndarray:
        positive = np.maximum(predictions, MIN_PROBABILITY)
        return positive / positive.sum(axis=1, keepdims=True)

    def compute_dispersion(
        self, y: np.ndarray, predictions: np.ndarray, weight: np.ndarray
    ) -> float:
        return 0.5

    def fit_convex_weights(
        self, level_one: np.ndarray, y: np.ndarray, weight: np.ndarray
    ) -> np.ndarray:
        """Maximise the likelihood, which depends only on the probability of each true class."""
        likelihoods = np.maximum(level_one[np.arange(len(y)), :, y], MIN_PROBABILITY)[:, :, None]
        return _MixtureLogLoss().fit_convex_weights(likelihoods, np.ones(len(y)), weight)


class _MixtureLogLoss(Loss):
    def compute_losses(self, y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return -np.log(predictions[:, 0])

    def compute_quadratic(
        self, y: np.ndarray, predictions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Newton's method: to second order, -log(ratio) is (ratio - 2)^2 / 2 plus a constant."""
        return 2 * predictions, predictions**-2
