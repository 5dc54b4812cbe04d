"""The `gp` learner. Each fold tunes its own hyperparameters, so level-one data is held out."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.linalg import cho_solve

from subsemble.data.sample import Sample, drop_complement
from subsemble.learners.base import Fold, Job, Learner, LearnerTags, StepResult, subsample_rows
from subsemble.learners.gp import tuning
from subsemble.learners.gp.factorisation import factorize_cholesky, invert_lower_triangular
from subsemble.learners.gp.inducing_points import fit_inducing_points
from subsemble.learners.gp.model import GaussianProcessModel
from subsemble.learners.gp.tuning import Hyperparameters, Observations
from subsemble.learners.linear.shared_slopes import fit_shared_slopes
from subsemble.learners.models import Constant, Model, unwrap_model
from subsemble.preprocessing.scaling import Scaler, quantize
from subsemble.runtime.checks import check_choice, check_number
from subsemble.runtime.clock import check_deadline
from subsemble.runtime.seeds import derive_seed
from subsemble.runtime.tags import saved_as

# Each pair is (for a fold, for the final fit).
N_STEPS = 40, 80
N_WARM_START_STEPS = 10, 25
BATCH_ROWS = 160, 256

# Rows for which leave-one-out errors are computed: for their RMSE, or to calibrate probabilities.
RMSE_ROWS, CALIBRATION_ROWS = 256, 800


@saved_as("GaussianProcess")
@dataclass(eq=False, repr=False)
class GaussianProcess(Learner):
    """A Gaussian process: a sum of three ARD Matern 3/2 kernels on the columns and their ranks.

    For classification it regresses on the one-hot classes, and calibrates the result.

    Parameters
    ----------
    max_samples : int, default=4000
        Fitting takes cubic time, so larger subsets are subsampled to this number of rows.
    exact : bool, default=False
        Store the training rows in the model. By default it stores only inducing points, each a
        weighted average of five rows.
    """

    name = "gp"
    tags = LearnerTags(cost="high", extrapolation="trend", is_scalable=False, warm_starts=True)

    max_samples: int = 4000
    exact: bool = False

    def check_parameters(self) -> None:
        check_number("max_samples", self.max_samples, 10, 10_000, integer=True)
        check_choice("exact", self.exact, (True, False))

    def estimate_memory(self, sample: Sample) -> float:
        n_rows = min(len(sample), self.max_samples)
        return 8 * (4 * n_rows**2 + (8 * n_rows + len(sample)) * sample.features.encoder.n_dense)

    def fit_fold(self, job: Job, fold: Fold) -> StepResult:
        seed, is_final = derive_seed(job.seed, fold), fold is None
        rows = subsample_rows(self.max_samples, job.get_training_rows(fold), seed)
        start = unwrap_model(job.warm_starts[fold]) if fold in job.warm_starts else None
        model = self._fit(job.sample.take(rows), start, is_final, np.random.default_rng(seed))
        return StepResult(model, is_final)

    def _fit(
        self, sample: Sample, start: Model | None, is_final: bool, rng: np.random.Generator
    ) -> Model:
        mean = sample.compute_mean()
        if np.ptp(sample.y) == 0:
            return Constant(mean)
        scaler, order = Scaler.fit(sample, augment=True), _shuffle_rows(sample, rng)
        centred = drop_complement(sample.targets - mean)
        scale = float(np.sqrt(centred.var(axis=0).sum()))
        points, targets = scaler.transform(sample.features), quantize(centred / scale)
        data = Observations(points, targets, sample.weight, sample.groups).take(order)

        initial = Hyperparameters.from_sources(scaler.get_sources(sample.features))
        n_steps = N_STEPS[is_final]
        if isinstance(start, GaussianProcessModel):
            initial = start.transfer_hyperparameters(scaler, sample.features)
            n_steps = N_WARM_START_STEPS[is_final]
        tuned, group_noise = tuning.tune(initial, data, n_steps, BATCH_ROWS[is_final], rng)
        n_errors = RMSE_ROWS
        if sample.loss.has_classes:
            tuned, n_errors = tuned.inflate_noise(), CALIBRATION_ROWS
        coefficients, errors = _solve_coefficients(tuned, group_noise, data, n_errors)

        model = GaussianProcessModel(scaler, tuned, data.points, coefficients, scale, mean)
        if sample.loss.has_classes:
            rows, loo_scores = order[-len(errors) :], data.targets[-len(errors) :] - errors
            model = _calibrate(model, loo_scores, sample.targets[rows], sample.weight[rows])
        error = float(np.sqrt(np.mean(errors**2)))
        result = fit_inducing_points(model, error, rng) if is_final and not self.exact else model
        return Constant(mean) if result is None else result.select_precision(error)


def _shuffle_rows(sample: Sample, rng: np.random.Generator) -> np.ndarray:
    """Return a random row order that keeps each group contiguous."""
    if sample.groups is None:
        return rng.permutation(len(sample))
    codes, groups = pd.factorize(sample.groups)
    return np.argsort(rng.permutation(len(groups))[codes], kind="stable")


def _solve_coefficients(
    hyperparameters: Hyperparameters, group_noise: float, data: Observations, n_errors: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the dual coefficients, and the last rows' leave-one-out (or one-group-out) errors."""
    data = data.select_precision(hyperparameters, group_noise)
    covariance = hyperparameters.compute_covariance(data.points)
    data.add_noise(covariance, hyperparameters.noise, group_noise)
    check_deadline()
    factor = factorize_cholesky(covariance)
    coefficients = cho_solve((factor, True), data.targets, check_finite=False).astype(float)

    # The last block of the inverse needs only the last block of the factor.
    last = slice(-n_errors, None)
    inverse = invert_lower_triangular(factor[last, last])
    if data.groups is None:
        return coefficients, coefficients[last] / np.einsum("ij,ij->j", inverse, inverse)[:, None]
    same_group = data.groups[last, None] == data.groups[last]
    precision = np.where(same_group, inverse.T @ inverse, 0)
    return coefficients, np.linalg.solve(precision, coefficients[last])


def _calibrate(
    model: GaussianProcessModel, loo_scores: np.ndarray, targets: np.ndarray, weight: np.ndarray
) -> GaussianProcessModel:
    """Map the model's scores to log-odds, by Platt scaling on the leave-one-out scores."""
    # Platt's smoothing keeps the slope finite where the classes are separable.
    smoothed = (targets * len(targets) + 1 / targets.shape[1]) / (len(targets) + 1)
    scores = model.expand_binary_scores(loo_scores)[:, None]
    [slope], intercepts = fit_shared_slopes(scores, smoothed, weight, 0.0)
    return replace(model, slope=float(slope), intercepts=intercepts)
