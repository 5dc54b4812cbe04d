"""Calendar features of a date column: time of day, weekday and day of the year."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from subsemble.data.columns import Column
from subsemble.runtime.tags import saved_as

DAY = 86_400.0
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
PERIODS = {"day": DAY, "week": 7.0, "year": 365.25}  # in the units of each cycle's column


@saved_as("Cycle")
@dataclass(frozen=True)
class Cycle:
    source: int  # the index of the date column
    length: Literal["day", "week", "year"]

    @classmethod
    def detect(cls, source: int, seconds: np.ndarray) -> list[Self]:
        """Return the cycles that the dates span more than once, at a fine enough resolution."""
        seconds = np.unique(seconds[~np.isnan(seconds)])
        if len(seconds) < 2:
            return []
        span, resolution = np.ptp(seconds) / DAY, np.diff(seconds).min() / DAY
        cycles = []
        if span >= 2 and resolution < 0.9:  # daylight saving time shortens one day
            cycles.append(cls(source, "day"))
        if span >= 14 and resolution < 6:
            cycles.append(cls(source, "week"))
        if span >= 500 and resolution < 200:
            cycles.append(cls(source, "year"))
        return cycles

    def make_column(self, date: Column) -> Column:
        if self.length == "day":
            return Column(f"time of day of {date.name}", "time", [])
        if self.length == "week":
            return Column(f"weekday of {date.name}", "category", list(WEEKDAYS))
        return Column(f"day of the year of {date.name}", "number", [])

    def transform(self, seconds: np.ndarray) -> np.ndarray:
        if self.length == "day":
            return seconds % DAY
        days = np.floor(seconds / DAY)
        if self.length == "week":
            return (days + 3) % 7  # 1970 began on a Thursday
        dates = np.nan_to_num(days).astype("datetime64[D]")
        return days - dates.astype("datetime64[Y]").astype("datetime64[D]").astype(float) + 1
