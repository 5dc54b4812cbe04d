"""`estimate_ate` as a `function` of the config."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from subsemble.causal import estimate_ate
from subsemble.report import OverlapWarning, UnusualInputWarning


def estimate_effect(
    data: pd.DataFrame,
    rng: np.random.Generator,
    treatment: str = "treated",
    groups: str | None = None,
    weights: str | None = None,
    **options: Any,
) -> dict[str, float]:
    """The first three settings name columns, and all other columns but `y` are confounders."""
    roles = {"treatment": treatment, "outcome": "y", "groups": groups, "sample_weight": weights}
    columns: dict[str, Any] = {role: data.pop(name) for role, name in roles.items() if name}
    with warnings.catch_warnings():  # `truncated_fraction` records the overlap of each trial.
        for category in (OverlapWarning, UnusualInputWarning):
            warnings.simplefilter("ignore", category)
        effect = estimate_ate(data, random_state=rng.integers(2**31), **columns, **options)
    names = "estimate", "standard_error", "degrees_of_freedom", "truncated_fraction"
    return {name: getattr(effect, name) for name in names}
