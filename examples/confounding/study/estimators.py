"""Estimators of the average effect of `treated` on `y`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import expit

MAX_ITERATIONS = 25


def estimate_by_regression(
    data: pd.DataFrame, rng: np.random.Generator, covariates: Sequence[str] = ()
) -> dict[str, float]:
    X = make_design(data, ["treated", *covariates])
    return fit_first_slope(X, data["y"].to_numpy(), np.ones(len(data)))


def estimate_by_weighting(
    data: pd.DataFrame, rng: np.random.Generator, covariates: Sequence[str]
) -> dict[str, float]:
    """Inverse probability weighting. The standard error treats the weights as known."""
    treated = data["treated"].to_numpy()
    propensity = fit_probabilities(make_design(data, covariates), treated)
    weight = 1 / np.where(treated == 1, propensity, 1 - propensity)
    result = fit_first_slope(make_design(data, ["treated"]), data["y"].to_numpy(), weight)
    return result | {"max_weight": weight.max()}


def make_design(data: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    return np.column_stack([*(data[name] for name in columns), np.ones(len(data))])


def fit_first_slope(X: np.ndarray, y: np.ndarray, weight: np.ndarray) -> dict[str, float]:
    """Weighted least squares, with a sandwich standard error."""
    projection = np.linalg.solve(X.T * weight @ X, X.T * weight)
    coefficients = projection @ y
    error = np.linalg.norm(projection[0] * (y - X @ coefficients))
    return {"estimate": coefficients[0], "standard_error": error}


def fit_probabilities(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Logistic regression by Newton's method, which fails if X separates the classes."""
    coefficients = np.zeros(X.shape[1])
    for _ in range(MAX_ITERATIONS):
        p = expit(X @ coefficients)
        coefficients += (step := np.linalg.solve(X.T * (p * (1 - p)) @ X, X.T @ (y - p)))
        if np.abs(step).max() < 1e-8:
            return p
    raise ValueError("the propensity model did not converge")
