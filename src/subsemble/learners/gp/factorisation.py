"""In-place Cholesky factorisation, by direct LAPACK calls: SciPy's wrappers hold the GIL."""

import ctypes

import numpy as np
from numba.extending import get_cython_function_address


def factorize_cholesky(covariance: np.ndarray) -> np.ndarray:
    """Return the lower factor of a C-ordered matrix, overwriting it. Reads the upper triangle."""
    factor = covariance.T
    _call_lapack("potrf", [b"L"], factor)
    return factor


def invert_lower_triangular(factor: np.ndarray) -> np.ndarray:
    """Invert `factor`, in place if it is Fortran-ordered. Reads only the lower triangle."""
    inverse = np.asfortranarray(factor)
    _call_lapack("trtri", [b"L", b"N"], inverse)
    np.copyto(inverse.T, 0.0, where=np.tri(len(inverse), k=-1, dtype=bool))
    return inverse


def _call_lapack(routine: str, options: list[bytes], matrix: np.ndarray) -> None:
    assert matrix.flags.f_contiguous
    routine = {"float32": "s", "float64": "d"}[matrix.dtype.name] + routine
    size, status = ctypes.byref(ctypes.c_int(len(matrix))), ctypes.c_int()
    arguments = [*options, size, matrix.ctypes.data, size, ctypes.byref(status)]
    signature = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(arguments))
    signature(get_cython_function_address("scipy.linalg.cython_lapack", routine))(*arguments)
    if status.value:
        raise np.linalg.LinAlgError("the covariance is not positive definite")
