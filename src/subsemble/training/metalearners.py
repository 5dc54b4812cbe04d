"""Metalearners: rules that combine level-one data, of shape (rows, learners, outputs)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, minimize
from scipy.special import log_softmax

from subsemble.data.sample import Sample, drop_complement
from subsemble.learners.external import fit_estimator
from subsemble.learners.linear.least_squares import fit_least_squares
from subsemble.learners.linear.shared_slopes import fit_shared_slopes
from subsemble.losses import Loss, SquaredError
from subsemble.losses.links import from_scores, to_scores
from subsemble.losses.simplex import solve_nonnegative
from subsemble.model.combiners import (
    Calibrated,
    Combiner,
    EstimatorCombiner,
    WeightedLogOdds,
    WeightedScores,
    WeightedSum,
    to_design_matrix,
)
from subsemble.runtime.seeds import derive_seed

LOGISTIC_RIDGE = 0.2  # negligible, but keeps the slopes finite if the classes are separable
# Times a class's frequency, this is added to each probability before log-odds are pooled.
# Without it, one learner with a probability of 0 for an unusual row would dominate all others.
SMOOTHING = 3e-4


def fit_convex(level_one: np.ndarray, sample: Sample) -> Combiner:
    """Weights >= 0 that sum to 1 and minimise the loss."""
    return WeightedSum(sample.loss.fit_convex_weights(level_one, sample.y, sample.weight))


def fit_log_odds(level_one: np.ndarray, sample: Sample) -> Combiner:
    """Weights >= 0 that sum to 1 and minimise the loss, on the classes' log-odds."""
    smoothing = SMOOTHING * sample.compute_mean()
    scores = to_scores("softmax", level_one + smoothing)
    fractions = sample.weight[:, None] / len(sample)

    def compute_objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        fitted = log_softmax(np.einsum("nlk,l->nk", scores, weights), axis=1)
        gradient = np.einsum("nlk,nk->l", scores, fractions * (np.exp(fitted) - sample.targets))
        return -(fractions * sample.targets * fitted).sum(), gradient

    start = fit_convex(level_one, sample).weights
    simplex = {"bounds": Bounds(0, 1), "constraints": LinearConstraint(np.ones(len(start)), 1, 1)}
    solution = minimize(compute_objective, start, jac=True, method="SLSQP", tol=1e-13, **simplex).x
    weights = np.where(solution > 1e-6, solution, 0.0)
    return WeightedLogOdds(weights / weights.sum(), np.zeros(sample.loss.n_outputs), smoothing)


def fit_auto(level_one: np.ndarray, sample: Sample) -> Combiner:
    """Convex weights. For classes on the log-odds, unless overconfidence makes that 1% worse."""
    mixed = fit_convex(level_one, sample)
    if not sample.loss.has_classes or level_one.shape[1] == 1:
        return mixed
    pooled = fit_log_odds(level_one, sample)
    predictions = (each.predict(level_one, sample.features) for each in (pooled, mixed))
    pooled_risk, mixed_risk = map(sample.compute_risk, predictions)
    return pooled if pooled_risk <= 1.01 * mixed_risk else mixed


def fit_nnls(level_one: np.ndarray, sample: Sample) -> Combiner:
    """Non-negative least squares, rescaled to sum to 1. If all are 0, convex weights."""
    columns, targets = drop_complement(level_one), drop_complement(sample.targets)
    root = np.sqrt(sample.weight)[:, None]
    stacked = (columns * root[:, None]).transpose(0, 2, 1).reshape(-1, level_one.shape[1])
    weights = solve_nonnegative(stacked, (targets * root).ravel())
    return WeightedSum(weights / weights.sum()) if weights.any() else fit_convex(level_one, sample)


def fit_nonnegative(level_one: np.ndarray, sample: Sample) -> Combiner:
    """An intercept and slopes >= 0."""
    if not isinstance(sample.loss, SquaredError):
        return _fit_on_link_scale(level_one, sample, min_slope=0.0)
    columns, root = level_one[:, :, 0], np.sqrt(sample.weight)
    means, mean = sample.weight @ columns / len(sample), sample.compute_mean()[0]
    centered = (columns - means) * (np.ptp(columns, axis=0) > 0)
    weights = solve_nonnegative(centered * root[:, None], (sample.y - mean) * root)
    return WeightedSum(weights, float(mean - means @ weights))


def fit_ols(level_one: np.ndarray, sample: Sample) -> Combiner:
    """An intercept and free slopes: equation 2 of the SRT paper."""
    if not isinstance(sample.loss, SquaredError):
        return _fit_on_link_scale(level_one, sample, min_slope=-np.inf)
    coefficients = fit_least_squares(level_one[:, :, 0], sample.y, sample.weight)
    return WeightedSum(coefficients[1:], float(coefficients[0]))


def _fit_on_link_scale(level_one: np.ndarray, sample: Sample, min_slope: float) -> Combiner:
    """An intercept and slopes on the scale of the loss's link, which minimise the loss."""
    loss = sample.loss
    if loss.has_classes:
        return _fit_logistic(level_one, sample, min_slope)
    offset, scale = loss.compute_scaling(sample.y, sample.weight)
    scores = to_scores(loss.link, (level_one[:, :, 0] - offset) / scale)
    design = np.column_stack([scores, np.ones(len(sample))])
    targets = (sample.targets - offset) / scale
    fractions, n_inputs = sample.weight / len(sample), scores.shape[1]

    def compute_objective(theta: np.ndarray) -> tuple[float, np.ndarray]:
        fitted = from_scores(loss.link, design @ theta[:, None])
        gradient = loss.gradient_factor * fractions * loss.compute_gradient(targets, fitted)[:, 0]
        return fractions @ loss.compute_losses(targets[:, 0], fitted), gradient @ design

    start = np.append(np.full(n_inputs, 1 / n_inputs), 0.0)
    bounds = [(min_slope, None)] * n_inputs + [(None, None)]
    theta = minimize(compute_objective, start, jac=True, bounds=bounds, options={"ftol": 1e-12}).x
    return WeightedScores(theta[:-1], float(theta[-1]), loss.link, offset, scale)


def _fit_logistic(level_one: np.ndarray, sample: Sample, min_slope: float) -> Combiner:
    """One slope for each learner's log-odds, shared by the classes, and an intercept for each."""
    logs = to_scores("softmax", level_one)
    logs -= logs.mean(axis=2, keepdims=True)
    fitted = fit_shared_slopes(logs, sample.targets, sample.weight, min_slope, LOGISTIC_RIDGE)
    return WeightedLogOdds(*fitted)


def fit_auc(level_one: np.ndarray, sample: Sample) -> Combiner:
    """Convex weights that maximise the AUC, and then a calibration that keeps the rows' order."""
    columns, start = level_one[:, :, 1], fit_convex(level_one, sample).weights

    def compute_loss(weights: np.ndarray) -> float:
        return -_compute_auc(columns @ np.abs(weights), sample.y, sample.weight)

    simplex = np.vstack([start, (start + np.eye(len(start))) / 2])
    options = {"initial_simplex": simplex, "xatol": 1e-3, "fatol": 1e-6}
    solution = minimize(compute_loss, start, method="Nelder-Mead", options=options).x
    weights = np.abs(min([start, solution, *np.eye(len(start))], key=compute_loss))
    mixed = WeightedSum(weights / weights.sum())
    calibration = _fit_logistic(mixed.predict(level_one, sample.features)[:, None], sample, 1e-3)
    return Calibrated(mixed, calibration)


def _compute_auc(scores: np.ndarray, y: np.ndarray, weight: np.ndarray) -> float:
    ranks = np.unique(scores, return_inverse=True)[1]
    negatives, positives = (np.bincount(ranks, weight * (y == label)) for label in (0, 1))
    pairs = positives @ (np.cumsum(negatives) - negatives / 2)
    return float(pairs / (positives.sum() * negatives.sum() or 1.0))


def fit_best(level_one: np.ndarray, sample: Sample) -> Combiner:
    """The discrete Super Learner: the one learner with the lowest risk."""
    risks = [sample.compute_risk(column) for column in level_one.transpose(1, 0, 2)]
    return WeightedSum(np.eye(len(risks))[np.argmin(risks)])


def fit_average(level_one: np.ndarray, sample: Sample) -> Combiner:
    """Equal weights."""
    return WeightedSum(np.full(level_one.shape[1], 1 / level_one.shape[1]))


METALEARNERS: dict[str, Callable[[np.ndarray, Sample], Combiner]] = {
    "auto": fit_auto,
    "convex": fit_convex,
    "log_odds": fit_log_odds,
    "nnls": fit_nnls,
    "nonnegative": fit_nonnegative,
    "ols": fit_ols,
    "auc": fit_auc,
    "best": fit_best,
    "average": fit_average,
}


@dataclass(frozen=True)
class Metalearner:
    """The `metalearner` parameter: a key of METALEARNERS, or an estimator."""

    rule: Any
    passthrough: bool
    seed: int

    @classmethod
    def from_params(cls, params: Any, loss: Loss, seed: int) -> Self:
        """From an estimator's parameters. Raises ValueError if the rule does not support `loss`."""
        if (rule := params.metalearner) == "auc" and loss.n_outputs != 2:
            raise ValueError("metalearner='auc' needs a classifier, and exactly two classes.")
        if rule == "log_odds" and not loss.has_classes:
            raise ValueError("metalearner='log_odds' needs a classifier.")
        if rule == "nnls" and not loss.estimates_mean:
            raise ValueError(
                f"metalearner='nnls' is least squares, and does not support the {loss.label}. "
                "Choose 'convex' or 'nonnegative'."
            )
        return cls(rule, params.passthrough, derive_seed(seed, "meta"))

    def fit(self, level_one: np.ndarray, sample: Sample) -> Combiner:
        if isinstance(self.rule, str):
            return METALEARNERS[self.rule](level_one, sample)
        if sample.loss.has_classes and np.ptp(sample.y) == 0:
            return fit_convex(level_one, sample)  # most classifiers reject a single class
        table = to_design_matrix(level_one, sample.features, self.passthrough)
        model = fit_estimator(self.rule, table, sample, np.arange(len(sample)), self.seed)
        shift = 0.0
        if not sample.loss.estimates_mean:
            errors = sample.y - model.predict_table(table)[:, 0]
            shift = float(sample.loss.compute_best_constant(errors, sample.weight)[0])
        weights = np.full(level_one.shape[1], np.nan)
        return EstimatorCombiner(model, weights, self.passthrough, shift)
