"""Run one step of a job, with its deadline, its cache and its error handling."""

import time
from dataclasses import replace

import joblib
import numpy as np

from subsemble.learners.base import Job, Step, StepResult
from subsemble.report import LearnerError
from subsemble.runtime import clock
from subsemble.training.bounds import Bounds
from subsemble.training.cache import run_cached


def run_step(
    job: Job,
    step: Step,
    bounds: Bounds | None,
    deadline: float,
    is_required: bool,
    cache: tuple[joblib.Memory, str] | None,
) -> StepResult | Exception:
    """Return any error instead of raising it. If `is_required`, finish despite the deadline."""
    if not is_required and time.time() > deadline:
        return clock.DeadlineExceeded()
    is_anytime = job.learner.tags.is_anytime
    try:
        with clock.set_deadline(np.inf if is_required and not is_anytime else deadline):
            fit = step.run() if cache is None else run_cached(step, *cache)
            if is_anytime and not is_required:
                clock.check_deadline()  # Discard a truncated fit.
        return _add_predictions(job, step, fit, bounds)
    except clock.DeadlineExceeded as error:
        return error
    except Exception as error:  # One learner's failure must not stop the others.
        _raise_chained_interrupt(error)
        return LearnerError.from_exception(error)


def _add_predictions(job: Job, step: Step, fit: StepResult, bounds: Bounds | None) -> StepResult:
    if step.fold is not None:
        predictions = []
        models = fit.out_of_fold_models or [(job.get_held_out_rows(step.fold), fit.model)]
        for rows, model in models:
            if bounds is not None:
                model = bounds.make_bounded_model(job, step.fold, model, held_out=True)
            predictions.append((rows, job.sample.features.take(rows).map_batches(model.predict), 1))
        fit = replace(fit, out_of_fold_models=None, predictions=predictions)
    if bounds is not None:
        fit.model = bounds.make_bounded_model(job, step.fold, fit.model)
    if not all(np.isfinite(values).all() for _, values, _ in fit.predictions):
        raise ValueError("its predictions contain NaN or infinity")
    return fit


def _raise_chained_interrupt(error: BaseException | None) -> None:
    """Numba reports a Ctrl-C within some kernels as the cause of a SystemError."""
    while error is not None:
        if isinstance(error, KeyboardInterrupt):
            raise error from None
        error = error.__cause__
