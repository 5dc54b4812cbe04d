"""Cross-fit the propensity and each arm's outcome, for the average treatment effect."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.linear_model import Ridge

from subsemble.causal.effects import (
    TreatmentEffect,
    check_options,
    estimate_ate_from_predictions,
    read_arguments,
)
from subsemble.data.inputs import Inputs
from subsemble.data.tables import as_table, take_rows
from subsemble.estimators import SuperLearnerClassifier, SuperLearnerRegressor
from subsemble.estimators.base import BaseEnsemble
from subsemble.evaluation.dependence import find_dependent_rows
from subsemble.learners import Forest
from subsemble.runtime.seeds import derive_seed, draw_seed

ARMS = ("control", "treated")
SLOPE_PRIOR_VARIANCE = 0.25  # of the change in a slope, when an arm is recalibrated


def estimate_ate(
    X: Any,
    treatment: Any,
    outcome: Any,
    method: str = "tmle",
    outcome_model: Any = None,
    propensity_model: Any = None,
    random_state: Any = None,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    truncation: float | None = None,
    n_jobs: int | None = None,
) -> TreatmentEffect:
    """Estimate the average treatment effect, adjusted for the confounders in X.

    Parameters
    ----------
    X : table of shape (n_rows, n_columns)
        All confounders, measured before the treatment.
    treatment : array of shape (n_rows,)
        Two values: booleans, numbers of which the higher is the treatment, or clear labels such
        as "yes" and "no".
    outcome : array of shape (n_rows,)
        Numbers, booleans, or two such labels.
    method : {"tmle", "aipw"}, default="tmle"
    outcome_model, propensity_model : estimator or list of learners, optional
        By default a Super Learner. The outcome model is fitted in each arm separately, and the
        default one is then corrected for its smoothing bias.
    random_state : int, optional
    sample_weight : array of shape (n_rows,), optional
        Sampling weights, which define the population that the effect is averaged over.
    groups : array of shape (n_rows,), optional
        Rows with the same id stay in one fold, and count as one in the standard error. Duplicates
        and repeated measurements are detected, as in `fit`.
    truncation : float, optional
        The lower limit of each arm's propensity. By default 5 / (sqrt(n) log n).
    n_jobs : int, optional

    Returns
    -------
    TreatmentEffect

    Examples
    --------
    >>> import numpy as np
    >>> from subsemble.causal import estimate_ate
    >>> x, u, noise = np.random.default_rng(0).normal(size=(3, 1000))
    >>> treated = x + 2 * u > 0
    >>> outcome = 2 * treated + x + noise
    >>> result = estimate_ate(x[:, None], treated, outcome, "tmle", ["ridge"], ["ridge"], 0)
    >>> lower, upper = result.confidence_interval(0.95)
    >>> lower < 2 < upper
    True
    """
    check_options(method, truncation)
    inputs, treated = read_arguments(as_table(X), treatment, outcome, sample_weight, groups)
    _check_confounders(inputs, treated)
    inputs.groups = _find_units(inputs, treated)
    seed = draw_seed(random_state)
    is_binary = len(np.unique(inputs.y)) == 2

    model = _make_ensemble(propensity_model, True, derive_seed(seed, "propensity"), n_jobs)
    propensity = _cross_fit("propensity", model, replace(inputs, y=treated), treated >= 0)
    outcomes = np.empty((len(inputs), len(ARMS)))
    for arm, name in enumerate(ARMS):
        model = _make_ensemble(outcome_model, is_binary, derive_seed(seed, name), n_jobs)
        outcomes[:, arm] = _cross_fit(f"{name} outcome", model, inputs, treated == arm)
    if outcome_model is None:
        outcomes = _reduce_smoothing_bias(outcomes, inputs, treated, seed, n_jobs)
    return estimate_ate_from_predictions(
        treated,
        inputs.y,
        np.clip(propensity, 0, 1),
        outcomes[:, 0],
        outcomes[:, 1],
        method,
        truncation=truncation,
        sample_weight=inputs.weight,
        groups=inputs.groups,
    )


def _check_confounders(inputs: Inputs, treated: np.ndarray) -> None:
    for name, column in pd.DataFrame(inputs.table).items():
        codes = pd.factorize(column)[0]
        if np.array_equal(codes, treated != treated[0]):
            raise ValueError(f"The column {name!r} of X determines the treatment. Remove it.")
        if column.dtype.kind in "biuf" and np.array_equal(column, inputs.y):
            raise ValueError(f"The column {name!r} of X equals the outcome. Remove it.")


def _find_units(inputs: Inputs, treated: np.ndarray) -> np.ndarray | None:
    """Join `groups` with the dependent rows, in either arm, so that all three fits agree."""
    groups = None if inputs.groups is None else pd.factorize(inputs.groups)[0]
    table = pd.concat(
        [pd.DataFrame(inputs.table).reset_index(drop=True), pd.Series(treated)],
        axis=1,
        ignore_index=True,
    )
    units = find_dependent_rows(table, pd.Series(inputs.y), np.arange(len(inputs)), groups)
    return groups if units is None else units


def _reduce_smoothing_bias(
    outcomes: np.ndarray, inputs: Inputs, treated: np.ndarray, seed: int, n_jobs: int | None
) -> np.ndarray:
    """Trade bias for variance in each arm's predictions, by two more regressions.

    The estimate's bias is the product of the errors of the propensity and of the outcome, and both
    models smooth the same confounders. Added noise averages out over the rows; that bias does not.
    """
    arms = (_recalibrate_arm(arm, outcomes, inputs, treated) for arm in range(len(ARMS)))
    outcomes = np.column_stack([*arms])
    # No risk tunes this forest: it would choose larger leaves, and so keep the bias.
    leaf_size = round(np.sqrt(len(inputs.nonzero_rows)) / 2)
    forest = Forest(n_estimators=100, max_features=1.0, min_leaf_size=leaf_size)
    model = SuperLearnerRegressor(
        [forest], merge_copies=False, prediction_intervals=False, n_jobs=n_jobs, random_state=seed
    )
    residuals = replace(inputs, y=inputs.y - np.choose(treated, outcomes.T))
    corrections = _cross_fit("residuals", model, residuals, treated >= 0)
    return np.clip(outcomes + corrections[:, None], inputs.y.min(), inputs.y.max())


def _recalibrate_arm(
    arm: int, outcomes: np.ndarray, inputs: Inputs, treated: np.ndarray
) -> np.ndarray:
    """Each arm's model saw only its own rows, so regress its residuals on both arms' predictions.

    The penalty is on the outcome's scale, so nearly constant predictions get no large slope.
    """
    weight = (treated == arm) * (1.0 if inputs.weight is None else inputs.weight)
    residuals = inputs.y - outcomes[:, arm]
    noise = np.average((weight * residuals) ** 2) / np.average(weight)
    ridge = Ridge(noise / SLOPE_PRIOR_VARIANCE, solver="svd").fit(outcomes, residuals, weight)
    return outcomes[:, arm] + ridge.predict(outcomes)


def _make_ensemble(model: Any, has_classes: bool, seed: int, n_jobs: int | None) -> Any:
    """Another library's estimator becomes the one learner of a Super Learner, for its folds."""
    if isinstance(model, BaseEnsemble):
        model = clone(model)
    elif model is None or isinstance(model, str | list | tuple):
        model = (SuperLearnerClassifier if has_classes else SuperLearnerRegressor)(model)
    else:
        has_classes = is_classifier(model) or (has_classes and not is_regressor(model))
        family = SuperLearnerClassifier if has_classes else SuperLearnerRegressor
        model = family([("model", model)], bound_predictions=False)
    defaults = {"random_state": seed, "n_jobs": n_jobs}
    model.set_params(
        **{key: value for key, value in defaults.items() if getattr(model, key) is None}
    )
    return model if is_classifier(model) else model.set_params(prediction_intervals=False)


def _cross_fit(name: str, model: Any, inputs: Inputs, is_fitted: np.ndarray) -> np.ndarray:
    """Predict the rows `is_fitted` out of fold, and the others by the model of all of those."""
    rows, others = inputs.take(np.flatnonzero(is_fitted)), np.flatnonzero(~is_fitted)
    values = np.unique(rows.y[rows.nonzero_rows])
    if len(values) == 1:  # For example, an arm has no event.
        return np.full(len(inputs), values[0], float)
    y, expected = rows.y, np.empty(len(inputs))
    if is_classifier(model):
        if len(values) > 2:
            raise ValueError("outcome_model is a classifier, but outcome has more than 2 values.")
        y = y == values[1]
    try:
        outputs = [model.cross_fit_predict(rows.table, y, rows.weight, rows.groups)]
    except ValueError as error:
        raise ValueError(f"In the model of the {name}: {error}") from error
    if len(others):
        predict = model.predict_proba if is_classifier(model) else model.predict
        outputs.append(predict(take_rows(inputs.table, others)))
    stacked = np.concatenate(outputs)
    order = np.concatenate([np.flatnonzero(is_fitted), others])
    expected[order] = stacked @ values if is_classifier(model) else stacked
    return expected
