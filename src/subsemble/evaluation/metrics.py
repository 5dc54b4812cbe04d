"""Compute metrics from a table of held-out predictions.

The table has the columns `y`, and `prediction` or a probability `p_0`, `p_1`, ... for each class.
`weight`, `signal`, `lower`, `upper` and the jackknife's `block` are optional. A censored outcome
has `event`, each row's term `brier` of the integrated Brier score, and a risk as `prediction`.
"""

import logging
import pkgutil
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, log_loss, make_scorer, roc_auc_score

from subsemble.losses import LOSSES, Loss, make_loss

MetricFunction = Callable[[pd.DataFrame], float]


def compute_metrics(held_out: pd.DataFrame, metrics: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Compute the standard metrics and `metrics`. An undefined metric is NaN."""
    functions = {name: _BUILT_IN[name] for name in ("mspe", "loss", "auc", "signal_mse")}
    functions |= {name: make_metric_function(spec) for name, spec in metrics.items()}
    scores: dict[str, Any] = {}
    for name, function in functions.items():
        compute = partial(_compute_or_nan, function, name)
        scores[name] = compute(held_out)
        if "block" in held_out and not np.isnan(scores[name]):
            replicates = (held_out[held_out["block"] != b] for b in np.unique(held_out["block"]))
            scores[f"{name}.jackknife"] = list(map(compute, replicates))
    return scores


def make_metric_function(spec: dict[str, Any]) -> MetricFunction:
    """Resolve `spec["metric"]`: a loss, an import path, a built-in metric or a scorer."""
    name, parameters = spec["metric"], spec.get("settings", {})
    if name in LOSSES:
        return partial(_compute_mean_loss, make_loss(name, **parameters))
    if "." in name:
        function = pkgutil.resolve_name(name)
        label_scorer = make_scorer(function, response_method="predict", **parameters)
        if spec.get("response") == "labels":
            return partial(_score_table, label_scorer)
        scorer = make_scorer(function, response_method="predict_proba", **parameters)
        return lambda table: _score_table(label_scorer if "prediction" in table else scorer, table)
    if parameters:
        raise ValueError(f"{name} takes no settings. Use a function, like sklearn.metrics.f1_score")
    score = _score_regression if is_regression_scorer(name) else _score_table
    return _BUILT_IN.get(name) or partial(score, get_scorer(name))


def is_regression_scorer(name: str) -> bool:
    """`name` is that of a scorer of scikit-learn."""
    return any(word in name for word in ("_error", "_deviance", "explained_variance", "r2"))


def apply_scorer(
    scorer: Any, y: np.ndarray, predictions: np.ndarray, weight: Any = None, classes: Any = None
) -> float:
    """Call a scikit-learn scorer on predictions, which are a matrix only for classes."""
    model: Any = _IdentityRegressor()
    if predictions.ndim == 2:
        model = _IdentityClassifier(np.arange(predictions.shape[1]) if classes is None else classes)
    keywords = {} if weight is None else {"sample_weight": np.asarray(weight)}
    with config_context(enable_metadata_routing=False):  # Routing would reject the weights.
        return float(scorer(model, predictions, y, **keywords))


class _IdentityRegressor(RegressorMixin, BaseEstimator):
    """A scorer requires an estimator and `X`, so the predictions are passed as `X`."""

    def predict(self, predictions: np.ndarray) -> np.ndarray:
        return predictions


class _IdentityClassifier(ClassifierMixin, BaseEstimator):
    def __init__(self, classes: np.ndarray) -> None:
        self.classes = self.classes_ = classes

    def predict(self, probabilities: np.ndarray) -> np.ndarray:
        return self.classes_[probabilities.argmax(axis=1)]

    def predict_proba(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities


def _reject_censoring(held_out: pd.DataFrame) -> None:
    if "event" in held_out:
        raise ValueError("it does not support a censored outcome")


def _score_table(scorer: Any, held_out: pd.DataFrame) -> float:
    _reject_censoring(held_out)
    y, weight = held_out["y"].to_numpy(), held_out.get("weight")
    try:
        return apply_scorer(scorer, y, _get_predictions(held_out), weight)
    except AttributeError as error:
        raise ValueError("it requires a classification task") from error


def _score_regression(scorer: Any, held_out: pd.DataFrame) -> float:
    """scikit-learn would score the codes of the predicted classes as numbers."""
    if "prediction" not in held_out:
        raise ValueError("it requires a regression task")
    return _score_table(scorer, held_out)


def _compute_or_nan(function: MetricFunction, name: str, held_out: pd.DataFrame) -> float:
    try:
        return float(function(held_out))
    except (ValueError, ZeroDivisionError) as error:
        logging.warning(f"{name} is undefined on these rows: {error}")
        return np.nan


def _average(values: Any, held_out: pd.DataFrame) -> float:
    weight = held_out["weight"].to_numpy() if "weight" in held_out else None
    return float(np.average(np.asarray(values), weights=weight))


def _get_predictions(held_out: pd.DataFrame) -> np.ndarray:
    if "prediction" in held_out:
        return held_out["prediction"].to_numpy()
    return held_out.filter(regex=r"^p_\d+$").to_numpy()


def compute_test_loss(held_out: pd.DataFrame) -> float:
    """Compute the MSPE, or the log loss for classification."""
    if "prediction" in held_out:
        return _compute_mspe(held_out)
    p, weight = _get_predictions(held_out), held_out.get("weight")
    return float(log_loss(held_out["y"], p, labels=range(p.shape[1]), sample_weight=weight))


def _compute_mspe(held_out: pd.DataFrame) -> float:
    """For classification, this is the Brier score scaled to [0, 1]."""
    if "brier" in held_out:
        return _average(held_out["brier"], held_out)
    y, p = held_out["y"].to_numpy(), _get_predictions(held_out)
    if p.ndim == 1:
        return _average((y - p) ** 2, held_out)
    return _average(((np.eye(p.shape[1])[y] - p) ** 2).sum(axis=1) / 2, held_out)


def _compute_auc(held_out: pd.DataFrame) -> float:
    """Compute the macro average of the one-vs-rest AUCs."""
    if "prediction" in held_out or held_out["y"].nunique() < 2:
        return np.nan
    y, weight = held_out["y"], held_out.get("weight")
    aucs = [roc_auc_score(y == c, held_out[f"p_{c}"], sample_weight=weight) for c in y.unique()]
    return float(np.mean(aucs))


def _compute_tabarena_error(held_out: pd.DataFrame) -> float:
    """Compute the RMSE, 1 - AUC for two classes, or the log loss for more."""
    if "prediction" in held_out:
        return np.sqrt(_compute_mspe(held_out))
    return compute_test_loss(held_out) if "p_2" in held_out else 1 - _compute_auc(held_out)


def _compute_signal_mse(held_out: pd.DataFrame) -> float:
    if "signal" not in held_out or "p_2" in held_out:
        return np.nan
    predictions = held_out["prediction" if "prediction" in held_out else "p_1"].to_numpy()
    return _average((predictions - held_out["signal"].to_numpy()) ** 2, held_out)


def _compute_concordance(held_out: pd.DataFrame) -> float:
    if "event" not in held_out:
        raise ValueError("it requires a data set with an `event`")
    from subsemble.survival.concordance import compute_concordance  # It needs Numba.
    from subsemble.survival.outcomes import Outcomes

    outcomes = Outcomes.from_target(held_out[["event", "y"]], held_out.get("weight"))
    return compute_concordance(outcomes, held_out["prediction"].to_numpy())


def _compute_coverage(held_out: pd.DataFrame) -> float:
    if "lower" not in held_out:
        return np.nan
    return _average(held_out["y"].between(held_out["lower"], held_out["upper"]), held_out)


def _compute_interval_width(held_out: pd.DataFrame) -> float:
    if "lower" not in held_out:
        return np.nan
    return _average(held_out["upper"] - held_out["lower"], held_out)


def _compute_mean_loss(loss: Loss, held_out: pd.DataFrame) -> float:
    """For two classes, y is 0 or 1 and the prediction is the probability of 1."""
    _reject_censoring(held_out)
    if "p_2" in held_out:
        raise ValueError("it supports at most two classes. The multiclass log loss is `loss`")
    predictions = held_out[["prediction" if "prediction" in held_out else "p_1"]].to_numpy()
    return _average(loss.compute_losses(held_out["y"].to_numpy(float), predictions), held_out)


_BUILT_IN: dict[str, MetricFunction] = {
    "mspe": _compute_mspe,
    "loss": compute_test_loss,
    "auc": _compute_auc,
    "error": _compute_tabarena_error,
    "signal_mse": _compute_signal_mse,
    "concordance": _compute_concordance,
    "coverage": _compute_coverage,
    "width": _compute_interval_width,
}
