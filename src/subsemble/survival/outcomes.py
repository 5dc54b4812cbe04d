"""Right-censored outcomes, their Kaplan-Meier curves, and the weights that undo censoring."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_consistent_length

from subsemble.cells.indicators import is_named_for_censoring

N_BRIER_TIMES = 20
MIN_UNCENSORED = 0.05  # The Brier score ends where a row's weight would exceed 1 over this.
_TINY = 1e-30  # encodes a censoring at time 0


@dataclass(frozen=True, eq=False)
class Outcomes:
    event: np.ndarray  # False where the time is censored
    time: np.ndarray
    weight: np.ndarray

    @classmethod
    def from_target(cls, y: Any, sample_weight: Any = None) -> Self:
        """`y` has two columns or fields: those named event and time, or else in either order."""
        table = y.to_pandas() if hasattr(y, "to_pandas") else y
        table = pd.DataFrame(table if np.ndim(table) else None).infer_objects()
        if {"event", "time"} <= set(table):
            table = table[["event", "time"]]
        if table.shape[1] != 2:
            raise ValueError(
                "y must be a DataFrame or a structured array with two columns, event and time, "
                f"but it has {table.shape[1]}."
            )
        if (is_missing := table.isna().any(axis=1)).any():
            raise ValueError(f"y lacks the event or the time in {is_missing.sum()} row(s).")
        event, time = table.iloc[:, 0], table.iloc[:, 1]
        is_reversed = not _is_indicator(event) and time.nunique() <= max(event.nunique(), 2)
        if is_reversed and event.name != "event":
            event, time = time, event
        # In scikit-survival's structured arrays, the indicator is the event under any name.
        if is_named_for_censoring(event.name) and not isinstance(y, np.ndarray):
            raise ValueError(
                f"In the column {event.name!r} of y, 1 may mean an event or censoring. "
                "Pass a column named 'event', which is 0 or False where the time is censored."
            )
        if not _is_indicator(event):
            raise ValueError(
                f"The event must be 1 or True, or 0 or False where the time is censored, but "
                f"{event.name!r} holds {sorted(event.unique().tolist(), key=str)[:4]}."
            )
        if time.dtype.kind not in "iuf":
            raise ValueError(f"The time must be a number, but {time.name!r} is {time.dtype}.")
        if len(invalid := time[(time < 0) | np.isinf(time)]):
            raise ValueError(f"The time must be finite and not negative, not {invalid.iloc[0]:g}.")
        check_consistent_length(table, sample_weight)
        weight = np.ones(len(time)) if sample_weight is None else np.asarray(sample_weight, float)
        return cls(event.to_numpy(bool), time.to_numpy(float), weight)

    @classmethod
    def decode(cls, y: np.ndarray, weight: np.ndarray) -> Self:
        """Invert `encode`."""
        return cls(y >= 0, np.where(y == -_TINY, 0.0, np.abs(y)), weight)

    def encode(self) -> np.ndarray:
        """Return one number per row, for `Sample.y`: the time, with a minus sign if censored."""
        return np.where(self.event, self.time, -np.maximum(self.time, _TINY))

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.event[rows], self.time[rows], self.weight[rows])

    def check_events(self) -> None:
        if not (self.event & (self.weight > 0)).any():
            raise ValueError("y has no event: every time is censored.")

    @cached_property
    def _distinct(self) -> tuple[np.ndarray, np.ndarray]:
        return np.unique(self.time, return_inverse=True)

    @property
    def distinct_times(self) -> np.ndarray:
        return self._distinct[0]

    def sum_at_times(self, values: np.ndarray) -> np.ndarray:
        """Return the weighted sum of `values` at each distinct time."""
        return np.bincount(self._distinct[1], self.weight * values)

    def sum_at_risk(self, values: np.ndarray) -> np.ndarray:
        """Return the weighted sum over the rows that reach each distinct time."""
        return np.cumsum(self.sum_at_times(values)[::-1])[::-1]

    @cached_property
    def hazards(self) -> np.ndarray:
        """At each distinct time."""
        at_risk = self.sum_at_risk(np.ones(len(self)))
        return self.sum_at_times(self.event) / np.maximum(at_risk, 1e-300)

    def look_up(self, steps: np.ndarray, start: float, times: Any, side: Any = "right") -> Any:
        """Evaluate a step function of the distinct times; with side="left", just before `times`."""
        return np.append(start, steps)[np.searchsorted(self.distinct_times, times, side)]

    def estimate_survival(self, times: Any) -> np.ndarray:
        """By Kaplan and Meier's product."""
        return self.look_up(np.cumprod(1 - self.hazards), 1.0, times)

    def estimate_cumulative_hazard(self, times: Any) -> np.ndarray:
        """By Nelson and Aalen's sum."""
        return self.look_up(np.cumsum(self.hazards), 0.0, times)

    def estimate_uncensored(self, times: Any, side: str = "right") -> np.ndarray:
        """Return the probability of no censoring by `times`. An event precedes a tied censoring."""
        at_risk = self.sum_at_risk(np.ones(len(self))) - self.sum_at_times(self.event)
        hazards = np.minimum(self.sum_at_times(~self.event) / np.maximum(at_risk, 1e-300), 1)
        return self.look_up(np.cumprod(1 - hazards), 1.0, times, side)

    def compute_event_quantiles(self, levels: Any) -> np.ndarray:
        time, weight = self.time[self.event], self.weight[self.event]
        return np.quantile(time, levels, weights=weight, method="inverted_cdf")

    def select_brier_times(self, held_out: np.ndarray) -> np.ndarray:
        """Return quantiles of the event times, so the score integrates over their distribution."""
        times = self.compute_event_quantiles((np.arange(N_BRIER_TIMES) + 0.5) / N_BRIER_TIMES)
        uncensored = self.take(held_out).estimate_uncensored(times)
        return times[: max(np.count_nonzero(uncensored >= MIN_UNCENSORED), 1)]

    def compute_brier_terms(
        self, times: np.ndarray, held_out: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return whether each row survives each time, and the inverse-probability weight of that.

        A row has weight 0 from its censoring on (Graf et al. 1999). The censoring is that of the
        rows `held_out`, because under forward folds they entered later and are censored earlier.
        """
        survives, scored = self.time[:, None] > times, self.take(held_out)
        at_event = self.event / np.maximum(scored.estimate_uncensored(self.time, "left"), 1e-9)
        at_times = 1 / np.maximum(scored.estimate_uncensored(times), 1e-9)
        return survives, np.where(survives, at_times, at_event[:, None])


def _is_indicator(column: pd.Series) -> bool:
    return bool(column.isin([0, 1]).all()) or column.dtype.kind == "b"
