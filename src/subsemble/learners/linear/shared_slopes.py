"""Logistic regression on other models' scores, by L-BFGS-B: for calibration and metalearners."""

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import log_softmax


def fit_shared_slopes(
    scores: np.ndarray,
    targets: np.ndarray,
    weight: np.ndarray,
    min_slope: float,
    ridge: float = 0.0,
) -> tuple[np.ndarray, np.ndarray]:
    """Return a slope per input and an intercept per class, for `scores` (rows, inputs, classes).

    `ridge` shrinks the slopes toward 1 / n_inputs, and the intercepts toward 0.
    """
    _, n_inputs, n_classes = scores.shape
    weight = weight[:, None] / weight.sum()
    start = np.append(np.full(n_inputs, 1 / n_inputs), np.zeros(n_classes))
    # Diagonal preconditioning: with many classes, it saves most of the iterations.
    curvatures = np.append(weight[:, 0] @ scores.var(axis=2), (weight * targets).sum(axis=0))
    scale = 1 / np.sqrt(curvatures + 1e-4)

    def compute_loss_and_gradient(scaled_theta: np.ndarray) -> tuple[float, np.ndarray]:
        theta = scaled_theta * scale
        fitted = log_softmax(np.einsum("nlk,l->nk", scores, theta[:n_inputs]) + theta[n_inputs:], 1)
        errors = (np.exp(fitted) - targets) * weight
        gradient = np.append(np.einsum("nlk,nk->l", scores, errors), errors.sum(axis=0))
        ridge_gradient = ridge / len(scores) * (theta - start)
        loss = ridge_gradient @ (theta - start) / 2 - (fitted * targets * weight).sum()
        return loss, (gradient + ridge_gradient) * scale

    lower_bounds = np.append(np.full(n_inputs, min_slope), np.full(n_classes, -np.inf))
    options = {"bounds": Bounds(lower_bounds / scale), "options": {"ftol": 1e-14, "gtol": 1e-9}}
    theta = scale * minimize(compute_loss_and_gradient, start / scale, jac=True, **options).x
    return theta[:n_inputs], theta[n_inputs:]
