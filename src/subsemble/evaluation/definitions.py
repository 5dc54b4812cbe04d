"""The label, direction and range of each metric. Snakemake loads this, so it avoids NumPy."""

from math import inf
from typing import Any

BUILT_IN_METRICS: dict[str, dict[str, Any]] = {
    "loss": {"label": "Test loss", "better": "lower"},
    "auc": {"label": "Test AUC", "better": "higher"},
    "signal_mse": {"label": "MSE against the signal", "better": "lower"},
    "n_subsets": {"label": "Subsets", "better": None},
    "fit_seconds": {"label": "Fit time (s)", "better": "lower"},
    "predict_seconds": {"label": "Prediction time (s)", "better": "lower"},
    "mspe": {"label": "Test MSPE", "better": "lower"},
    "error": {"label": "Test error", "better": "lower"},
    "concordance": {"label": "Concordance", "better": "higher"},
    "coverage": {"label": "Coverage", "better": None},
    "width": {"label": "Interval width", "better": None},
}


def is_loss(name: str) -> bool:
    from subsemble.losses import LOSSES  # slow to import

    return name in LOSSES


def get_metric_defaults(name: str) -> dict[str, Any]:
    """Return the direction under the key "better", and the label of a built-in metric."""
    if name in BUILT_IN_METRICS:
        return BUILT_IN_METRICS[name]
    # Higher is better for scikit-learn's scorers, and for its functions named *_score.
    is_scorer = "." not in name and not is_loss(name)
    return {"better": "higher" if is_scorer or name.endswith("_score") else "lower"}


def get_metric_range(name: str) -> tuple[float, float]:
    """Return the bounds of "risk", a built-in metric, a loss, a scorer or an import path."""
    if "." in name:
        return -inf, inf
    if name == "bias" or name.startswith("calibration_"):
        return -inf, inf
    if name in ("model_se_error", "precision_gain"):
        return -100.0, inf
    if name in ("mse", "empirical_se", "model_se"):
        return 0.0, inf
    if name == "n_subsets":
        return 1.0, inf
    if name.startswith("neg_"):
        return -inf, 0.0
    if name in ("auc", "concordance", "coverage") or name.startswith(("roc_auc", "f1", "jaccard")):
        return 0.0, 1.0
    if any(word in name for word in ("accuracy", "precision", "recall")):
        return 0.0, 1.0
    non_negative = (*BUILT_IN_METRICS, "risk", "positive_likelihood_ratio", "mutual_info_score")
    return (0.0, inf) if name in non_negative or is_loss(name) else (-inf, 1.0)
