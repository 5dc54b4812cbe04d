"""Aligned arrays for vectorised loops, which slow down if a vector straddles two cache lines."""

import numpy as np

CACHE_LINE = 64  # bytes


def allocate_aligned(n_rows: int, length: int, dtype: type) -> np.ndarray:
    """Return a zeroed matrix of at least `length` columns, each row aligned to a cache line."""
    row_bytes = -(-length * np.dtype(dtype).itemsize // CACHE_LINE) * CACHE_LINE
    memory = np.zeros(n_rows * row_bytes + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + n_rows * row_bytes].view(dtype).reshape(n_rows, -1)
