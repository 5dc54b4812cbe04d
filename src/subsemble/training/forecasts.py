"""Measure the error of forecasts: refit on the past, and predict the last periods."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from subsemble.data.folds import Folds, assign_periods
from subsemble.data.sample import Sample
from subsemble.model.ensemble import Ensemble
from subsemble.model.intervals import LEVELS, ForecastScale
from subsemble.report import Report
from subsemble.training.bounds import Bounds
from subsemble.training.context import Context
from subsemble.training.crossfit import CrossFitting, make_jobs
from subsemble.training.intervals import compute_quantiles

MIN_ROWS, MAX_ROWS = 20, 4000
PERIOD_COUNT, ORIGINS = 20, (10, 13, 16)  # each origin is the first period that is forecast
MIN_WEIGHT = 0.1  # of a learner that is refitted, relative to the largest
LEVEL = 0.9


def fit_forecast_scale(
    context: Context, sample: Sample, column: int, ensemble: Ensemble
) -> ForecastScale | None:
    """The factor by which the intervals must widen to cover forecasts, by horizon."""
    assert ensemble.intervals is not None
    time = sample.features.values[:, column]
    if len(known := np.flatnonzero(~np.isnan(time))) < MIN_ROWS:
        return None
    last_time, sample = float(time[known].max()), sample.subsample(known, MAX_ROWS)
    time = sample.features.values[:, column]
    periods, learner_weights = assign_periods(time, PERIOD_COUNT), _sum_learner_weights(ensemble)
    results: list[list[np.ndarray]] = []
    for is_future in np.unique([periods >= origin for origin in ORIGINS], axis=0):
        forecasts = _compute_forecasts(context, sample, is_future, learner_weights)
        if forecasts is None:
            continue
        future = sample.take(np.flatnonzero(is_future))
        forecasts = np.clip(forecasts, *ensemble.bounds)
        lower, upper = ensemble.intervals.compute_ends(forecasts, future.features, LEVEL).T
        ratios = np.abs(2 * future.y - lower - upper) / np.maximum(upper - lower, 1e-100)
        horizons = time[is_future] - time[~is_future].max()
        origins = np.full(len(future), len(results))  # Errors of one origin are dependent.
        results.append([horizons, ratios, sample.weight[is_future], origins])
    return ForecastScale(column, last_time, *_fit_line(*np.hstack(results))) if results else None


def _fit_line(horizons: np.ndarray, *errors: np.ndarray) -> tuple[float, float]:
    """The intercept and slope through the factors at the shorter and at the longer horizons."""
    halves = horizons <= np.median(horizons), horizons >= np.median(horizons)
    quantiles = [compute_quantiles(*(each[half] for each in errors)) for half in halves]
    factors = np.array([np.interp(LEVEL, LEVELS, each) for each in quantiles])
    means = np.array([horizons[half].mean() for half in halves])
    slope = max(np.diff(factors)[0], 0) / (np.ptp(means) or np.inf)
    return float(max(factors.mean() - slope * means.mean(), 1)), float(slope)


def _sum_learner_weights(ensemble: Ensemble) -> dict[str, float]:
    """Sum over all subsets. A metalearner without weights counts each learner equally."""
    totals: dict[str, float] = defaultdict(float)
    for stack in ensemble.stacks.values():
        for member, weight in zip(stack.members, stack.combiner.weights, strict=True):
            totals[member.learner] += stack.n_rows * np.nan_to_num(abs(weight), nan=1) + 1e-9
    threshold = MIN_WEIGHT * max(totals.values())
    return {name: total for name, total in totals.items() if total >= threshold}


def _compute_forecasts(
    context: Context, sample: Sample, is_future: np.ndarray, learner_weights: dict[str, float]
) -> np.ndarray | None:
    """The weighted mean of the learners' predictions. None if they all fail or time out."""
    if not is_future.any():
        return None
    sample = replace(sample, folds=Folds(~is_future[None], is_future[None]))
    library = {name: context.library[name] for name in learner_weights}
    bounds = context.bounds and Bounds.fit(sample, (sample.y.min(), sample.y.max()), library)
    jobs = make_jobs(library, sample, context.derive_seed("forecast"), "the earlier rows")
    context = replace(context, bounds=bounds, report=Report())
    [fits] = CrossFitting(context, [jobs], has_fallback=True).run_folds()
    if not (fits := [fit for fit in fits if not fit.skip_reason]):
        return None
    weights = [learner_weights[fit.learner] for fit in fits]
    return np.average([fit.predictions[is_future] for fit in fits], axis=0, weights=weights)
