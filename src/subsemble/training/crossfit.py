"""Cross-fitting: run the steps of jobs on the workers, and collect their level-one data."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from subsemble.data.sample import Sample
from subsemble.learners.base import Fold, Job, StepResult
from subsemble.learners.library import Library
from subsemble.learners.models import Model
from subsemble.model.correction import Corrected
from subsemble.runtime.clock import DeadlineExceeded
from subsemble.runtime.seeds import derive_seed
from subsemble.training.cache import compute_job_key
from subsemble.training.context import Context
from subsemble.training.correction import cross_fit_correction
from subsemble.training.level_one import CrossFit
from subsemble.training.pilot import select_pilot_jobs, skip_low_gain_learners
from subsemble.training.steps import run_step

FAILED, TIMED_OUT = "failed", "time_limit was reached"


def make_jobs(
    library: Library,
    sample: Sample,
    seed: int,
    subset_name: str,
    *,
    is_regional: bool = False,
    warm_starts: Mapping[str, dict[Fold, Model]] | None = None,
) -> list[Job]:
    """One job per learner. Raises ValueError if a learner cannot fit `sample`."""
    folds = sample.assigned_folds
    if not folds.nonempty_folds or not folds.train[folds.nonempty_folds].any(axis=1).all():
        raise ValueError(
            f"With {len(sample)} row(s), {subset_name} leaves a fold without training rows, or "
            "has no held-out row. Use larger subsets, or change cv."
        )
    jobs = []
    for name, learner in library.items():
        if reason := learner.get_rejection_reason(sample):
            raise ValueError(
                f"Learner {name!r} cannot fit {subset_name}: {reason}. Remove it from learners, "
                "or use smaller subsets (n_subsets, start_size)."
            )
        identity = [name] if learner.random_state is None else [name, learner.random_state]
        starts = (warm_starts or {}).get(name, {}) if learner.tags.warm_starts else {}
        job_seed = derive_seed(seed, *identity)
        jobs.append(Job(name, learner, sample, job_seed, subset_name, is_regional, starts))
    return jobs


class CrossFitting:
    """Runs the jobs of several subsets, and accumulates the results of their steps.

    Unless `has_fallback`, the first job of each subset produces a model even after the deadline.
    """

    def __init__(
        self,
        context: Context,
        subsets: list[list[Job]],
        *,
        has_fallback: bool = False,
        keep_folds: bool = False,
    ) -> None:
        self.context, self.subsets, self.keep_folds = context, subsets, keep_folds
        self.ordered = [sorted(jobs, key=self._get_priority) for jobs in subsets]
        self.required = set() if has_fallback else {jobs[0] for jobs in self.ordered if jobs}
        self.fits = {job: CrossFit.make_empty(job) for jobs in self.ordered for job in jobs}
        self.pending = {job: dict(enumerate(job.learner.make_steps(job))) for job in self.fits}
        self.final_models: dict[Job, list[Model]] = {job: [] for job in self.fits}
        self.timed_out: set[Job] = set()

    def _get_priority(self, job: Job) -> bool:
        """Anytime learners first under a deadline; else the longest steps, for load balancing."""
        tags = job.learner.tags
        return not tags.is_anytime if np.isfinite(self.context.deadline) else tags.is_scalable

    def run_pilots(self) -> None:
        """Run the first fold of the costly learners, and skip those whose gain is too low."""
        if candidates := [job for jobs in self.ordered for job in select_pilot_jobs(jobs)]:
            first_folds = {job: self._list_fold_steps(job)[:1] for job in candidates}
            self._run_steps(self._list_pending_steps() | first_folds)
            for jobs in self.ordered:
                skip_low_gain_learners({job: self.fits[job] for job in jobs}, candidates)

    def run_folds(self) -> list[list[CrossFit]]:
        """As `run_all`, but defer a fit on all rows, unless it produces the level-one data."""
        pending = self._list_pending_steps()
        self._run_steps({job: self._list_fold_steps(job) or pending[job] for job in pending})
        return self._collect_fits()

    def run_all(self) -> list[list[CrossFit]]:
        """The fits of each subset's jobs, except those that failed."""
        self._run_steps(self._list_pending_steps())
        return self._collect_fits()

    def _collect_fits(self) -> list[list[CrossFit]]:
        results = [[self._finalize_fit(job) for job in jobs] for jobs in self.subsets]
        return [[fit for fit in fits if fit.skip_reason != FAILED] for fits in results]

    def _list_pending_steps(self) -> dict[Job, list[int]]:
        """The indices of the steps that have not run, for the jobs that are not skipped."""
        return {job: [*self.pending[job]] for job, fit in self.fits.items() if not fit.skip_reason}

    def _list_fold_steps(self, job: Job) -> list[int]:
        return [index for index, step in self.pending[job].items() if step.fold is not None]

    def _run_steps(self, indices: dict[Job, list[int]]) -> None:
        for holds_gil in (False, True):
            jobs = [job for job in indices if job.learner.tags.holds_gil == holds_gil]
            owners = [(job, self.pending[job][i].fold) for job in jobs for i in indices[job]]
            if tasks := [task for job in jobs for task in self._pop_tasks(job, indices[job])]:
                results = self.context.workers.run(tasks, hold_gil=holds_gil)
                results = self.context.track_progress(results, len(tasks))
                for result, (job, fold) in zip(results, owners, strict=True):
                    self._add_result(job, fold, result)

    def _pop_tasks(self, job: Job, indices: list[int]) -> Iterator[partial[StepResult | Exception]]:
        context, is_anytime = self.context, job.learner.tags.is_anytime
        key = None if context.memory is None else compute_job_key(job)
        for index in indices:
            # For an anytime learner, the first fold is already a usable model.
            is_required = job in self.required and (index == 0 or not is_anytime)
            cache = None if key is None else (context.memory, f"{key}/{index}")
            step = self.pending[job].pop(index)
            yield partial(run_step, job, step, context.bounds, context.deadline, is_required, cache)

    def _add_result(self, job: Job, fold: Fold, result: StepResult | Exception) -> None:
        fit = self.fits[job]
        if isinstance(result, DeadlineExceeded):
            self.timed_out.add(job)
        elif isinstance(result, Exception):
            if fit.skip_reason != FAILED:
                self.context.report.failures.append((job.name, job.subset_name, result))
            fit.skip_reason = FAILED
        else:
            for predictions in result.predictions:
                fit.add_predictions(*predictions)
            if result.is_final:
                self.final_models[job].append(result.model)
            if fold is not None and (self.keep_folds or job.learner.tags.warm_starts):
                fit.fold_models[fold] = result.model

    def _finalize_fit(self, job: Job) -> CrossFit:
        """A finished copy of the job's current state, as more steps may follow."""
        fit, sample, final_models = replace(self.fits[job]), job.sample, self.final_models[job]
        if job in self.timed_out and not fit.skip_reason:
            # A learner that averages its fold models is usable with only some of them.
            is_usable = job.learner.averages_folds(job) and final_models
            fit.skip_reason = "" if is_usable else TIMED_OUT
            prefix = "some folds of " if is_usable else ""
            self.context.report.unfinished.append(f"{prefix}{job.name!r}")
        if fit.skip_reason:
            return replace(fit, fold_models={})
        fit.model = job.learner.merge(final_models) if final_models else None
        if job not in self.timed_out:  # A row may be in every bag of a small forest.
            unpredicted = np.flatnonzero(sample.assigned_folds.held_out & ~fit.held_out)
            fit.add_predictions(unpredicted, sample.compute_mean())
        if self.keep_folds and fit.model is not None and not fit.fold_models:
            fit.fold_models = {None: fit.model}
        if not job.learner.supports_loss(sample.loss):
            correction, fit.predictions = cross_fit_correction(fit, sample)
            fit.model = fit.model and Corrected(fit.model, correction)
            fit.fold_models = {v: Corrected(m, correction) for v, m in fit.fold_models.items()}
        return fit


def cross_fit(
    context: Context, jobs: list[Job], *, keep_folds: bool = False, use_pilot: bool = False
) -> list[CrossFit]:
    """The fits of one subset's jobs, except those that failed."""
    fitting = CrossFitting(context, [jobs], keep_folds=keep_folds)
    if use_pilot:
        fitting.run_pilots()
    return fitting.run_all()[0]
