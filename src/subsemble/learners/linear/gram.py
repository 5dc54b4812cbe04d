"""Least squares (by Cholesky) and the elastic net (by coordinate descent) from Gram matrices.

A Gram matrix here holds the weighted cross-products of the columns [1, X, y]. Coefficients
are [intercept, slopes].
"""

import numpy as np

from subsemble.runtime.compilation import compile_inline, compile_kernel, compile_loop

MIN_RESIDUAL_VARIANCE = 1e-10  # unexplained fraction below which a column is linearly dependent
MAX_SWEEPS = 1000


def make_weighted_design(
    X: np.ndarray, y: np.ndarray, weight: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return sqrt(weight) x centred [1, X, y], and the means. The Gram matrix is its square."""
    design, means = np.empty((len(rows), X.shape[1] + 2)), np.zeros(X.shape[1] + 2)
    _fill_design(np.ascontiguousarray(X), np.ascontiguousarray(y), weight, rows, design, means)
    return design, means


@compile_loop
def _fill_design(
    X: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    rows: np.ndarray,
    design: np.ndarray,
    means: np.ndarray,
) -> None:
    total, n_columns = 0.0, X.shape[1]
    for row in rows:
        total += weight[row]
        means[-1] += weight[row] * y[row]
        for j in range(n_columns):
            means[1 + j] += weight[row] * X[row, j]
    for j in range(len(means)):
        means[j] /= total
    for i, row in enumerate(rows):
        sqrt_weight = design[i, 0] = np.sqrt(weight[row])
        design[i, -1] = sqrt_weight * (y[row] - means[-1])
        for j in range(n_columns):
            design[i, 1 + j] = sqrt_weight * (X[row, j] - means[1 + j])


def restore_intercept(coefficients: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Undo the centring of `make_weighted_design`."""
    result = coefficients.copy()
    result[0] = coefficients[0] + means[-1] - coefficients[1:] @ means[1:-1]
    return result


def compute_principal_axes(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the non-zero eigenvalues of X'X and their eigenvectors, via XX' if it is smaller."""
    is_wide = X.shape[1] > len(X)
    variances, axes = np.linalg.eigh(X @ X.T if is_wide else X.T @ X)
    variances, axes = variances[variances > 1e-11], axes[:, variances > 1e-11]
    return variances, X.T @ axes / np.sqrt(variances) if is_wide else axes


@compile_kernel
def compute_covariance(gram: np.ndarray) -> np.ndarray:
    """Return the covariance of [X, y]. Constant columns get exact zeros despite rounding errors."""
    size = len(gram) - 1
    result = np.empty((size, size))
    for i in range(size):
        for j in range(size):
            product = gram[i + 1, j + 1] - gram[0, i + 1] * gram[0, j + 1] / gram[0, 0]
            result[i, j] = product / gram[0, 0]
    for i in range(size):
        if result[i, i] * gram[0, 0] <= 1e-12 * gram[i + 1, i + 1]:
            for j in range(size):
                result[i, j] = result[j, i] = 0.0
    return result


@compile_inline
def _set_intercept(gram: np.ndarray, coefficients: np.ndarray) -> None:
    residual = gram[0, -1]
    for j in range(1, len(coefficients)):
        residual -= gram[0, j] * coefficients[j]
    coefficients[0] = residual / gram[0, 0]


@compile_kernel(fastmath={"reassoc", "contract"})
def solve_least_squares(gram: np.ndarray) -> np.ndarray:
    """As in R, a column that is linearly dependent on earlier ones gets the coefficient 0."""
    factor = compute_covariance(gram)
    p = len(factor) - 1
    for i in range(p + 1):
        for j in range(min(i + 1, p)):
            remainder = factor[i, j]
            is_dropped = j < i and factor[j, j] == np.inf  # true of most columns in a wide table
            for k in range(0 if is_dropped else j):
                remainder -= factor[i, k] * factor[j, k]
            if j < i:
                factor[i, j] = remainder / factor[j, j]
            elif remainder > MIN_RESIDUAL_VARIANCE * factor[i, i]:
                factor[i, i] = np.sqrt(remainder)
            else:
                factor[i, i] = np.inf
    coefficients = np.zeros(p + 1)
    for j in range(p - 1, -1, -1):
        coefficients[1 + j] = factor[p, j] / factor[j, j]
        for k in range(j):
            factor[p, k] -= factor[j, k] * coefficients[1 + j]
    _set_intercept(gram, coefficients)
    return coefficients


@compile_inline
def _descend_coordinates(
    cov: np.ndarray, slopes: np.ndarray, work: np.ndarray, l1: float, l2: float, tolerance: float
) -> float:
    """Run cyclic coordinate descent on `slopes`, in place. Return the explained variance."""
    p = len(slopes)
    # Per column: the covariance with the residuals, and the parameters of soft thresholding.
    residual, threshold, inverse_curvature = work[0], work[1], work[2]
    for j in range(p):
        residual[j], threshold[j] = cov[p, j], l1 * np.sqrt(cov[j, j])
        inverse_curvature[j] = 1 / (cov[j, j] * (1 + l2)) if cov[j, j] > 0 else 0.0
    for j in range(p):
        if slopes[j] != 0:
            for k in range(p):
                residual[k] -= cov[j, k] * slopes[j]
    for _ in range(MAX_SWEEPS):
        max_change = 0.0
        for j in range(p):
            partial_cov = residual[j] + cov[j, j] * slopes[j]
            shrinkage = min(max(partial_cov, -threshold[j]), threshold[j])
            new = (partial_cov - shrinkage) * inverse_curvature[j]
            step, slopes[j] = new - slopes[j], new
            if step != 0:
                max_change = max(max_change, cov[j, j] * step**2)
                for k in range(p):
                    residual[k] -= cov[j, k] * step
        if max_change <= tolerance:
            break
    explained = 0.0
    for j in range(p):
        explained += slopes[j] * (cov[p, j] + residual[j])
    return explained


@compile_kernel
def solve_penalty_path(
    gram: np.ndarray, penalties: np.ndarray, l1_ratio: float, stop: bool
) -> np.ndarray:
    """Fit the elastic net on standardised X and y, for geometrically decreasing `penalties`.

    With `stop`, end the path as glmnet does: once the fit no longer improves.
    """
    cov = compute_covariance(gram)
    p, variance = len(cov) - 1, cov[-1, -1]
    path, work = np.zeros((len(penalties), p + 1)), np.empty((3, p))
    previous = 0.0
    for i in range(len(penalties)):
        slopes = path[i, 1:]
        if i >= 2:  # the lasso path is piecewise linear, so this warm start is often exact
            for j in range(p):
                last, earlier = path[i - 1, 1 + j], path[i - 2, 1 + j]
                extrapolated = last + (last - earlier) * penalties[i] / penalties[i - 1]
                slopes[j] = extrapolated if extrapolated * last > 0 else 0.0
        l1, l2 = penalties[i] * l1_ratio * np.sqrt(variance), penalties[i] * (1 - l1_ratio)
        explained = _descend_coordinates(cov, slopes, work, l1, l2, 1e-8 * variance)
        _set_intercept(gram, path[i])
        has_converged = explained > 0.999 * variance or explained - previous < 1e-5 * explained
        if stop and i >= 4 and has_converged:
            return path[: i + 1]
        previous = explained
    return path


@compile_kernel(fastmath={"reassoc", "contract"})
def compute_path_errors(
    total: np.ndarray, held_out: np.ndarray, penalties: np.ndarray, l1_ratio: float
) -> np.ndarray:
    """Return each penalty's sum of squared errors on the `held_out` rows, minus a constant."""
    block, errors, size = np.dot(held_out.T, held_out), np.zeros(len(penalties)), len(total)
    training = np.empty((size, size))
    for j in range(size):
        for k in range(size):
            training[j, k] = total[j, k] - block[j, k]
    for i, fit in enumerate(solve_penalty_path(training, penalties, l1_ratio, np.bool_(False))):
        for j in range(size - 1):
            if fit[j] != 0:
                fitted = 0.0
                for k in range(size - 1):
                    fitted += block[j, k] * fit[k]
                errors[i] += fit[j] * (fitted - 2 * block[j, -1])
    return errors


def warm_up() -> None:
    gram = np.eye(3)
    make_weighted_design(gram, gram[0], gram[0], np.arange(3))
    solve_least_squares(gram)
    solve_penalty_path(gram, np.ones(1), 1.0, True)
    compute_path_errors(2 * gram, gram, np.ones(1), 1.0)
