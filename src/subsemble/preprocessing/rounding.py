"""Removes floating-point rounding noise from a column, so that no learner fits it as signal."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from subsemble.runtime.tags import saved_as

DOUBLE_NOISE, SINGLE_NOISE = 1e-14, 2e-6  # maximum relative error of a sum, by precision
SINGLE_SPACING = 2e-8  # minimum relative spacing of float32 values, even after formatting
# The residue of catastrophic cancellation is small, and has few significant bits.
MAX_RESIDUE, RESIDUE_BITS = 1e-3, 10


@saved_as("Rounding")
@dataclass(frozen=True)
class Rounding:
    """Replaces the values within `radius` of `center` by `center`."""

    center: float = 0.0
    radius: float = 0.0

    @classmethod
    def detect(cls, column: np.ndarray) -> Self | None:
        """Return None unless some values of `column` differ only by rounding errors."""
        values = np.unique(column[~np.isnan(column)])
        if len(values) < 2 or not (values % 1).any():  # Integers are exact at any magnitude.
            return None
        if _is_constant(values):
            return cls(float(np.nanmedian(column)), 4 * float(np.ptp(values)))
        residue = _find_max_residue(values)
        return cls(0.0, 4 * residue) if residue else None

    def __call__(self, column: np.ndarray) -> np.ndarray:
        return np.where(np.abs(column - self.center) <= self.radius, self.center, column)


def _is_constant(values: np.ndarray) -> bool:
    """Test sorted unique `values` for a constant plus rounding noise, such as summed fractions."""
    magnitude, span = abs(values[0]), values[-1] - values[0]
    if span < DOUBLE_NOISE * magnitude:
        return True
    is_narrow = span < min(SINGLE_NOISE * magnitude, 0.1)
    return is_narrow and np.diff(values).min() > SINGLE_SPACING * magnitude


def _find_max_residue(values: np.ndarray) -> float:
    """Return the largest value that should be 0, such as a total minus its parts, or else 0."""
    if not values[0] <= 0 <= values[-1]:
        return 0.0
    magnitudes = np.unique(np.abs(values))
    mantissas, exponents = np.frexp(magnitudes)
    rounded = np.ldexp(np.round(mantissas * 2.0**RESIDUE_BITS), exponents - RESIDUE_BITS)
    is_residue = (magnitudes < MAX_RESIDUE) & (rounded == magnitudes)
    if is_residue.all():
        return float(magnitudes[-1])
    n_residues = is_residue.argmin()
    if n_residues == 0:
        return 0.0
    # Residues must be far smaller than the genuine values.
    residue = float(magnitudes[n_residues - 1])
    return residue if residue < 1e-6 * magnitudes[n_residues] else 0.0
