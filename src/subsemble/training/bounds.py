"""The bounds of a regression's predictions, and the extrapolation of each model within them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from subsemble.data.sample import Sample
from subsemble.learners.base import Fold, Job
from subsemble.learners.library import Library
from subsemble.learners.models import Model
from subsemble.model.bounds import Bounded, Trend
from subsemble.training.trends import fit_trend, make_flat_trend, widen_range

MIN_FRACTION, MIN_ROWS = 0.01, 4  # of targets that equal an extreme, for it to become a bound
FOLD_MARGIN = 0.5  # A fold's target range is narrower than its subset's.


@dataclass(eq=False)
class Bounds:
    """The bounds and trends that are estimated from all training rows of a regression."""

    low: float
    high: float
    is_unlimited: bool  # Every learner extrapolates by itself.
    trends: dict[Fold, Trend]  # by fold, where a fold may hold out the end of a range
    input_limits: Trend  # for the learners that extrapolate by themselves

    @classmethod
    def fit(cls, sample: Sample, target_range: tuple[float, float], library: Library) -> Self:
        """`target_range` is that of all rows, which `sample` may be a subsample of."""
        modes = {learner.tags.extrapolation for learner in library.values()}
        has_ties = any(_is_frequent(sample, extreme) for extreme in target_range)
        # Slopes take longer than a small forest, so they are fitted only if they can be used.
        make_trend = fit_trend if has_ties or modes & {"trend", "linear"} else make_flat_trend
        trends: dict[Fold, Trend] = {None: make_trend(sample)}
        if sample.folds is not None and not sample.folds.is_v_fold:
            for fold, is_train in enumerate(sample.folds.train):
                if len(train := sample.take(np.flatnonzero(is_train))):
                    trends[fold] = make_trend(train)
        lowest, highest = target_range
        low = lowest if _is_bound(sample, lowest, trends[None]) else -np.inf
        high = highest if _is_bound(sample, highest, trends[None]) else np.inf
        # A library of linear models or of the user's estimators alone extrapolates as they do.
        is_unlimited = modes <= {"linear", "unknown"}
        if lowest >= 0 and not is_unlimited:
            low = max(low, 0.0)
        trends = {fold: replace(trend, bounds=(low, high)) for fold, trend in trends.items()}
        return cls(low, high, is_unlimited, trends, widen_range(make_flat_trend(sample)))

    def make_bounded_model(
        self, job: Job, fold: Fold, model: Model, *, held_out: bool = False
    ) -> Model:
        """Wrap a step's model. For its `held_out` rows, only its training targets set bounds."""
        mode, trend, low, high = job.learner.tags.extrapolation, None, self.low, self.high
        if mode in ("trend", "linear") and (job.is_regional or not self.is_unlimited):
            has_own_slopes = mode == "linear" and job.learner.supports_loss(job.sample.loss)
            trend = self.trends.get(fold, self.trends[None])
            trend = self.input_limits if has_own_slopes and not job.is_regional else trend
        if job.is_regional:
            y = job.sample.y[job.get_training_rows(fold)] if held_out else job.sample.y
            margin = FOLD_MARGIN * held_out * np.ptp(y)
            low, high = max(y.min() - margin, low), min(y.max() + margin, high)
        return Bounded(model, low, high, trend)


def _is_frequent(sample: Sample, target: float) -> bool:
    return bool(np.count_nonzero(sample.y == target) >= max(MIN_FRACTION * len(sample), MIN_ROWS))


def _is_bound(sample: Sample, extreme: float, trend: Trend) -> bool:
    """Whether many targets equal this extreme, and not only at the edge of a trend's column."""
    if not _is_frequent(sample, extreme):
        return False
    for side, index in np.argwhere(trend.slopes):
        x = (2 * side - 1) * sample.features.values[:, trend.columns[index]]
        if not (x[sample.y == extreme] < np.nanquantile(x, 0.9)).any():
            return False
    return True
