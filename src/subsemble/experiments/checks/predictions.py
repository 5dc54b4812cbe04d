"""Validate the estimators and metrics of an experiment that scores predictions."""

import shutil
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import get_scorer_names

from subsemble.evaluation.definitions import BUILT_IN_METRICS
from subsemble.evaluation.metrics import make_metric_function
from subsemble.experiments.analysis.records import RESULT_COLUMNS
from subsemble.experiments.config.errors import add_error_context, format_unknown_name
from subsemble.experiments.config.metrics import STANDARD_METRICS
from subsemble.experiments.config.plan import Experiment
from subsemble.experiments.run.methods import build_estimator, get_weight_keyword
from subsemble.losses import LOSSES


def check_prediction_methods(experiment: Experiment) -> None:
    datasets = experiment.dataset_variants
    # A table's task may be unknown until it is read.
    tasks = {_get_task(dataset.spec) for dataset in datasets}
    is_weighted = any("weights" in dataset.spec for dataset in datasets)
    for method in experiment.method_variants:
        with add_error_context(f"methods.{method.name}", method.swept):
            _check_method(method.spec, tasks - {None} or {"regression"}, is_weighted)
    _check_metrics(experiment, tasks, is_weighted)


def _get_task(dataset: dict[str, Any]) -> str | None:
    if "event" in dataset:
        return "survival"
    return "regression" if "builtin" in dataset else dataset.get("task")


def _check_method(spec: dict[str, Any], tasks: set[Any], is_weighted: bool) -> None:
    if "python" in spec:  # Its estimator cannot be imported here.
        if shutil.which(spec["python"]) is None:
            raise ValueError(f"python: there is no program {spec['python']}")
        return
    if "shared_intercept" in spec.get("companions", []) and spec["estimator"] != "srt_paper":
        raise ValueError("companions: shared_intercept needs the estimator srt_paper")
    for task in tasks:
        estimator = build_estimator(spec, task)
        if not hasattr(type(estimator), "predict"):
            raise ValueError(f"estimator: {spec['estimator']} cannot predict")
        if is_weighted:
            get_weight_keyword(estimator)
        for part in [estimator, *estimator.get_params().values()]:
            # scikit-learn has no public way to check an estimator's settings without data.
            if hasattr(part, "_parameter_constraints"):
                part._validate_params()
            elif hasattr(part, "check_parameters"):
                part.check_parameters()


def _check_metrics(experiment: Experiment, tasks: set[Any], is_weighted: bool) -> None:
    """Each metric must accept synthetic predictions for at least one of `tasks`."""
    known = [*BUILT_IN_METRICS, *LOSSES, *get_scorer_names()]
    for name, metric in experiment.view.metrics.items():
        source = metric.get("metric", name)
        if name in STANDARD_METRICS and source == name:
            continue
        with add_error_context(f"{experiment.key}.metrics.{name}"):
            if name in (*RESULT_COLUMNS, "dataset", "method", "trial", "trials") and source != name:
                raise ValueError("trials.csv already has such a column. Give it another `name`")
            if "." not in source and source not in known:
                raise ValueError(format_unknown_name(source, known, "metric"))
            function, errors = make_metric_function(metric), []
            examples = list(_iter_example_predictions(tasks, is_weighted))
            for held_out in examples:
                try:
                    float(function(held_out))
                except ValueError as error:
                    errors.append(error)
            if len(errors) == len(examples):
                raise ValueError(f"it cannot score this experiment's predictions: {errors[0]}")


def _iter_example_predictions(tasks: set[Any], is_weighted: bool) -> Iterator[pd.DataFrame]:
    rng, n_rows = np.random.default_rng(0), 60
    shared = {"weight": rng.uniform(1, 2, n_rows)} if is_weighted else {}
    if "survival" in tasks:
        columns = ["y", "prediction", "brier"]
        yield pd.DataFrame(rng.random((n_rows, 3)), columns=columns).assign(event=True, **shared)
    if tasks - {"classification", "survival"}:
        yield pd.DataFrame(rng.random((n_rows, 2)), columns=["y", "prediction"]).assign(**shared)
    if tasks - {"regression", "survival"}:
        for n_classes in (2, 3):
            probabilities = pd.DataFrame(rng.dirichlet(np.ones(n_classes), n_rows)).add_prefix("p_")
            yield probabilities.assign(y=np.arange(n_rows) % n_classes, **shared)
