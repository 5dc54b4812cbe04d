"""The table of `evaluate`: each method's scores, and their differences from the ensemble's."""

import numpy as np
import pandas as pd

from subsemble.evaluation.outer import HeldOutSet, Predictions
from subsemble.evaluation.scores import Score

_COLUMN_SUFFIXES = (
    *("", "_standard_error", "_lower", "_upper"),
    *("_difference", "_difference_lower", "_difference_upper"),
)


def tabulate_scores(
    scores: dict[str, Score], held_out: HeldOutSet, predictions: Predictions, level: float
) -> pd.DataFrame:
    parts = []
    for name, score in scores.items():
        rows, columns = (
            _compare_methods(score, held_out, predictions, level),
            [name + suffix for suffix in _COLUMN_SUFFIXES],
        )
        parts.append(pd.DataFrame.from_dict(rows, "index", float, columns))
    table = pd.concat(parts, axis=1).reindex(pd.Index(list(predictions), name="method"))
    return table.rename(columns={"risk_standard_error": "standard_error"})


def _compare_methods(
    score: Score, held_out: HeldOutSet, predictions: Predictions, level: float
) -> dict[str, list[float]]:
    ensemble = predictions["ensemble"]
    try:
        reference = score.estimate(held_out, ensemble)
    except ValueError:  # For example, one group has a single class, and so no AUC.
        return {}
    bounds = [bound for bound in score.bounds if np.isfinite(bound)]
    rows = {}
    for method, values in predictions.items():
        if np.isnan(values).any():
            continue
        # A learner with weight 1 differs from the ensemble only by rounding error.
        is_same = np.abs(values - ensemble).max() <= 1e-12 * np.ptp(ensemble)
        estimate = reference if is_same else score.estimate(held_out, values)
        interval = estimate.compute_interval(level)
        if len(bounds) == 1:
            interval = estimate.compute_loss_interval(level, bounds[0])
        difference = estimate - reference
        rows[method] = [estimate.value, estimate.standard_error, *np.clip(interval, *score.bounds)]
        rows[method] += [difference.value, *difference.compute_interval(level)]
    return rows
