"""TMLE and AIPW of the average treatment effect, given the nuisance predictions."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, logit

from subsemble.cells.indicators import to_indicator
from subsemble.data.inputs import Inputs
from subsemble.evaluation.statistics import Estimate
from subsemble.report import OverlapWarning, warn_caller
from subsemble.runtime.checks import check_choice, check_number

METHODS = ("tmle", "aipw")
MIN_ARM_ROWS = 5  # one per fold. Fewer rows also give no usable standard error.
MAX_TRUNCATED_FRACTION = 0.02  # without a warning
MIN_SCALED_OUTCOME = 5e-4  # keeps the logit of a prediction finite
MAX_FLUCTUATION = 50.0  # bounds the root where an arm's outcomes all equal one extreme


@dataclass(frozen=True, eq=False)
class TreatmentEffect:
    """The mean outcome if every row were treated, minus that if none were.

    Attributes
    ----------
    method : str
    estimate, standard_error : float
        The standard error is that of the influence curve, summed within groups.
    treated_mean, control_mean : float
        The two means whose difference is `estimate`.
    truncation : float
        The lower limit of each arm's propensity.
    predictions : DataFrame
        For each row, its `treated` (0 or 1), `outcome` and `weight`, and the nuisance predictions
        `propensity` (before truncation), `control_outcome` and `treated_outcome`.
    """

    method: str
    estimate: float
    standard_error: float
    treated_mean: float
    control_mean: float
    truncation: float
    degrees_of_freedom: float = field(repr=False)
    predictions: pd.DataFrame = field(repr=False)

    def confidence_interval(self, level: float = 0.95) -> tuple[float, float]:
        """The normal interval, or with groups Student's."""
        check_number("level", level, 0.01, 0.9999)
        lower, upper = self._to_estimate().compute_interval(level)
        return float(lower), float(upper)

    @property
    def p_value(self) -> float:
        """Two-sided, for no average effect."""
        return float(self._to_estimate().p_value)

    @property
    def propensity_range(self) -> tuple[float, float]:
        """Before truncation."""
        propensity = self.predictions["propensity"]
        return float(propensity.min()), float(propensity.max())

    @property
    def truncated_fraction(self) -> float:
        """The fraction of the weight whose propensity lies within `truncation` of 0 or 1."""
        is_inside = self.predictions["propensity"].between(self.truncation, 1 - self.truncation)
        return float(np.average(~is_inside, weights=self.predictions["weight"]))

    def _to_estimate(self) -> Estimate:
        return Estimate(self.estimate, self.standard_error, self.degrees_of_freedom)


def estimate_ate_from_predictions(
    treatment: Any,
    outcome: Any,
    propensity: Any,
    control_outcome: Any,
    treated_outcome: Any,
    method: str = "tmle",
    *,
    sample_weight: Any = None,
    groups: Any = None,
    truncation: float | None = None,
) -> TreatmentEffect:
    """As `estimate_ate`, from your own out-of-fold predictions.

    Parameters
    ----------
    treatment, outcome, method, sample_weight, groups, truncation
        As in `estimate_ate`.
    propensity : array of shape (n_rows,)
        The probability of treatment.
    control_outcome, treated_outcome : array of shape (n_rows,)
        The expected outcome without and with treatment.

    Returns
    -------
    TreatmentEffect
    """
    check_options(method, truncation)
    columns = {"control_outcome": control_outcome, "treated_outcome": treated_outcome}
    table = pd.DataFrame({k: np.asarray(v, float) for k, v in columns.items()})
    table.insert(0, "propensity", np.asarray(propensity, float))
    if not (np.isfinite(table).all(axis=None) and table["propensity"].between(0, 1).all()):
        raise ValueError("The predictions must be finite, and propensity must be from 0 to 1.")
    inputs, treated = read_arguments(table, treatment, outcome, sample_weight, groups)
    weight = np.ones(len(table)) if inputs.weight is None else inputs.weight
    table = pd.DataFrame({"treated": treated, "outcome": inputs.y, "weight": weight}).join(table)
    rows = inputs.nonzero_rows
    units = None if inputs.groups is None else pd.factorize(inputs.groups[rows])[0]
    if truncation is None:  # Gruber et al. (2022)
        truncation = min(5 / np.sqrt(len(rows)) / np.log(len(rows)), 0.25)
    means, estimate = _estimate_means(table.iloc[rows], units, method, truncation)
    result = TreatmentEffect(
        method=method,
        estimate=float(estimate.value),
        standard_error=float(estimate.standard_error),
        treated_mean=float(means[1]),
        control_mean=float(means[0]),
        truncation=float(truncation),
        degrees_of_freedom=float(estimate.dof),
        predictions=table,
    )
    if result.truncated_fraction > MAX_TRUNCATED_FRACTION:
        warn_caller(
            f"Poor overlap: {result.truncated_fraction:.1%} of the propensities are within "
            f"{truncation:.2g} of 0 or 1. For such rows the effect is extrapolated, so the "
            "estimate may be biased and its interval too narrow.",
            OverlapWarning,
        )
    return result


def check_options(method: str, truncation: float | None) -> None:
    check_choice("method", method, METHODS)
    if truncation is not None:
        check_number("truncation", truncation, 1e-12, 0.5)


def read_arguments(
    table: Any, treatment: Any, outcome: Any, sample_weight: Any, groups: Any
) -> tuple[Inputs, np.ndarray]:
    """Return the validated arguments with the outcome as `y`, and the treatment as 0 or 1."""
    treated = _to_indicator("treatment", treatment, len(table))
    if np.ndim(outcome) == 1 and pd.Series(outcome).infer_objects().dtype.kind not in "biuf":
        outcome = _to_indicator("outcome", outcome, len(table))
    _check_complete("outcome", outcome)
    inputs = Inputs.from_arguments(table, False, outcome, sample_weight, groups)
    control_count, treated_count = np.bincount(treated[inputs.nonzero_rows], minlength=2)
    if min(control_count, treated_count) < MIN_ARM_ROWS:
        raise ValueError(
            f"Each arm needs at least {MIN_ARM_ROWS} rows with a positive weight, but treatment "
            f"has {treated_count} treated and {control_count} control rows."
        )
    if not np.ptp(inputs.y[inputs.nonzero_rows]):
        raise ValueError("outcome has the same value in every row.")
    return inputs, treated


def _check_complete(name: str, values: Any) -> None:
    if (is_missing := np.asarray(pd.isna(values))).any():
        raise ValueError(f"{name} is missing in {is_missing.sum()} of {is_missing.size} rows.")


def _to_indicator(name: str, values: Any, n_rows: int) -> np.ndarray:
    """The higher of two numbers or ordered categories is 1. Other labels must say which is."""
    if np.shape(values) != (n_rows,):
        raise ValueError(f"{name} has the shape {np.shape(values)}, but there are {n_rows} rows.")
    _check_complete(name, cells := pd.Series(values).infer_objects())
    if cells.nunique() != 2:
        raise ValueError(f"{name} needs exactly 2 distinct values, but has {cells.nunique()}.")
    is_ordered = cells.dtype.kind in "biuf" or getattr(cells.dtype, "ordered", False)
    if (indicator := to_indicator(cells, cells.max() if is_ordered else None)) is None:
        first, second = cells.unique().tolist()
        raise ValueError(
            f"{name} holds {first!r} and {second!r}. Pass booleans, to say which is 1."
        )
    return indicator.astype(int)


def _estimate_means(
    table: pd.DataFrame, units: np.ndarray | None, method: str, truncation: float
) -> tuple[np.ndarray, Estimate]:
    """Return each arm's mean, and their difference. Arrays have a column per arm.

    The conventions for truncation and for the variance's divisor are those of each method's
    reference implementation: R's tmle, and DoubleML.
    """
    y, fractions = table[["outcome"]].to_numpy(), table["weight"].to_numpy() / table["weight"].sum()
    is_observed = table[["treated"]].to_numpy() == [0, 1]
    propensity = np.column_stack([1 - table["propensity"], table["propensity"]])
    inverse = 1 / np.clip(propensity, truncation, 1 if method == "tmle" else 1 - truncation)
    predictions = table[["control_outcome", "treated_outcome"]].to_numpy()
    if method == "tmle":
        predictions = _fluctuate(predictions, y, inverse, fractions[:, None] * is_observed)
    scores = predictions + is_observed * inverse * (y - predictions)
    means = fractions @ (predictions if method == "tmle" else scores)
    influences = fractions * np.diff(scores - means)[:, 0]
    if units is not None:
        return means, Estimate.from_influences(means[1] - means[0], np.bincount(units, influences))
    correction = len(y) / (len(y) - 1) if method == "tmle" else 1
    return means, Estimate(
        means[1] - means[0], np.sqrt(correction * influences @ influences), np.inf
    )


def _fluctuate(
    predictions: np.ndarray, y: np.ndarray, inverse: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """TMLE's targeting step: shift each arm's logits until its influence curve has mean 0."""
    low, span = y.min(), np.ptp(y)
    scaled = np.clip((predictions - low) / span, MIN_SCALED_OUTCOME, 1 - MIN_SCALED_OUTCOME)
    logits, y = logit(scaled), (y[:, 0] - low) / span

    def compute_score(epsilon: float, arm: int) -> float:
        fitted = expit(logits[:, arm] + epsilon * inverse[:, arm])
        return weight[:, arm] @ (inverse[:, arm] * (y - fitted))

    def solve_score(arm: int) -> float:
        lower, upper = -MAX_FLUCTUATION, MAX_FLUCTUATION
        if compute_score(lower, arm) <= 0:
            return lower
        if compute_score(upper, arm) >= 0:
            return upper
        return brentq(compute_score, lower, upper, (arm,))

    return low + span * expit(logits + inverse * [solve_score(0), solve_score(1)])
