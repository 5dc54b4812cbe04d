"""Binning of features by rank, so that split finding uses histograms instead of sorting."""

from typing import NamedTuple

import numpy as np

MAX_BINS = 2**16
MAX_CATEGORIES = 63  # the categories and "missing" are the bits of a 64-bit split mask


class Bins(NamedTuple):
    """Binned features. Bin 0 contains the missing values; the others are in ascending order."""

    codes: np.ndarray  # (columns, rows): bin indices
    offsets: np.ndarray  # the start of each column's bins in `lower` and `upper`
    lower: np.ndarray  # the minimum value in each bin
    upper: np.ndarray  # the maximum value in each bin
    categorical: np.ndarray
    is_binary: np.ndarray  # whether a column has at most two values, and none is missing


def make_bins(values: np.ndarray, categorical: np.ndarray, max_bins: int = MAX_BINS) -> Bins:
    """Make one bin per distinct value, or quantile bins if that would exceed `max_bins`."""
    codes = np.zeros(values.shape[::-1], np.uint16)
    lower, upper = [], []
    for column, x in enumerate(values.T):
        if categorical[column]:
            codes[column] = np.nan_to_num(np.minimum(x + 1, MAX_CATEGORIES))
            low = high = np.arange(MAX_CATEGORIES)
        else:
            x = np.ascontiguousarray(x)
            order = np.argsort(x)[: len(x) - np.count_nonzero(np.isnan(x))]
            sorted_x = x[order]
            is_start = _find_bin_starts(sorted_x, max_bins - 1)
            codes[column, order] = np.cumsum(is_start[:-1])
            low, high = sorted_x[is_start[:-1]], sorted_x[is_start[1:]]
        lower.append(np.append(-np.inf, low))
        upper.append(np.append(-np.inf, high))
    offsets = np.cumsum([0, *map(len, lower)])
    is_binary = (np.diff(offsets) <= 3) & codes.all(axis=1)
    return Bins(codes, offsets, np.hstack(lower), np.hstack(upper), categorical, is_binary)


def _find_bin_starts(sorted_x: np.ndarray, n_bins: int) -> np.ndarray:
    """Return a mask of the values that start a bin, with a final True that ends the last bin."""
    is_start = np.ones(len(sorted_x) + 1, bool)
    is_start[1:-1] = sorted_x[1:] != sorted_x[:-1]
    starts = np.flatnonzero(is_start[:-1])
    if len(starts) > n_bins:
        # Use the midpoint of each run of ties, so that a very frequent value gets its own bin.
        quantile = (starts + np.append(starts[1:], len(sorted_x))) * n_bins // (2 * len(sorted_x))
        is_start[starts[1:]] = quantile[1:] != quantile[:-1]
    return is_start
