"""Validate the estimands, functions and metrics of a study of an estimand."""

from collections.abc import Callable
from inspect import signature
from typing import Any

from subsemble.experiments.config.errors import ConfigError, add_error_context
from subsemble.experiments.config.metrics import MEASURES, select_extra_metrics
from subsemble.experiments.config.plan import Experiment
from subsemble.experiments.run.estimates import RESULT_KEYS, resolve_function
from subsemble.experiments.run.simulations import compute_estimand

_RESERVED_NAMES = {*MEASURES, *RESULT_KEYS, "dataset", "method", "trial", "trials", "estimand"}


def check_estimation_methods(experiment: Experiment) -> None:
    for dataset in experiment.dataset_variants:
        with add_error_context(f"datasets.{dataset.name}.estimand", dataset.swept):
            if "estimand" not in dataset.spec:
                raise ValueError("methods with a `function` need a simulation with an `estimand`")
            compute_estimand(dataset.spec)
    for method in experiment.method_variants:
        with add_error_context(f"methods.{method.name}", method.swept):
            if not (path := method.spec.get("function")):
                raise ValueError(f"it has an `estimator`, but {experiment.key} has functions")
            if "python" not in method.spec:  # Otherwise it cannot be imported here.
                check_signature(
                    path, resolve_function(path, method.spec["settings"]), "data", "rng"
                )
    if experiment.settings["keep_predictions"]:
        raise ConfigError(f"{experiment.key}.keep_predictions", "functions make no predictions")
    for name, metric in select_extra_metrics(experiment.view.metrics).items():
        with add_error_context(f"{experiment.key}.metrics.{name}"):
            if name in _RESERVED_NAMES or "." not in (path := metric["metric"]):
                raise ValueError("a further measure needs an import path, and a new name")
            function = resolve_function(path, metric.get("settings", {}))
            check_signature(path, function, "y_true", "y_pred")


def check_signature(name: str, function: Callable[..., Any], *arguments: str) -> None:
    try:
        signature(function).bind(*arguments)
    except (TypeError, ValueError) as error:
        cause = error.__cause__ or error
        raise ValueError(
            f"{name} must accept ({', '.join(arguments)}) and its settings: {cause}"
        ) from None
