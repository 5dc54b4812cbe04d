"""The first and last steps of `fit`, which are the same for all families."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from math import inf
from typing import Any

from tqdm import tqdm

from subsemble.learners.library import Library, check_library_supports_weights
from subsemble.model.ensemble import Ensemble
from subsemble.runtime.threads import LocalWorkers
from subsemble.training.bounds import Bounds
from subsemble.training.cache import open_cache
from subsemble.training.context import Context
from subsemble.training.data import Data
from subsemble.training.forecasts import fit_forecast_scale
from subsemble.training.metalearners import Metalearner
from subsemble.training.outliers import find_sentinel_targets
from subsemble.training.subsets import INTERVAL_ROWS, ScoredEnsemble, Subsets
from subsemble.training.unseen import fit_unseen_categories


@contextmanager
def open_context(params: Any, data: Data, library: Library, deadline: float) -> Iterator[Context]:
    """`params` is the estimator, of which only the parameters are read."""
    if data.is_weighted:
        check_library_supports_weights(library, params.metalearner)
    sample = data.subsample
    with tqdm(total=0, desc="Fitting", leave=False) if params.verbose else nullcontext() as bar:
        context = Context(
            library=library,
            metalearner=Metalearner.from_params(params, sample.loss, data.seed),
            n_folds=data.n_folds,
            seed=data.seed,
            clips_outliers=bool(params.clip_outliers),
            # A pilot measures gains with convex weights. Another rule may need other learners.
            uses_pilots=params.pilot and params.metalearner in ("auto", "convex", "log_odds"),
            keeps_level_one=bool(params.keep_level_one),
            interval_fraction=INTERVAL_ROWS / data.n_rows,
            deadline=deadline,
            memory=open_cache(params.memory),
            workers=data.workers or LocalWorkers(params.n_jobs),
            progress_bar=bar,
        )
        if params.bound_predictions and not sample.loss.has_classes:
            clipped = context.clip_targets(sample, report=False)
            context.bounds = Bounds.fit(clipped, data.target_range, library)
        if not params.clip_outliers:
            context.report.sentinel_targets = find_sentinel_targets(sample)
        yield context


def fit_ensemble(
    context: Context, data: Data, subsets: Subsets, with_intervals: bool
) -> ScoredEnsemble:
    """Add the parts that all subsets have in common to their stacks."""
    sample, unseen = data.subsample, fit_unseen_categories(data.subsample)
    bounds = (context.bounds.low, context.bounds.high) if context.bounds else (-inf, inf)
    template = Ensemble(subsets.router, {}, sample.loss, bounds, unseen=unseen)
    result = subsets.build_ensemble(template, context.seed, with_intervals)
    if not with_intervals or data.time_column is None:
        return result
    forecast = fit_forecast_scale(context, sample, data.time_column, result.ensemble)
    return result._replace(ensemble=replace(result.ensemble, forecast=forecast))
