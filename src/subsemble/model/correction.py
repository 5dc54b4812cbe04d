"""A wrapper that adapts a least-squares model to another loss. See `training/correction.py`."""

from dataclasses import dataclass

import numpy as np

from subsemble.data.sample import Features
from subsemble.learners.models import Wrapper
from subsemble.runtime.tags import saved_as


@saved_as("Correction")
@dataclass(frozen=True, eq=False)
class Correction:
    """Add a shift that is piecewise linear in the prediction, and clip to [low, high]."""

    knots: np.ndarray
    shifts: np.ndarray
    low: float = -np.inf
    high: float = np.inf

    def __call__(self, predictions: np.ndarray) -> np.ndarray:
        shifted = predictions + np.interp(predictions, self.knots, self.shifts)
        return np.clip(shifted, self.low, self.high)


@saved_as("Corrected")
@dataclass(frozen=True, eq=False)
class Corrected(Wrapper):
    correction: Correction

    def predict(self, features: Features) -> np.ndarray:
        return self.correction(self.model.predict(features))
