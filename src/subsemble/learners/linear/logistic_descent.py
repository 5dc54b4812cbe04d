"""Numba kernels for logistic regression: proximal Newton steps with a backtracking search."""

import numpy as np

from subsemble.runtime.compilation import compile_kernel, compile_loop

MAX_NEWTON_COLUMNS = 100  # above this, an exact ridge step costs more than it saves
MAX_CYCLES, MAX_HALVINGS = 100, 50
MIN_CURVATURE = 1e-14
MAX_INCREMENTAL_SHIFT = 10.0  # below this, a score shift is applied via the rounded probability


@compile_kernel(fastmath=True)
def update_classes(
    coefficients: np.ndarray, free: np.ndarray, data: tuple, l1: float, l2: float, tolerance: float
) -> float:
    """Take a Newton step per `free` class, in place. Return the largest objective decrease."""
    design, targets, weight = data
    scores, n_rows, max_gain = np.dot(coefficients, design), len(weight), 0.0
    log_norm, log_change = np.empty(n_rows), np.empty(n_rows)
    proba, curvature, error = np.empty(n_rows), np.empty(n_rows), np.empty(n_rows)
    for i in range(n_rows):
        log_norm[i] = _compute_logsumexp(scores, i, 0, 0.0)
    for k in free:
        for i in range(n_rows):
            proba[i] = min(np.exp(scores[k, i] - log_norm[i]), 1.0)
            curvature[i] = weight[i] * max(proba[i] * (1 - proba[i]), MIN_CURVATURE)
            error[i] = weight[i] * (targets[k, i] - proba[i])
        beta = coefficients[k]
        if l1 == 0 and (l2 == 0 or len(beta) <= MAX_NEWTON_COLUMNS):
            step = _compute_newton_step(beta, design, curvature, error, l2)
        else:
            step = _compute_descent_step(beta, design, curvature, error, l1, l2, tolerance)
        shifts, step_size = np.dot(step, design), 1.0
        for _ in range(MAX_HALVINGS):
            gain = 0.0
            for j in range(1, len(beta)):
                new = beta[j] + step_size * step[j]
                gain += l1 * (abs(beta[j]) - abs(new)) + l2 * (beta[j] ** 2 - new**2) / 2
            for i in range(n_rows):
                shift = step_size * shifts[i]
                if abs(shift) < MAX_INCREMENTAL_SHIFT:
                    log_change[i] = np.log(1 - proba[i] + proba[i] * np.exp(shift))
                else:
                    log_change[i] = _compute_logsumexp(scores, i, k, shift) - log_norm[i]
                gain += weight[i] * (targets[k, i] * shift - log_change[i])
            if gain >= -tolerance / 100:
                for j in range(len(beta)):
                    beta[j] += step_size * step[j]
                for i in range(n_rows):
                    scores[k, i] += step_size * shifts[i]
                    log_norm[i] += log_change[i]
                max_gain = max(max_gain, gain)
                break
            step_size /= 2
    return max_gain


@compile_loop(fastmath=True)
def _compute_logsumexp(scores: np.ndarray, row: int, shifted_class: int, shift: float) -> float:
    """Return the log-sum-exp of a row's scores, with `shift` added to that of `shifted_class`."""
    max_score, total = scores[shifted_class, row] + shift, 0.0
    for k in range(len(scores)):
        max_score = max(max_score, scores[k, row] + (shift if k == shifted_class else 0.0))
    for k in range(len(scores)):
        total += np.exp(scores[k, row] + (shift if k == shifted_class else 0.0) - max_score)
    return max_score + np.log(total)


@compile_kernel
def _compute_newton_step(
    current: np.ndarray, design: np.ndarray, curvature: np.ndarray, error: np.ndarray, l2: float
) -> np.ndarray:
    weighted = np.empty_like(design)
    for j in range(len(design)):
        for i in range(len(curvature)):
            weighted[j, i] = design[j, i] * curvature[i]
    hessian, gradient = np.dot(weighted, design.T), np.dot(design, error)
    for j in range(1, len(design)):
        hessian[j, j] += l2 + 1e-13 * hessian[j, j]  # the jitter avoids singularity
        gradient[j] -= l2 * current[j]
    _solve_in_place(hessian, gradient)
    return gradient


@compile_loop(fastmath=True)
def _solve_in_place(matrix: np.ndarray, vector: np.ndarray) -> None:
    """Solve a positive definite system by Gaussian elimination. np.linalg is slow to compile."""
    size = len(vector)
    for j in range(size):
        pivot = matrix[j]
        pivot[j] = max(pivot[j], MIN_CURVATURE**2)
        for i in range(j + 1, size):
            row, factor = matrix[i], pivot[i] / pivot[j]
            for k in range(i, size):
                row[k] -= factor * pivot[k]
            vector[i] -= factor * vector[j]
    for j in range(size - 1, -1, -1):
        for k in range(j + 1, size):
            vector[j] -= matrix[j, k] * vector[k]
        vector[j] /= matrix[j, j]


@compile_kernel(fastmath=True)
def _compute_descent_step(
    current: np.ndarray,
    design: np.ndarray,
    curvature: np.ndarray,
    error: np.ndarray,
    l1: float,
    l2: float,
    tolerance: float,
) -> np.ndarray:
    """Use glmnet's coordinate descent, which is linear in the columns. Overwrites `error`.

    Centring the columns with curvature weights decouples a rare class's slopes from its intercept.
    """
    (n_terms, n_rows), total = design.shape, curvature.sum()
    step, means, variances = np.zeros(n_terms), np.zeros(n_terms), np.zeros(n_terms)
    step[0] = error.sum() / total
    for i in range(n_rows):
        error[i] -= step[0] * curvature[i]
    for cycle in range(MAX_CYCLES):
        max_change = 0.0
        for j in range(1, n_terms):
            x, slope, gradient = design[j], current[j] + step[j], 0.0
            if cycle and slope == 0:
                continue
            for i in range(n_rows):
                gradient += x[i] * error[i]
            if slope == 0 and abs(gradient) <= l1:
                continue
            if cycle == 0:
                sums = squares = 0.0
                for i in range(n_rows):
                    sums += curvature[i] * x[i]
                    squares += curvature[i] * x[i] * x[i]
                means[j], variances[j] = sums / total, max(squares - sums**2 / total, MIN_CURVATURE)
            gradient += variances[j] * slope
            thresholded = np.copysign(max(abs(gradient) - l1, 0.0), gradient)
            change = thresholded / (variances[j] + l2) - slope
            mean = means[j]
            for i in range(n_rows):
                error[i] -= change * curvature[i] * (x[i] - mean)
            step[j] += change
            step[0] -= change * mean
            max_change = max(max_change, (variances[j] + l2) * change**2)
        if cycle == 0:
            tolerance = max(tolerance / 100, max_change / 1000)
        if max_change < tolerance:
            break
    return step


def warm_up() -> None:
    update_classes(np.eye(2), np.arange(1), (np.eye(2), np.eye(2), np.ones(2)), 1.0, 1.0, 1.0)
