"""Tunes the GP hyperparameters by stochastic gradient ascent on the log marginal likelihood.

Each step uses a new mini-batch. Most of its rows are nearest neighbours of one row, which preserves
the density of the full data; the others are uniformly sampled, and inform the long length scales.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np

from subsemble.learners.gp import matern
from subsemble.learners.gp.factorisation import factorize_cholesky, invert_lower_triangular
from subsemble.runtime.clock import check_deadline
from subsemble.runtime.tags import saved_as

UNIFORM_FRACTION = 0.2
LEARNING_RATE = 0.25
PRIOR_PRECISION = 4.0
NOISE_BIAS = 2.0  # a constant gradient from signal to noise, or the length scales overfit
MIN_NOISE = 1e-7  # relative to the signal variance: keeps the covariance positive definite
MAX_GROUP_NOISE = 1e3  # likewise, if the target is constant within each group
HIGH_NOISE = 0.1  # relative to the targets' variance
NOISY_STEP_COUNT = 40  # Fewer cannot reach a very short length scale, such as that of an id.
MIN_FLOAT32_NOISE = 1e-6  # relative to the magnitudes that are rounded


@saved_as("Hyperparameters")
@dataclass(frozen=True, eq=False)
class Hyperparameters:
    """The kernel is a sum of three terms, initialised at a long, a medium and a short length scale.

    `logs` has one row per term: the log inverse length scale of each source, then the log variance.
    The first term's variance has a closed form and cancels, so its entry stores the noise variance.
    """

    logs: np.ndarray
    sources: np.ndarray  # of each column: the one-hot columns of a feature share one length scale

    @classmethod
    def from_sources(cls, sources: np.ndarray) -> Self:
        unique, sources = np.unique(sources, return_inverse=True)
        logs = np.empty((3, len(unique) + 1))
        logs[:, :-1] = np.log(np.array([[0.5], [1.0], [2.75]]) / np.sqrt(len(unique)))
        logs[:, -1] = np.log(0.1)
        return cls(logs, sources)

    @property
    def inverse_scales(self) -> np.ndarray:
        return np.exp(self.logs.take(self.sources, axis=1))  # C-ordered, as the kernels require

    @property
    def variances(self) -> np.ndarray:
        return np.exp(self.logs[:, -1] * (0, 1, 1))

    @property
    def noise(self) -> float:
        return float(np.exp(self.logs[0, -1]) + MIN_NOISE * self.variances.sum())

    @property
    def metric(self) -> np.ndarray:
        """The weight of each column in a squared distance, summed over the terms."""
        return self.variances @ self.inverse_scales**2

    def inflate_noise(self) -> Self:
        """For classification: separable classes give a noise estimate of 0, and ringing."""
        logs = self.logs.copy()
        logs[0, -1] = np.log(max(2 * self.noise, 0.02 * self.variances.sum()))
        return type(self)(logs, self.sources)

    def scale_points(self, points: np.ndarray) -> matern.Points:
        inverse_scales = self.inverse_scales.astype(points.dtype)
        return matern.Points.from_coordinates(points * inverse_scales[:, None])

    def compute_covariance(self, points: np.ndarray) -> np.ndarray:
        """Only the upper triangle is valid."""
        scaled = self.scale_points(points)
        return matern.compute_covariance(scaled, scaled, self.variances, only_upper=True)


class Observations(NamedTuple):
    points: np.ndarray
    targets: np.ndarray
    weight: np.ndarray
    groups: np.ndarray | None

    def take(self, rows: np.ndarray | slice) -> Observations:
        groups = None if self.groups is None else self.groups[rows]
        return Observations(self.points[rows], self.targets[rows], self.weight[rows], groups)

    def select_precision(self, kernel: Hyperparameters, group_noise: float) -> Observations:
        """In float32, which is faster, if its rounding errors are far below the noise."""
        variance = kernel.variances.sum() + (0 if self.groups is None else group_noise)
        # Errors grow with the covariance's norm, and with the terms that cancel in a distance.
        magnitude = len(self.points) * variance + 30 * (self.points**2 @ kernel.metric).max()
        if kernel.noise < MIN_FLOAT32_NOISE * magnitude * self.weight.max():
            return self
        return self._replace(
            points=self.points.astype(np.float32), targets=self.targets.astype(np.float32)
        )

    def add_noise(self, covariance: np.ndarray, row_noise: float, group_noise: float) -> None:
        """Add independent noise per row, and a random effect per group that new rows lack."""
        covariance.flat[:: len(covariance) + 1] += row_noise / self.weight
        if self.groups is not None:
            covariance[self.groups[:, None] == self.groups] += group_noise


def tune(
    start: Hyperparameters, data: Observations, n_steps: int, size: int, rng: np.random.Generator
) -> tuple[Hyperparameters, float]:
    """Run Adam on batches of `size` rows. Return the hyperparameters and the group noise variance.

    `start` is both the initial value and the mean of a normal prior. With high noise the optimum
    is flat, so NOISY_STEP_COUNT steps suffice, and on few rows smaller batches.
    """
    current = Hyperparameters(start.logs.copy(), start.sources)
    log_group_noise, adam, group_adam = np.log(start.noise), _Adam(), _Adam()
    points, signal, squared_points = data.points, 0.0, data.points**2
    get_likelihood, log_indices = cache(_MarginalLikelihood), np.append(start.sources, -1)
    last_step, is_noisy = n_steps, False
    reduced_size = 16 * int(np.clip(len(points) / 6, 0.63 * size, size) / 16)
    for step in range(1, n_steps + 1):
        check_deadline()
        batch_size = reduced_size if is_noisy else size
        batch = data.take(_sample_batch(current.metric, points, squared_points, batch_size, rng))
        fraction = len(batch.points) / len(points)
        batch = batch.select_precision(current, group_noise := np.exp(log_group_noise))
        likelihood = get_likelihood(len(batch.points), batch.points.dtype)
        likelihood.evaluate(current, group_noise, batch)
        # Batches share one signal variance, or low-variance batches would get too much weight.
        signal += (likelihood.signal_estimate - signal) * max(1 / step, 0.4, fraction)
        column_gradient, group_gradient = likelihood.compute_gradient(signal)
        gradient = -fraction * _compute_prior_gradient(current.logs - start.logs)
        np.add.at(gradient.T, log_indices, column_gradient.T)

        is_noisy = current.noise * signal > HIGH_NOISE
        if is_noisy and NOISY_STEP_COUNT <= 2 * step < last_step:
            last_step = 2 * step  # The learning rate decays over the second half of the steps.
        rate = LEARNING_RATE * min(1, 2 * (1 - step / (last_step + 1)))
        direction = adam.update(gradient)
        direction[:, -1] *= 2  # Variances start further from their optimum.
        current.logs[:] += rate * direction
        log_group_noise += 2 * rate * group_adam.update(group_gradient + fraction * NOISE_BIAS)
        log_group_noise = min(log_group_noise, np.log(MAX_GROUP_NOISE))
        if step == last_step:
            break
    return current, float(np.exp(log_group_noise))


@dataclass
class _Adam:
    momentum: Any = 0.0
    second_moment: Any = 0.0
    n_steps: int = 0

    def update(self, gradient: Any) -> Any:
        """Update the moment estimates and return the step direction."""
        self.n_steps += 1
        self.momentum += 0.3 * (gradient - self.momentum)
        self.second_moment += 0.1 * (gradient**2 - self.second_moment)
        size = np.sqrt(self.second_moment / (1 - 0.9**self.n_steps))
        return self.momentum / (1 - 0.7**self.n_steps) / (size + 0.1)


def _compute_prior_gradient(deviation: np.ndarray) -> np.ndarray:
    """The prior is strong on a term's relative length scales, weak on their mean and variance."""
    gradient = PRIOR_PRECISION * deviation
    gradient[:, :-1] -= 0.9 * gradient[:, :-1].mean(axis=1, keepdims=True)
    gradient[:, -1] = 0.1 * gradient[:, -1] + NOISE_BIAS * np.array([-1, 1, 1])
    return gradient


def _sample_batch(
    metric: np.ndarray, points: np.ndarray, squared: np.ndarray, size: int, rng: np.random.Generator
) -> np.ndarray:
    if len(points) <= size:
        return np.arange(len(points))
    distances = squared @ metric - 2 * (points @ (metric * points[rng.integers(len(points))]))
    # Break ties at random, so that rounding errors do not decide them.
    distances += 1e-6 * np.ptp(distances) * rng.random(len(points))
    distances[rng.choice(len(points), int(UNIFORM_FRACTION * size), replace=False)] = -np.inf
    return np.sort(np.argpartition(distances, size)[:size])


class _MarginalLikelihood:
    """The log marginal likelihood of successive mini-batches, in preallocated arrays."""

    def __init__(self, size: int, dtype: np.dtype) -> None:
        self.terms, self.decays = np.empty((2, 3, size, size), dtype)
        self.work, self.inverse = np.empty((2, size, size), dtype)
        self.ones = np.ones((size, 1), dtype)  # A matrix product sums rows faster than `sum`.

    def evaluate(self, current: Hyperparameters, group_noise: float, batch: Observations) -> None:
        self.batch, self.group_noise, targets = batch, group_noise, batch.targets
        self.scaled, self.noise = current.scale_points(batch.points), current.noise / batch.weight
        matern.compute_terms(self.scaled, current.variances, self.terms, self.decays)
        covariance = np.add(self.terms[0], self.terms[1], out=self.work)
        covariance += self.terms[2]
        batch.add_noise(covariance, current.noise, group_noise)
        inverse_factor = invert_lower_triangular(factorize_cholesky(covariance))
        np.matmul(inverse_factor.T, inverse_factor, out=self.inverse)
        self.alpha = self.inverse @ targets
        self.signal_estimate = float(np.vdot(self.alpha, targets)) / targets.size + 1e-12

    def compute_gradient(self, signal: float) -> tuple[np.ndarray, float]:
        """Return twice the gradient with respect to `logs` and to the log group noise.

        The first has one length scale per column, not per source.
        """
        scaled_alpha = self.alpha.T / (self.alpha.shape[1] * signal)
        d_covariance = np.dot(self.alpha, scaled_alpha, out=self.work)
        d_covariance -= self.inverse
        x, weighted = self.scaled.coordinates, np.multiply(self.decays, d_covariance, self.decays)
        laplacian_x = weighted @ x - (weighted @ self.ones) * x
        d_scales = 6 * np.einsum("tij,tij->tj", laplacian_x, x)
        d_noise = d_covariance.diagonal() @ self.noise  # The first term's entry stores the noise.
        d_variances = [d_noise, *(np.vdot(d_covariance, term) for term in self.terms[1:])]
        groups = self.batch.groups
        d_group = 0.0 if groups is None else d_covariance[groups[:, None] == groups].sum()
        return np.column_stack([d_scales, d_variances]), self.group_noise * float(d_group)
