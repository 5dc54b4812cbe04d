"""Cross-fit the survival learners, and combine them under the integrated Brier score."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from subsemble.data.folds import hash_to_buckets
from subsemble.data.sample import Sample
from subsemble.learners.base import Fold
from subsemble.learners.models import Model
from subsemble.losses import SquaredError
from subsemble.survival.cox import CurveLearner, KaplanMeier
from subsemble.survival.curves import SurvivalEnsemble, TimeGrid
from subsemble.survival.outcomes import Outcomes
from subsemble.survival.periods import Periods
from subsemble.training.context import Context
from subsemble.training.crossfit import cross_fit, make_jobs

N_BLOCKS, N_REPLICATES = 100, 40
SUBSET_NAME = "the ensemble"  # in warnings and errors

type FoldModels = dict[Fold, Model]  # with the final model under None


@dataclass(frozen=True, eq=False)
class SurvivalFit:
    ensemble: SurvivalEnsemble  # with every learner's model
    risk: float
    constant_risk: float


def fit_survival(
    context: Context, sample: Sample, curve_learners: dict[str, CurveLearner], n_periods: int
) -> SurvivalFit:
    """`sample.y` holds encoded outcomes, and `context.library` the learners of period hazards."""
    outcomes, held_out = Outcomes.decode(sample.y, sample.weight), sample.assigned_folds.held_out
    grid, times = TimeGrid.from_outcomes(outcomes), outcomes.select_brier_times(held_out)
    fits = {
        name: _cross_fit_curves(context, learner, sample, outcomes, grid)
        for name, learner in curve_learners.items()
    }
    if context.library:
        periods = Periods.from_outcomes(outcomes, n_periods)
        fits |= _cross_fit_hazards(context, sample, periods, grid)
    if not fits:
        raise context.report.make_failure_error(SUBSET_NAME)

    level_one = np.stack([_predict_held_out(m, sample, grid, times) for m in fits.values()], axis=2)
    survives, weight = outcomes.compute_brier_terms(times, held_out)
    weight *= (sample.weight * held_out)[:, None]
    total = len(times) * (sample.weight @ held_out)

    def compute_risk(survival: np.ndarray) -> float:
        return float((weight * (survives - survival) ** 2).sum() / total)

    errors = np.sqrt(weight)[:, :, None] * (level_one - survives[:, :, None])
    weights = _fit_bagged_weights(errors, sample, context.derive_seed("weights"))
    risks = np.array([compute_risk(level_one[:, :, i]) for i in range(len(fits))])
    ensemble = SurvivalEnsemble(grid, list(fits), [m[None] for m in fits.values()], weights, risks)
    constant = compute_risk(outcomes.estimate_survival(times))
    return SurvivalFit(ensemble, compute_risk(level_one @ weights), constant)


def _fit_bagged_weights(errors: np.ndarray, sample: Sample, seed: int) -> np.ndarray:
    """Average the convex weights of Bayesian bootstrap samples, as few events make them noisy.

    `errors` has the shape (rows, times, learners). Blocks of whole groups are resampled.
    """
    units = np.arange(len(sample)) if sample.groups is None else sample.groups
    blocks, n_learners = hash_to_buckets(N_BLOCKS, units, seed), errors.shape[2]
    parts = (errors[blocks == block].reshape(-1, n_learners) for block in range(N_BLOCKS))
    grams, replicates = np.array([part.T @ part for part in parts]), []
    for block_weights in np.random.default_rng(seed).exponential(size=(N_REPLICATES, N_BLOCKS)):
        variances, axes = np.linalg.eigh(np.tensordot(block_weights, grams, 1))
        root = (np.sqrt(np.maximum(variances, 0))[:, None] * axes.T)[:, :, None]
        zeros, ones = np.zeros(n_learners), np.ones(n_learners)
        replicates.append(SquaredError().fit_convex_weights(root, zeros, ones))
    return np.mean(replicates, axis=0)


def _cross_fit_curves(
    context: Context, learner: CurveLearner, sample: Sample, outcomes: Outcomes, grid: TimeGrid
) -> FoldModels:
    def fit_rows(rows: np.ndarray) -> Model:
        fallback = learner if outcomes.event[rows].any() else KaplanMeier()
        return fallback.fit_curves(replace(sample.take(rows)), outcomes.take(rows), grid.knots)

    folds = sample.assigned_folds
    rows: dict[Fold, np.ndarray] = {v: np.flatnonzero(folds.train[v]) for v in folds.nonempty_folds}
    rows[None] = np.arange(len(sample))
    models = context.workers.run([partial(fit_rows, each) for each in rows.values()])
    return dict(zip(rows, models, strict=True))


def _cross_fit_hazards(
    context: Context, sample: Sample, periods: Periods, grid: TimeGrid
) -> dict[str, FoldModels]:
    expanded = periods.expand(sample)
    if not expanded.assigned_folds.can_cross_fit(expanded.ids):
        error = ValueError("y has too few rows at risk at its event times to cross-fit a hazard.")
        context.report.failures += [(name, SUBSET_NAME, error) for name in context.library]
        return {}
    jobs = make_jobs(context.library, expanded, context.seed, SUBSET_NAME)
    # A fold whose subjects were all censored early has no period, so the final model never saw it.
    unseen = {*sample.assigned_folds.nonempty_folds} - {*expanded.assigned_folds.nonempty_folds}
    fits = {}
    for fit in cross_fit(context, jobs, keep_folds=True):
        models = fit.fold_models | dict.fromkeys([None, *unseen], fit.model)
        fits[fit.learner] = {fold: periods.wrap(m, grid.knots) for fold, m in models.items() if m}
    return fits


def _predict_held_out(
    models: FoldModels, sample: Sample, grid: TimeGrid, times: np.ndarray
) -> np.ndarray:
    """Return each row's mean curve over the folds that hold it out, or 0 if none does."""
    folds, sums = sample.assigned_folds, np.zeros((len(sample), len(times)))
    for fold in folds.nonempty_folds:
        rows = np.flatnonzero(folds.test[fold])
        sums[rows] += grid.predict(models[fold], sample.features.take(rows), times)
    return sums / np.maximum(folds.test.sum(axis=0), 1)[:, None]
