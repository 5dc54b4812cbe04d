"""A trivial estimator, so that a run's time is the pipeline's."""

import numpy as np
import pandas as pd


def estimate_mean(data: pd.DataFrame, rng: np.random.Generator) -> dict[str, float]:
    y = data["y"].to_numpy()
    return {"estimate": y.mean(), "standard_error": y.std(ddof=1) / np.sqrt(len(y))}
