"""Each method's means on each data set, and its paired differences from the baseline."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from subsemble.evaluation import statistics
from subsemble.evaluation.definitions import get_metric_range
from subsemble.evaluation.statistics import Estimate
from subsemble.experiments.analysis.grouping import case_columns, group_rows, variant_columns
from subsemble.experiments.analysis.performance import PROPORTIONS, estimate_measures
from subsemble.experiments.config.metrics import split_metric_name
from subsemble.experiments.config.view import View


def estimate_metric(trials: pd.DataFrame, metric: str, minus: Any = None) -> Estimate:
    """Estimate one method's mean on one data set, or its paired difference from `minus`."""
    values = _get_trial_values(trials, metric)
    replicates = _get_trial_values(trials, f"{metric}.jackknife")
    if minus is not None:
        values = values - _get_trial_values(minus, metric)
        replicates = replicates - _get_trial_values(minus, f"{metric}.jackknife")
    if replicates.notna().any():
        mean_replicates = np.mean(replicates.dropna().tolist(), axis=0)
        return statistics.estimate_single_split_mean(values, mean_replicates)
    n_test, n_total = trials["test_rows"].mean(), trials["table_rows"].mean()
    is_score = not metric.endswith(("seconds", "subsets"))
    has_overlap = is_score and not np.isnan(n_total)  # A simulation has no table.
    return statistics.estimate_trial_mean(values, n_test / (n_total - n_test) if has_overlap else 0)


def _get_trial_values(trials: pd.DataFrame, column: str) -> pd.Series:
    values = trials.reindex(columns=["trial", column]).set_index("trial")[column]
    if values.dtype == float:
        return values
    return values.map(lambda value: np.array(value, float)[()])


def _to_columns(name: str, estimate: Estimate, interval: Any) -> dict[str, float]:
    columns = [name, f"{name}_low", f"{name}_high", f"{name}_se"]
    return dict(zip(columns, [estimate.value, *interval, estimate.standard_error], strict=True))


def compute_means(trials: pd.DataFrame, view: View) -> pd.DataFrame:
    """Return each metric's mean, 95% interval and standard error, per data set and method."""
    rows = []
    for key, group, _, baseline in _iter_with_baselines(trials, view):
        row = key | {"task": group["task"].iloc[0], "trials": len(group)}
        measures = estimate_measures(group, baseline) if view.has_estimand else {}
        for name, metric in view.metrics.items():
            mean = measures.get(name) or estimate_metric(group, name)
            bounds = get_metric_range(metric.get("metric", name))
            interval: Any = np.clip(mean.compute_interval(), *bounds)
            if name in measures and name in PROPORTIONS:
                interval = mean.compute_binomial_interval(mean.dof + 1)
            elif count := _count_bernoulli_trials(group, name, metric):
                interval = mean.compute_binomial_interval(count)
            row |= _to_columns(name, mean, interval)
        rows.append(row)
    return pd.DataFrame(rows)


def _count_bernoulli_trials(trials: pd.DataFrame, name: str, metric: dict) -> float:
    """Count the independent outcomes of a metric that is a proportion; 0 for any other metric."""
    values = trials.reindex(columns=[name])[name].dropna()
    if values.empty or not values.between(0, 1).all():
        return 0
    if "." in metric.get("metric", "") and values.isin([0, 1]).all():
        return len(values)  # The function returns whether a whole trial succeeded.
    if "coverage" in split_metric_name(metric) or metric.get("metric") == "accuracy":
        return np.fmin(trials["test_rows"].sum(), trials["table_rows"].astype(float).max())
    return 0


def compute_paired_tests(trials: pd.DataFrame, view: View) -> pd.DataFrame:
    """Return each method's `compare_by` minus the baseline's, in the rows of `compute_means`."""
    rows = []
    for key, group, baseline_key, baseline in _iter_with_baselines(trials, view):
        difference = Estimate()
        if baseline is not None and baseline is not group:
            difference = estimate_metric(group, view.compare_by, minus=baseline)
        columns = _to_columns("difference", difference, difference.compute_interval())
        name = view.method(baseline_key) if baseline_key else ""
        rows.append(key | columns | {"p_value": difference.p_value, "baseline": name})
    return pd.DataFrame(rows)


def _iter_with_baselines(
    trials: pd.DataFrame, view: View
) -> Iterator[tuple[dict, pd.DataFrame, dict, pd.DataFrame | None]]:
    """Yield the key and trials of each method on each data set, and then the baseline's."""
    for case, case_trials in group_rows(trials, case_columns(trials)):
        variants = group_rows(case_trials, variant_columns(trials))
        baselines = [(key, group) for key, group in variants if key["method"] == view.baseline]
        for key, group in variants:
            matches = [each for each in baselines if _matches_baseline(key, each[0])]
            baseline_key, baseline = next(iter(matches or baselines), ({}, None))
            yield case | key, group, baseline_key, baseline


def _matches_baseline(key: dict, baseline: dict) -> bool:
    """Compare the settings that both sweep. A swept baseline matches its own first variant."""
    shared = [name for name in key if name != "method" and key[name] and baseline[name]]
    return key["method"] == baseline["method"] or all(key[k] == baseline[k] for k in shared)
