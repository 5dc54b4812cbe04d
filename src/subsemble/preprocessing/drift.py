"""Input drift detection: compares new rows with each column's range and missing rate in fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from subsemble.data.columns import Column
from subsemble.data.tables import Table
from subsemble.runtime.tags import saved_as

MARGIN = 3.0  # in widths of the training range
MIN_ROWS = 3  # needed to report a column as entirely missing
MAX_ROWS = 1000  # inspected per call


@saved_as("Ranges")
@dataclass(frozen=True, eq=False)
class Ranges:
    low: np.ndarray
    high: np.ndarray
    missing_fraction: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray) -> Self:
        return cls(np.fmin.reduce(values), np.fmax.reduce(values), np.isnan(values).mean(axis=0))

    def describe_drift(self, table: Table, values: np.ndarray, columns: list[Column]) -> list[str]:
        """Return a message per column that is all missing, mostly unseen or mostly out of range."""
        rows = select_inspected_rows(len(values))
        values = values[rows, : len(columns)]
        n_within = ((values >= self.low) & (values <= self.high)).sum(axis=0)
        if (2 * n_within >= len(values)).all():
            return []
        n_present = np.count_nonzero(~np.isnan(values), axis=0)
        is_missing = (n_present == 0) & (self.missing_fraction ** len(values) < 1e-3)
        is_missing &= len(values) >= MIN_ROWS
        may_be_unseen = (2 * n_present < len(values)) & (self.missing_fraction < 0.5)
        margin = MARGIN * (self.high - self.low)
        is_outlier = (values < self.low - margin) | (values > self.high + margin)
        is_outlier |= self._detect_rescaling(values)
        is_shifted = (2 * np.count_nonzero(is_outlier, axis=0) > n_present) & (margin > 0)
        messages = []
        for j in np.flatnonzero(is_missing | is_shifted | may_be_unseen):
            column = columns[j]
            unseen = pd.DataFrame(table).iloc[rows[np.isnan(values[:, j])], j].dropna()
            if column.categories and 2 * len(unseen) > len(values):
                messages.append(
                    f"{column.name!r} holds categories that the model does not know, "
                    f"such as {str(unseen.iloc[0])!r}"
                )
            elif is_missing[j]:
                messages.append(f"{column.name!r} is missing in every row")
            elif is_shifted[j]:
                numbers = values[is_outlier[:, j], j][0], self.low[j], self.high[j]
                example, low, high = (_format_value(column, number) for number in numbers)
                messages.append(
                    f"{column.name!r} holds values such as {example}, far outside its training "
                    f"range of {low} to {high}"
                )
        return messages

    def _detect_rescaling(self, values: np.ndarray) -> np.ndarray:
        """Find values near 0, as a much larger unit gives. They are often within `MARGIN`."""
        distance_from_0 = np.maximum(self.low, -self.high)
        is_tiny = np.abs(values) < distance_from_0 / 10
        if len(values) < MIN_ROWS:  # Some libraries probe with a row of zeros.
            is_tiny &= values != 0
        # If the range approaches 0, one value can be tiny by chance, so require distinct values.
        is_near_0 = distance_from_0 <= (self.high - self.low) / 20
        for j in np.flatnonzero(is_near_0 & is_tiny.any(axis=0)):
            is_tiny[:, j] &= len(np.unique(values[is_tiny[:, j], j])) >= MIN_ROWS
        return is_tiny


def _format_value(column: Column, value: float) -> str:
    decoded = column.decode(float(value))
    return f"{decoded:.7g}" if isinstance(decoded, float) else str(decoded)


def select_inspected_rows(n_rows: int) -> np.ndarray:
    """Return at most MAX_ROWS indices. They are random, as a stride could alias with a period."""
    if n_rows <= MAX_ROWS:
        return np.arange(n_rows)
    return np.random.default_rng(0).integers(n_rows, size=MAX_ROWS)
