"""The performance of estimators of a parameter, after Morris, White and Crowther (2019).

The measures and their Monte Carlo standard errors are those of the paper's table 6.
"""

import numpy as np
import pandas as pd

from subsemble.evaluation.statistics import Estimate, estimate_trial_mean

PROPORTIONS = ("coverage", "power", "bias_eliminated_coverage", "non_convergence")
TRIAL_MEASURES = ("bias", "mse", "coverage", "power", "width", "fit_seconds")  # means of a column


def add_trial_measures(trials: pd.DataFrame) -> pd.DataFrame:
    """Add each trial's term of the measures that are means."""
    errors = trials["estimate"] - trials["estimand"]
    return trials.assign(
        bias=errors,
        mse=errors**2,
        coverage=_mark_covering(trials, trials["estimand"]),
        power=1 - _mark_covering(trials, trials["null_value"]),
        width=trials["upper"] - trials["lower"],
    )


def _mark_covering(trials: pd.DataFrame, value: pd.Series | float) -> pd.Series:
    is_covering = (trials["lower"] <= value) & (value <= trials["upper"])
    return is_covering.astype(float).where(trials["lower"].notna())


def estimate_measures(trials: pd.DataFrame, baseline: pd.DataFrame | None) -> dict[str, Estimate]:
    """`trials` are those of one method on one data set. A failed one has no estimate."""
    estimates, variances = trials["estimate"].dropna(), trials["standard_error"].dropna() ** 2
    outcomes = {
        "coverage": trials["coverage"],
        "power": trials["power"],
        "bias_eliminated_coverage": _mark_covering(trials, estimates.mean()),
        "non_convergence": trials["failure"].notna(),
    }
    measures = {name: _estimate_proportion(values.dropna()) for name, values in outcomes.items()}
    dof = np.float64(len(estimates) - 1)
    with np.errstate(divide="ignore", invalid="ignore"):  # A measure may be undefined.
        empirical, model = np.float64(estimates.std()), np.sqrt(variances.mean())
        model_error = np.sqrt(np.float64(variances.var()) / (4 * len(variances) * model**2))
        ratio_error = np.sqrt((model_error / model) ** 2 + 1 / (2 * dof))
        ratio = model / empirical
        measures["empirical_se"] = Estimate(empirical, empirical / np.sqrt(2 * dof), dof)
        measures["model_se"] = Estimate(model, model_error, dof)
        measures["model_se_error"] = Estimate(100 * (ratio - 1), 100 * ratio * ratio_error, dof)
        measures["precision_gain"] = _estimate_precision_gain(trials, baseline)
    return measures | {name: estimate_trial_mean(trials[name]) for name in ("bias", "mse")}


def _estimate_proportion(outcomes: pd.Series) -> Estimate:
    if outcomes.empty:
        return Estimate()
    p = outcomes.mean()
    return Estimate(p, np.sqrt(p * (1 - p) / len(outcomes)), len(outcomes) - 1)


def _estimate_precision_gain(trials: pd.DataFrame, baseline: pd.DataFrame | None) -> Estimate:
    """In percent, on the trials in which both methods converged."""
    if baseline is None:
        return Estimate()
    columns = [each.set_index("trial")["estimate"] for each in (trials, baseline)]
    if len(pairs := pd.concat(columns, axis=1).dropna()) < 2:
        return Estimate()
    (own, shared), (_, other) = np.cov(pairs.T)
    ratio, dof = other / own, len(pairs) - 1
    error = 2 * ratio * np.sqrt(np.maximum(1 - shared**2 / (own * other), 0) / dof)
    return Estimate(100 * (ratio - 1), 100 * error, dof)
