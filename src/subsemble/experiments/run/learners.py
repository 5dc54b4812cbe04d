"""Record each learner of a fitted ensemble: its weight, its risk and its test loss."""

from typing import Any

import numpy as np
import pandas as pd

from subsemble.evaluation.metrics import compute_test_loss
from subsemble.experiments.run.measurements import get_predict_method, tabulate_predictions
from subsemble.experiments.run.rows import TrainTestSplit


def measure_learners(model: Any, split: TrainTestSplit) -> list[dict[str, Any]]:
    """Return rows for the ensemble, its discrete version and each learner. Nothing is refitted.

    A learner has a model in each subset. Its values are means over those, weighted by their rows.
    """
    discrete, rows = model.with_metalearner("best"), []
    for name, ensemble in {"(ensemble)": model, "(discrete)": discrete}.items():
        loss = _compute_loss(model, get_predict_method(ensemble, split)(split.test.X), split)
        rows.append({"learner": name, "risk": ensemble.risk_, "loss": loss})
    summary = model.summary().dropna(subset="risk")
    weights, selected = _sum_weights(model), _sum_weights(discrete)
    predictions = model.predict_learners(split.test.X)
    for name, members in summary.groupby("learner", sort=False):
        losses, counts = [], []
        for column in predictions.columns.unique(0):
            values = predictions[column].to_numpy()
            test_rows = np.flatnonzero(pd.DataFrame(values).notna().all(axis=1))
            if column.partition("@")[0] == name and len(test_rows):
                subset = TrainTestSplit(split.train, split.test[test_rows], split.classes)
                losses.append(_compute_loss(model, values[test_rows], subset))
                counts.append(len(test_rows))
        row = {"learner": name, "weight": weights[name], "selected": selected[name]}
        row["risk"] = np.average(members["risk"], weights=members["rows"])
        rows.append(row | {"loss": np.average(losses, weights=counts) if counts else np.nan})
    return rows


def _sum_weights(model: Any) -> pd.Series:
    """A random Subsemble has one metalearner, and the other families have one per subset."""
    summary = model.summary()
    fractions = summary["rows"] / summary.drop_duplicates("subset")["rows"].sum()
    weights = summary["weight"] * (fractions if hasattr(model, "apply") else 1)
    return weights.groupby(summary["learner"]).sum(skipna=False)


def _compute_loss(model: Any, prediction: np.ndarray, split: TrainTestSplit) -> float:
    return compute_test_loss(tabulate_predictions(model, prediction, split))
