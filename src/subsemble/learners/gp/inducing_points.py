"""Compresses a Gaussian process onto inducing points, so that it stores no training rows.

Each inducing point is a random convex combination of an anchor row and its four nearest neighbours.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.linalg import cho_solve

from subsemble.data.keys import hash_rows
from subsemble.learners.gp.factorisation import factorize_cholesky
from subsemble.learners.gp.model import GaussianProcessModel
from subsemble.runtime.clock import check_deadline

N_NEIGHBOURS = 4  # their weights sum to 1/2, and the anchor's weight is 1/2
INITIAL_POINTS, N_PROBES = 128, 256
MAX_DISCRETE_STEPS = 10  # A discrete column has at most this many steps between distinct values.
TOLERANCE = 0.005  # the allowed approximation error, as a fraction of the model's MSE
MAX_OVERSAMPLED_POINTS = 1500  # the most points that a model with fewer rows may get


def fit_inducing_points(
    model: GaussianProcessModel, held_out_rmse: float, rng: np.random.Generator
) -> GaussianProcessModel | None:
    """Use as few points as `held_out_rmse` allows. Return None for too few rows."""
    rows = model.points
    if len(rows) <= N_NEIGHBOURS:
        return None
    neighbours = _find_neighbours(rows * np.sqrt(model.hyperparameters.metric))
    noise_scales = _compute_noise_scales(rows, neighbours)
    max_points = max(min(2 * len(rows), MAX_OVERSAMPLED_POINTS), len(rows))

    def draw_points(anchors: np.ndarray) -> np.ndarray:
        weights = rng.uniform(1, 3, (len(anchors), N_NEIGHBOURS))
        weights /= weights.sum(axis=1, keepdims=True)
        points = (rows[anchors] + np.einsum("ij,ijk->ik", weights, rows[neighbours[anchors]])) / 2
        if noise_scales.any():
            points += noise_scales * rng.normal(size=points.shape)
        return points

    # Simulate new rows: inducing points reflected about their anchors, and the anchors themselves,
    # because new rows of gridded data repeat training values.
    anchors = rng.integers(len(rows), size=N_PROBES // 2)
    probes = np.vstack([2 * rows[anchors] - draw_points(anchors), rows[anchors]])
    expected, n_points = model.compute_scores(probes), min(INITIAL_POINTS, max_points)
    while True:
        check_deadline()
        anchors = np.resize(rng.permutation(len(rows)), n_points)
        result = _project_model(model, draw_points(anchors), anchors)
        mse = np.mean((result.compute_scores(probes) - expected) ** 2)
        mse_ratio = mse / (TOLERANCE * held_out_rmse**2 + 1e-100)
        if mse_ratio <= 1 or n_points == max_points:
            return result
        n_points = int(n_points * np.clip(mse_ratio, 2, 5))
        if n_points > 0.6 * max_points:  # An attempt this close to the limit would save little.
            n_points = max_points


def _compute_noise_scales(rows: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """Return half of each discrete column's mean spacing, if those columns identify most rows.

    Without noise, rounding the discrete values of an inducing point would recover its anchor row.
    """
    step_counts = np.count_nonzero(np.diff(np.sort(rows, axis=0), axis=0), axis=0)
    is_discrete = step_counts <= MAX_DISCRETE_STEPS
    keys = pd.Series(hash_rows(rows[:, is_discrete])) if is_discrete.any() else None
    if keys is None or keys.duplicated(keep=False).mean() > 0.5:
        return np.zeros(rows.shape[1])
    half_steps = np.ptp(rows, axis=0) / np.maximum(2 * step_counts, 1)
    # Less noise suffices where neighbours rarely differ, as in a rare category's one-hot column.
    distances = np.sqrt(np.mean((rows - rows[neighbours[:, 0]]) ** 2, axis=0))
    return is_discrete * np.minimum(half_steps, distances)


def _find_neighbours(rows: np.ndarray) -> np.ndarray:
    squared_norms, neighbours = (rows**2).sum(axis=1), np.empty((len(rows), N_NEIGHBOURS), int)
    # Break ties by row index, so that rounding errors do not decide them.
    squared_norms += 1e-6 * squared_norms.mean() * np.linspace(0, 1, len(rows))
    for start in range(0, len(rows), 256):
        block = np.arange(start, min(start + 256, len(rows)))
        distances = squared_norms - 2 * rows[block] @ rows.T
        distances[np.arange(len(block)), block] = np.inf
        neighbours[block] = np.argpartition(distances, N_NEIGHBOURS - 1, axis=1)[:, :N_NEIGHBOURS]
    return np.sort(neighbours, axis=1)


def _project_model(
    model: GaussianProcessModel, points: np.ndarray, anchors: np.ndarray
) -> GaussianProcessModel:
    """Project `model` onto the span of the kernel functions at `points`, in the RKHS norm."""
    hyperparameters = model.hyperparameters
    covariance = hyperparameters.compute_covariance(points)
    # Jitter prevents large coefficients of opposite signs at nearby points.
    jitter = 1e-5 * hyperparameters.noise + 1e-10 * hyperparameters.variances.sum()
    covariance[np.diag_indices_from(covariance)] += jitter
    solve = partial(cho_solve, (factorize_cholesky(covariance), True), check_finite=False)
    cross_covariance = model.compute_cross_covariance(points)
    coefficients = solve(cross_covariance @ model.coefficients)
    if len(points) >= len(model.points):
        # Averaging rows smooths fine detail. Add back half of the residual at each anchor.
        residuals = model.compute_scores(model.points) - cross_covariance.T @ coefficients
        coefficients += solve(residuals[anchors]) / 2
    return replace(model, points=points, coefficients=coefficients, holds_rows=False)
