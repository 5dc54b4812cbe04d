"""The calibration slope and intercept, which are 1 and 0 for calibrated predictions."""

import numpy as np
from scipy.special import expit, logit

MIN_PROBABILITY = 1e-6
MAX_ITERATIONS = 30


def compute_calibration(
    name: str, y: np.ndarray, predictions: np.ndarray, weight: np.ndarray, is_binary: bool
) -> float:
    """Regress y on the predictions, or a binary y on their log-odds by logistic regression.

    "calibration_intercept" fixes the slope at 1, so it is the calibration in the large.
    """
    scores = predictions
    if is_binary:
        scores = logit(np.clip(predictions, MIN_PROBABILITY, 1 - MIN_PROBABILITY))
    design, offset = np.ones((len(y), 1)), scores
    if name == "calibration_slope":
        design, offset = np.column_stack([design, scores - scores.mean()]), 0 * scores
    coefficients = np.zeros(design.shape[1])
    for _ in range(MAX_ITERATIONS):
        linear = offset + design @ coefficients
        fitted = expit(linear) if is_binary else linear
        information = (design.T * weight * (fitted * (1 - fitted) if is_binary else 1)) @ design
        if not np.linalg.det(information) > 0:
            break
        step = np.linalg.solve(information, (weight * (y - fitted)) @ design)
        coefficients += step / max(np.abs(step).max(), 1) if is_binary else step
        if not is_binary or np.abs(step).max() < 1e-8:
            return float(coefficients[-1])
    return np.nan  # The predictions are constant, or they separate the classes.
