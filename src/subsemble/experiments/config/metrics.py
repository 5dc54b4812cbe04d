"""Resolve the `metrics` of an experiment into column names and specs."""

from subsemble.evaluation.definitions import BUILT_IN_METRICS, get_metric_defaults
from subsemble.experiments.config.datasets import Spec

# Every trial records these, where they apply.
STANDARD_METRICS = {
    name: BUILT_IN_METRICS[name]
    for name in ("loss", "auc", "signal_mse", "n_subsets", "fit_seconds", "predict_seconds")
}

# The performance measures of Morris, White and Crowther (2019), for estimators of a parameter.
MEASURES: dict[str, Spec] = {
    "bias": {"label": "Bias", "better": None, "nominal": 0},
    "empirical_se": {"label": "Empirical SE", "better": "lower"},
    "model_se": {"label": "Model SE", "better": None},
    "mse": {"label": "MSE", "better": "lower"},
    "coverage": {"label": "Coverage", "better": None},
    "power": {"label": "Power", "better": None},
    "bias_eliminated_coverage": {"label": "Bias-eliminated coverage", "better": None},
    "model_se_error": {"label": "Error in the model SE (%)", "better": None, "nominal": 0},
    "precision_gain": {"label": "Gain in precision (%)", "better": "higher"},
    "width": BUILT_IN_METRICS["width"],
    "non_convergence": {"label": "Non-convergence", "better": "lower"},
    "fit_seconds": BUILT_IN_METRICS["fit_seconds"],
}


def resolve_metrics(experiment: Spec) -> dict[str, Spec]:
    """Return the standard metrics and the experiment's own, by column name."""
    metrics = dict(STANDARD_METRICS)
    if experiment["has_estimand"]:
        level = {"nominal": experiment["interval_level"]}
        metrics = {k: spec | level if "coverage" in k else spec for k, spec in MEASURES.items()}
    for entry in experiment.get("metrics", []):
        if experiment["has_estimand"] and isinstance(entry, str) and entry in MEASURES:
            continue
        spec, name = {"metric": entry} if isinstance(entry, str) else entry, get_metric_name(entry)
        metrics[name] = {"label": name} | get_metric_defaults(spec["metric"]) | spec
        nominal = {"bias": 0, "coverage": experiment["interval_level"]}
        for word in nominal.keys() & split_metric_name(spec) if "better" not in spec else ():
            metrics[name].setdefault("nominal", nominal[word])
    return metrics


def split_metric_name(metric: Spec) -> list[str]:
    """Return the words in its name and its function's, or none for a magnitude (`squared_bias`)."""
    function_name = metric.get("metric", "").rpartition(".")[2]
    words = f"{metric.get('name', '')}_{function_name}".lower().split("_")
    return [] if {"squared", "abs", "absolute", "error", "gap"} & set(words) else words


def get_metric_name(entry: str | Spec) -> str:
    spec = {"metric": entry} if isinstance(entry, str) else entry
    return spec.get("name", spec["metric"].rpartition(".")[2])


def select_extra_metrics(metrics: dict[str, Spec]) -> dict[str, Spec]:
    """Return the non-standard metrics without their labels, so that a new label refits nothing."""
    return {
        name: {key: metric[key] for key in ("metric", "settings", "response") if key in metric}
        for name, metric in metrics.items()
        if "metric" in metric and name not in STANDARD_METRICS
    }
