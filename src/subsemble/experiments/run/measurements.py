"""What a trial records from a fitted model: its predictions, subset counts and curve."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from subsemble import evaluation
from subsemble.experiments.run.readings import SharedIntercept
from subsemble.experiments.run.rows import LabeledData, TrainTestSplit
from subsemble.experiments.run.simulations import make_x1_grid

_JACKKNIFE_BLOCKS = 20


def predict_test_rows(models: list[Any], split: TrainTestSplit) -> list[np.ndarray]:
    """`models` is a single model, or an ensemble followed by its companions."""
    if len(models) == 1 or any(isinstance(model, SharedIntercept) for model in models):
        return [get_predict_method(model, split)(split.test.X) for model in models]
    return evaluation.predict_together(models, split.test.X)


def get_predict_method(model: Any, split: TrainTestSplit) -> Any:
    if split.task == "survival":
        from subsemble.experiments.run.survival import predict_curves  # It needs Numba.

        return partial(predict_curves, model, split)
    return model.predict_proba if split.classes else model.predict


def tabulate_predictions(model: Any, prediction: np.ndarray, split: TrainTestSplit) -> pd.DataFrame:
    """Return the table of held-out predictions that `evaluation.metrics` expects."""
    if not np.isfinite(prediction).all():
        raise ValueError("the method predicted NaN or infinity")
    test = split.test
    columns = {"row": test.roles.get("row", np.arange(1, len(test) + 1)), "y": test.y}
    if split.classes:
        # A rare class may be absent from the training rows.
        p = np.zeros((len(test), len(split.classes)))
        p[:, np.asarray(model.classes_, int)] = prediction
        p /= p.sum(axis=1, keepdims=True)
        columns["class"] = np.array(split.classes)[test.y]
        columns |= {f"p_{index}": column for index, column in enumerate(p.T)}
    elif split.task == "survival":
        from subsemble.experiments.run.survival import tabulate_curves

        columns |= tabulate_curves(prediction, split)
    else:
        columns["prediction"] = np.ravel(prediction).astype(float)
    for name, role in {"weight": "weights", "signal": "signal"}.items():
        if role in test.roles:
            columns[name] = test.roles[role]
    return pd.DataFrame(columns, copy=False)


def predict_intervals(model: Any, X: pd.DataFrame, level: float) -> dict[str, np.ndarray]:
    """Return the columns `lower` and `upper`, if the model has `predict_interval`."""
    if isinstance(model, Pipeline):
        return predict_intervals(model[-1], model[:-1].transform(X) if len(model) > 1 else X, level)
    if not hasattr(model, "predict_interval"):
        return {}
    lower, upper = np.transpose(model.predict_interval(X, level))
    return {"lower": lower, "upper": upper}


def assign_jackknife_blocks(test: LabeledData) -> np.ndarray:
    """The blocks are approximately independent: whole groups, or periods of time."""
    units = test.units
    if "time" in test.roles:  # The rows, and so their units, are sorted by time.
        return units * _JACKKNIFE_BLOCKS // (units.max() + 1)
    return np.random.default_rng(0).permutation(units.max() + 1)[units] % _JACKKNIFE_BLOCKS


def count_subsets(model: Any) -> dict[str, Any]:
    """Return the selected count, the largest candidate, and the count of each sub-tree."""
    model = model[-1] if isinstance(model, Pipeline) else model
    if not hasattr(model, "n_subsets_"):
        return {"n_subsets": None, "max_subsets": None}
    n_subsets = int(model.n_subsets_)
    counts = [int(count) for count in getattr(model, "subset_counts_", [n_subsets])]
    return {"n_subsets": n_subsets, "max_subsets": counts[-1], "subset_counts": counts}


def predict_curve(model: Any, split: TrainTestSplit) -> dict[str, list[float]]:
    grid = make_x1_grid(split)
    # Only in these families is the subset a function of X.
    is_supervised = hasattr(model, "subset_counts_") or hasattr(model, "partitioner")
    subset = model.apply(grid) if is_supervised else np.zeros(len(grid))
    return {"prediction": np.ravel(model.predict(grid)).tolist(), "subset": subset.tolist()}
