"""The study's methods. config/config.yaml names them by their import paths."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


def estimate_effect(
    data: pd.DataFrame, rng: np.random.Generator, covariates: Sequence[str] = ()
) -> dict[str, float]:
    """The coefficient of `treated` in a least-squares fit of `y`."""
    X = np.column_stack([data[["treated", *covariates]], np.ones(len(data))])
    coefficients, [sum_of_squares], *_ = np.linalg.lstsq(X, data["y"])
    degrees_of_freedom = X.shape[0] - X.shape[1]
    variance = sum_of_squares / degrees_of_freedom * np.linalg.inv(X.T @ X)[0, 0]
    return {
        "estimate": coefficients[0],
        "standard_error": np.sqrt(variance),
        "degrees_of_freedom": degrees_of_freedom,
    }
