"""Gaussian process prediction in float32, which is several times faster than in float64.

Unlike a matrix product, these loops round each row independently of the other rows in the batch.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy import float32, int32

from subsemble.learners.gp.tuning import Hyperparameters
from subsemble.runtime.alignment import allocate_aligned
from subsemble.runtime.compilation import compile_inline, compile_loop

BLOCK = 512  # points that stay in the CPU cache while all queries are evaluated


class KernelExpansion(NamedTuple):
    """The sum over points and three terms of coefficient x variance x (1 + r) exp(-r).

    Under a long length scale, large coefficients cancel. So the kernel's value at r = 0 is summed
    separately in float64, and only the small difference from it in float32.
    """

    points: np.ndarray  # (columns, points)
    coefficients: np.ndarray  # (outputs, points)
    metrics: np.ndarray  # (terms, columns): r^2 is the sum of metric x difference^2
    squared_norms: np.ndarray  # (terms, points): r^2 between each point and the origin
    variances: np.ndarray
    offsets: np.ndarray  # by output: the sum of coefficient x variance

    @classmethod
    def from_points(
        cls, points: np.ndarray, coefficients: np.ndarray, kernel: Hyperparameters
    ) -> Self:
        points, metrics = _pad_column(points), _pad_column(3 * kernel.inverse_scales**2)
        squared_norms = _copy_aligned(metrics @ points.T.astype(float) ** 2)
        offsets = coefficients.sum(axis=0) * kernel.variances.sum()
        variances = kernel.variances.astype(float32)
        points, coefficients = _copy_aligned(points.T), _copy_aligned(coefficients.T)
        return cls(points, coefficients, metrics, squared_norms, variances, offsets)

    def evaluate(self, queries: np.ndarray) -> np.ndarray:
        scores = np.tile(self.offsets, (len(queries), 1))
        nonzero = np.empty(len(self.points) + 1, np.int64)
        work = allocate_aligned(4, BLOCK + 1, float32)  # a 2^k stride causes cache conflicts
        _accumulate_scores(self, _pad_column(queries), scores, nonzero, work)
        return scores


def _copy_aligned(matrix: np.ndarray) -> np.ndarray:
    copy = allocate_aligned(len(matrix), matrix.shape[1], float32)
    copy[:, : matrix.shape[1]] = matrix
    return copy


def _pad_column(matrix: np.ndarray) -> np.ndarray:
    """Append a column of zeros, which pads the last group of three columns."""
    padded = np.zeros((len(matrix), matrix.shape[1] + 1), float32)
    padded[:, :-1] = matrix
    return padded


@compile_inline(fastmath=True)
def _evaluate_matern(squared_distance: float32) -> float32:
    """Return (1 + r) exp(-r) - 1, which keeps its relative precision as r tends to 0.

    exp(-r) is a power of two times a polynomial, which vectorises unlike np.exp.
    """
    r = np.sqrt(min(max(squared_distance, float32(0)), float32(900)))
    exponent = np.floor(r * float32(1.442695) + float32(0.5))
    x = exponent * float32(0.69314718) - r
    factor = (float32(1) + r) * int32((127 - int32(exponent)) << 23).view(float32)
    # With an exponent of 0, x is -r, so the first two orders of the polynomial give exactly -r^2.
    low = factor * (float32(1) + x) - float32(1) if exponent else -x * x
    middle = float32(1 / 2) + x * float32(1 / 6)
    high = float32(1 / 24) + x * (float32(1 / 119.4) + x * float32(1 / 720))
    return low + factor * x * x * (middle + x * x * high)


@compile_inline(fastmath=True)
def _compute_distances(
    f: KernelExpansion, query: np.ndarray, nonzero: np.ndarray, start: int, distances: np.ndarray
) -> None:
    """Write each term's r^2 from `query` to a block of points, loading each point only once."""
    size = min(BLOCK, f.points.shape[1] - start)
    for t in range(len(distances)):
        query_norm, base, out = float32(0), f.squared_norms[t, start:], distances[t]
        for j in nonzero:
            query_norm += f.metrics[t, j] * query[j] * query[j]
        for i in range(size):
            out[i] = base[i] + query_norm
    long, middle, short = distances[0], distances[1], distances[2]
    for k in range(0, len(nonzero), 3):
        a, pa = _get_column(f, query, nonzero[k], start)
        b, pb = _get_column(f, query, nonzero[k + 1], start)
        c, pc = _get_column(f, query, nonzero[k + 2], start)
        for i in range(size):
            x, y, z = a[i], b[i], c[i]
            long[i] += pa[0] * x + pb[0] * y + pc[0] * z
            middle[i] += pa[1] * x + pb[1] * y + pc[1] * z
            short[i] += pa[2] * x + pb[2] * y + pc[2] * z


@compile_inline(fastmath=True)
def _get_column(
    f: KernelExpansion, query: np.ndarray, j: int, start: int
) -> tuple[np.ndarray, tuple]:
    """Return column `j` of the points, and its multiplier in each term."""
    x = float32(-2) * query[j]
    return f.points[j, start:], (x * f.metrics[0, j], x * f.metrics[1, j], x * f.metrics[2, j])


@compile_loop(fastmath=True)
def _accumulate_scores(
    f: KernelExpansion, X: np.ndarray, scores: np.ndarray, nonzero: np.ndarray, work: np.ndarray
) -> None:
    n_columns, n_points = f.points.shape
    distances, long, middle, short, total = work[:3], work[0], work[1], work[2], work[3]
    a, b, c = f.variances[0], f.variances[1], f.variances[2]
    for start in range(0, n_points, BLOCK):
        size = min(BLOCK, n_points - start)
        for row, query in enumerate(X):
            n_nonzero = 0
            for j in range(n_columns):  # skip zeros, which most one-hot values are
                nonzero[n_nonzero] = j
                n_nonzero += query[j] != 0
            nonzero[n_nonzero] = nonzero[n_nonzero + 1] = n_columns - 1
            _compute_distances(f, query, nonzero[: (n_nonzero + 2) // 3 * 3], start, distances)
            for i in range(size):
                x, y = _evaluate_matern(long[i]), _evaluate_matern(middle[i])
                total[i] = a * x + b * y + c * _evaluate_matern(short[i])
            for output in range(len(f.coefficients)):
                coefficients, dot = f.coefficients[output, start:], float32(0)
                for i in range(size):
                    dot += coefficients[i] * total[i]
                scores[row, output] += dot


def warm_up() -> None:
    ones, kernel = np.ones((3, 3)), Hyperparameters.from_sources(np.arange(3))
    KernelExpansion.from_points(ones, ones, kernel).evaluate(ones)
