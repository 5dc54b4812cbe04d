"""Sums of Matern 3/2 kernels, each variance x (1 + r) exp(-r), where r = sqrt(3) x distance."""

from typing import NamedTuple, Self

import numpy as np

from subsemble.runtime.compilation import compile_loop

TILE_ROWS, TILE_COLUMNS = 64, 512  # of a covariance tile that fits in the CPU cache


class Points(NamedTuple):
    """Points divided by the length scales of each kernel term."""

    coordinates: np.ndarray  # (terms, rows, columns)
    squared_norms: np.ndarray  # (terms, rows)

    @classmethod
    def from_coordinates(cls, coordinates: np.ndarray) -> Self:
        return cls(coordinates, np.einsum("tij,tij->ti", coordinates, coordinates))

    def take(self, rows: slice) -> Self:
        return type(self)(self.coordinates[:, rows], self.squared_norms[:, rows])


@compile_loop(fastmath=True)
def _add_term(
    dots: np.ndarray, norms: tuple, variance: float, total: np.ndarray, distances: np.ndarray
) -> None:
    """Add one kernel term to `total`. Overwrites the dot products with variance x exp(-r)."""
    real, (row_norms, column_norms) = total.dtype.type, norms
    one, two, scale = real(1), real(2), real(variance)
    for i in range(len(row_norms)):
        row, total_row, norm = dots[i], total[i], row_norms[i]
        # Three short loops are faster than one, whose operations would wait for each other.
        for j in range(len(row)):
            distances[j] = np.sqrt(real(3) * max(norm + column_norms[j] - two * row[j], real(0)))
        # exp(-r) - 1 to 1e-13, by a Taylor series and squaring, which vectorises unlike np.exp.
        for j in range(len(row)):
            x = min(distances[j], real(60)) * real(-1 / 256)
            y = real(1 / 24) + x * (real(1 / 120) + x * real(1 / 720))
            y = x * (one + x * (real(1 / 2) + x * (real(1 / 6) + x * y)))
            for _ in range(3):
                y *= two + y
            row[j] = y
        for j in range(len(row)):
            y = row[j]
            for _ in range(5):
                y *= two + y
            row[j] = decay = scale * (one + y)
            total_row[j] += (one + distances[j]) * decay


def compute_covariance(
    a: Points, b: Points, variances: np.ndarray, *, only_upper: bool = False
) -> np.ndarray:
    """With `only_upper`, the lower triangle of the result is not valid."""
    result = np.zeros((a.squared_norms.shape[1], b.squared_norms.shape[1]), a.coordinates.dtype)
    for rows in make_slices(0, len(result), TILE_ROWS):
        for columns in make_slices(rows.start * only_upper, result.shape[1], TILE_COLUMNS):
            result[rows, columns] = _compute_tile(a.take(rows), b.take(columns), variances)
    return result


def _compute_tile(a: Points, b: Points, variances: np.ndarray) -> np.ndarray:
    total = np.zeros((a.squared_norms.shape[1], b.squared_norms.shape[1]), a.coordinates.dtype)
    for t, variance in enumerate(variances):
        products = a.coordinates[t] @ b.coordinates[t].T
        norms = a.squared_norms[t], b.squared_norms[t]
        _add_term(products, norms, variance, total, np.empty_like(total[0]))
    return total


def make_slices(start: int, stop: int, size: int) -> list[slice]:
    return [slice(first, first + size) for first in range(start, stop, size)]


def compute_terms(
    points: Points, variances: np.ndarray, terms: np.ndarray, decays: np.ndarray
) -> None:
    """Write each term's covariance to `terms`, and its variance x exp(-r) to `decays`."""
    np.matmul(points.coordinates, points.coordinates.transpose(0, 2, 1).copy(), out=decays)
    terms.fill(0.0)
    for t, variance in enumerate(variances):
        norms = points.squared_norms[t], points.squared_norms[t]
        _add_term(decays[t], norms, variance, terms[t], np.empty_like(norms[0]))


def warm_up() -> None:
    for dtype in (np.float32, np.float64):
        points = Points.from_coordinates(np.ones((1, 2, 2), dtype))
        compute_covariance(points, points, np.ones(1))
