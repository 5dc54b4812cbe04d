"""Parse times of day and durations: 13:45, 1:45 PM, 37:20:00, 2 days 01:00:00."""

from datetime import time

import numpy as np
import pandas as pd

from subsemble.cells.text import keep_where, matches, normalize, substitute
from subsemble.cells.types import CellError
from subsemble.report import Option

_SECONDS = r":[0-5]\d(?:\.\d+)?"
_AM_PM = r" ?[AaPp]\.?[Mm]\.?"
_DOT_SEPARATED = r"([01]\d|2[0-3])\.([0-5]\d)\.([0-5]\d)"
_TIME_OF_DAY = (
    rf"(?:[01]?\d|2[0-3]):[0-5]\d(?:{_SECONDS})?|24:00(?::00)?|{_DOT_SEPARATED}"
    rf"|(?:0?[1-9]|1[0-2])(?::[0-5]\d(?:{_SECONDS})?)?{_AM_PM}"
)
_HOURS_AND_MINUTES = r"-?\d+:[0-5]\d"
_DURATION = rf"{_HOURS_AND_MINUTES}(?:{_SECONDS})?|-?\d+ days?,? \+?\d\d?:\d\d{_SECONDS}"


def match_times(cells: pd.Series) -> np.ndarray:
    """Return whether each cell is a time of day or a duration."""
    return matches(normalize(cells), f"{_TIME_OF_DAY}|{_DURATION}")


def infer_time_kind(cells: pd.Series) -> str:
    """Return the `ColumnType.kind` of the cells: "time" or "duration"."""
    cells = normalize(cells[match_times(cells)])
    if matches(cells, _TIME_OF_DAY).all():
        return "time"
    is_short = matches(cells, _HOURS_AND_MINUTES)
    if is_short.any() and not is_short.all():
        problem = "may be hours and minutes, or minutes and seconds"
        hint = t"Write it as H:MM:SS, or list the column in {Option('text')}."
        raise CellError(cells[is_short], problem, hint)
    return "duration"


def parse_durations(cells: pd.Series) -> pd.Series:
    """Parse durations, and times of day as the time since midnight. Other cells become NaT."""
    cells = normalize(cells)
    # pandas parses units, such as 90min, but would interpret a bare number as nanoseconds.
    has_unit = matches(cells, r"P\w+|-?\d[\d. ]*[A-Za-z][\w .]*")
    text = keep_where(cells, match_times(cells) | has_unit)
    is_afternoon = matches(text, r".*\d ?[Pp]\.?[Mm]\.?")
    text = substitute(text, rf"^12((?::.*\d)?{_AM_PM})$", r"0\1")
    text = substitute(text, rf"(\d){_AM_PM}$", r"\1")
    text = substitute(text, f"^{_DOT_SEPARATED}$", r"\1:\2:\3")
    text = substitute(substitute(text, r"^\d+$", r"\0:00"), f"^{_HOURS_AND_MINUTES}$", r"\0:00")
    durations = pd.to_timedelta(text, errors="coerce")
    return durations.mask(is_afternoon, durations + pd.Timedelta(hours=12))


def to_times_of_day(durations: pd.Series) -> pd.Series:
    """Convert to `datetime.time` objects, unless a duration is outside 0 to 24 hours."""
    if durations.max() > pd.Timedelta(days=1) or durations.min() < pd.Timedelta(0):
        return durations
    codes, distinct = durations.factorize()
    times: list[time | None] = [*(pd.Timestamp(0) + distinct).time, None]
    return pd.Series(np.array(times, object)[codes], durations.index, object, durations.name)
