"""Non-negative and simplex-constrained least squares, for metalearner weights."""

import numpy as np
from scipy.optimize import nnls


def solve_on_simplex(errors: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Return the convex combination of the columns of `errors` with the least sum of squares.

    It is the normalised solution of one NNLS problem, whose extra row penalises a sum other than 1.
    """
    factor = np.linalg.qr(errors * np.sqrt(weight)[:, None], mode="r")
    norms = np.linalg.norm(factor, axis=0)
    if norms.min() <= 1e-12 * norms.max():
        return np.eye(len(norms))[norms.argmin()]
    system = np.vstack([factor / norms.min(), np.ones(len(norms))])
    solution = solve_nonnegative(system, np.append(np.zeros(len(factor)), 1.0))
    return solution / solution.sum()


def solve_nonnegative(A: np.ndarray, b: np.ndarray) -> np.ndarray:
    return nnls(A, b, maxiter=100 * A.shape[1])[0]
