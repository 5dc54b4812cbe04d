"""Skip the remaining folds of a costly learner if its first fold reduces the risk too little."""

import numpy as np

from subsemble.learners.base import Job, subsample_rows
from subsemble.training.level_one import CrossFit

MIN_ROWS, MAX_ROWS = 2000, 50_000  # held out in a pilot. Fewer rows cannot detect a small gain.


def select_pilot_jobs(jobs: list[Job]) -> list[Job]:
    """The jobs of one subset that continue only if their pilot succeeds."""
    if len(jobs) < 2:
        return []
    folds = jobs[0].sample.assigned_folds
    if not folds.is_v_fold or folds.test[folds.nonempty_folds[0]].sum() < MIN_ROWS:
        return []
    return [job for job in jobs if job.learner.tags.cost != "low"]


def skip_low_gain_learners(fits: dict[Job, CrossFit], candidates: list[Job]) -> None:
    """Backward elimination: set `skip_reason` on the `candidates` below `_compute_min_gain`."""
    fits = {job: fit for job, fit in fits.items() if fit.held_out.any() and not fit.skip_reason}
    if len(fits) < 2:
        return
    rows = np.flatnonzero(np.all([fit.held_out for fit in fits.values()], axis=0))
    if not len(rows := subsample_rows(MAX_ROWS, rows, 0)):
        return
    sample = next(iter(fits)).sample.take(rows)
    loss = sample.loss
    columns = {job: loss.clip_predictions(fit.predictions[rows]) for job, fit in fits.items()}

    def compute_risk(excluded: Job | None = None) -> float:
        level_one = np.stack([columns[job] for job in columns if job is not excluded], axis=1)
        weights = loss.fit_convex_weights(level_one, sample.y, sample.weight)
        return sample.compute_reducible_risk(np.einsum("nlk,l->nk", level_one, weights))

    # A learner that does not support the loss cannot be evaluated before its correction.
    candidates = [job for job in fits if job in candidates and job.learner.supports_loss(loss)]
    while candidates and len(columns) > 1:
        full_risk, risks = compute_risk(), {job: compute_risk(job) for job in candidates}
        gains = {job: 1 - full_risk / risk if risk > 0 else 0.0 for job, risk in risks.items()}
        weakest = min(candidates, key=lambda job: gains[job] - _compute_min_gain(job, len(rows)))
        if gains[weakest] >= _compute_min_gain(weakest, len(rows)):
            return
        fits[weakest].skip_reason = f"its pilot lowered the risk by {max(gains[weakest], 0):.2%}"
        del columns[weakest]
        candidates.remove(weakest)


def _compute_min_gain(job: Job, n_rows: int) -> float:
    """As a fraction of the risk. It increases with `n_rows`, as the cost of the other folds does.

    A pilot overstates a gain by about 0.4%, as it scores one fold's models and not their average.
    """
    if job.learner.tags.cost == "high":
        return min(0.005 * n_rows / 4000, 0.01)
    return min(0.001 * n_rows / 4000, 0.005)
