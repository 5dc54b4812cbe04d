"""Score a survival model on the test rows of a trial."""

from typing import Any

import numpy as np
import pandas as pd

from subsemble.experiments.run.rows import TrainTestSplit
from subsemble.survival.outcomes import Outcomes


def predict_curves(model: Any, split: TrainTestSplit, X: pd.DataFrame) -> np.ndarray:
    """Return the survival probabilities at the times of the Brier score."""
    outcomes, test_rows = _join_outcomes(split)
    times = outcomes.select_brier_times(test_rows)
    if hasattr(model, "predict_survival"):
        return model.predict_survival(X, times)
    functions = model.predict_survival_function(X)  # scikit-survival's step functions
    return np.array([function(np.clip(times, *function.domain)) for function in functions])


def tabulate_curves(curves: np.ndarray, split: TrainTestSplit) -> dict[str, np.ndarray]:
    outcomes, test_rows = _join_outcomes(split)
    times = outcomes.select_brier_times(test_rows)
    survives, weight = outcomes.compute_brier_terms(times, test_rows)
    return {
        "event": outcomes.event[test_rows],
        "prediction": 1 - curves.mean(axis=1),
        "brier": np.mean(weight[test_rows] * (survives[test_rows] - curves) ** 2, axis=1),
    }


def _join_outcomes(split: TrainTestSplit) -> tuple[Outcomes, np.ndarray]:
    """Return the outcomes of all rows, whose events give the times, and a mask of the test rows."""
    parts = [pd.DataFrame(data.roles | {"y": data.y}) for data in (split.train, split.test)]
    table = pd.concat(parts)
    outcomes = Outcomes.from_target(table[["event", "y"]], table.get("weights"))
    return outcomes, np.arange(len(table)) >= len(split.train)
