"""Parse dates: 2024-01-31, 31/01/2024, 1/31/24 9:30 PM, 31 Jan 2024, 2024-01."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa

from subsemble.cells.text import extract, keep_where, matches, normalize, substitute
from subsemble.cells.types import CellError, ColumnType, Hints
from subsemble.report import Option

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_WEEKDAY = r"(?i:mon|tue|wed|thu|fri|sat|sun)[A-Za-z]*\.?,? "
_TIME = r"(?:(?:,? |T)\d.*)?"
_YEAR_FIRST = r"\d{4}[-/.]\d\d?[-/.]\d\d?"
_YEAR_LAST = r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})"
_BEFORE_NAMED_YEAR = rf"{_DAY}[- /]?{_MONTH},?[- /]?|{_MONTH} {_DAY},? "
# With dots, only a valid day and month distinguish a short date from a time or a version number.
_BEFORE_SHORT_YEAR = (
    rf"\d\d?[-/]\d\d?[-/]|(?:0[1-9]|[12]\d|3[01])\.(?:0[1-9]|1[0-2])\.|{_BEFORE_NAMED_YEAR}"
)
_SHORT_DATE = rf"(?:{_BEFORE_SHORT_YEAR})(\d\d){_TIME}"
_LONG_DATE = rf"(?:{_YEAR_FIRST}|{_YEAR_LAST}|(?:{_BEFORE_NAMED_YEAR})\d{{4}}){_TIME}"
_YEAR_MONTH = rf"(?:19|20)\d\d-(?:0[1-9]|1[0-2])|{_MONTH}[- ]\d{{4}}"
_DATE = f"{_LONG_DATE}|{_SHORT_DATE}|{_YEAR_MONTH}"
_COMPACT = r"\d{8}(?:T\d.*)?"  # accepted only in a column that is known to hold dates
_WITH_ZONE = r".*\d[ T]\d.*\d ?(Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)"
SERIAL_DATE = r"\d{5}(?:[.,]\d+)?"  # a spreadsheet's day number
_YEARS_AHEAD = 10  # A two-digit year further in the future belongs to the previous century.


def match_dates(cells: pd.Series) -> np.ndarray:
    return matches(_normalize_dates(cells), _DATE)


def infer_date_type(cells: pd.Series, hints: Hints) -> ColumnType:
    """Infer the order of day and month, the century and the time zone."""
    dates = _normalize_dates(cells)
    offsets = extract(dates, _WITH_ZONE)
    offset = offsets.mode().iloc[0].replace(":", "") if len(offsets) else "UTC"
    zone = f"{offset[:3]}:{offset[3:] or '00'}" if offset[0] in "-+" else None
    first_year = hints.first_year or _infer_first_year(dates)
    order = hints.date_order or _infer_date_order(dates)
    return ColumnType("date", date_order=order, first_year=first_year, zone=zone)


def set_century_window(times: pd.Series, column: ColumnType) -> ColumnType:
    """Set `first_year` so that its 100-year window covers `times`, with 2/3 of the slack after."""
    if times.isna().all():
        return column
    first, last = times.min().year, times.max().year
    slack_years = 99 - (last - first)
    return replace(column, first_year=first - slack_years // 3 if slack_years >= 0 else None)


def parse_dates(cells: pd.Series, column: ColumnType, hints: Hints) -> pd.Series:
    """Parse the cells as naive timestamps. A cell that is not a date becomes NaT."""
    dates = _normalize_dates(cells)
    dates = keep_where(dates, matches(dates, f"{_DATE}|{_COMPACT}"))
    if matches(dates, _SHORT_DATE).any():
        first_year = hints.first_year or column.first_year or _infer_first_year(dates)
        dates = _expand_short_years(dates, first_year)

    inferred, trained = _infer_date_order(dates), column.date_order
    if not hints.date_order and inferred and trained and inferred != trained:
        # Using the inferred order could parse two chunks of one file differently.
        problem = f"is among {inferred} dates, but training had {trained}"
        raise CellError(cells.dropna(), problem, t"Set {Option('date_order')}.")
    order = hints.date_order or inferred or trained
    times = _parse_in_order(dates, order or "dmy")
    if order is None and matches(dates, f"{_YEAR_LAST}.*").any():
        is_ambiguous = times.notna() & (times != _parse_in_order(dates, "mdy"))
        if is_ambiguous.any():
            hint = t"Set {Option('date_order')} to 'dmy' or 'mdy'."
            raise CellError(cells[is_ambiguous], "may start with the day or the month", hint)
    if column.zone:
        local = to_local_time(times, column.zone)
        return local.where(matches(dates, _WITH_ZONE), to_local_time(times, None))
    return to_local_time(times, None)


def to_local_time(times: pd.Series, zone: str | None) -> pd.Series:
    """Convert zone-aware times to naive local time in `zone`, by default UTC."""
    if times.dt.tz is None:
        return times
    return times.dt.tz_convert(zone or "UTC").dt.tz_localize(None)


def get_zone_name(times: pd.Series) -> str | None:
    """Return the time zone of the first non-missing value, if it has one."""
    known = times.dropna()
    zone = getattr(known.iloc[0], "tzinfo", None) if len(known) else None
    return None if zone is None else pa.timestamp("s", zone).tz


def _normalize_dates(cells: pd.Series) -> pd.Series:
    return substitute(normalize(cells), f"^{_WEEKDAY}", "")


def _parse_in_order(dates: pd.Series, order: str) -> pd.Series:
    iso = substitute(dates, f"^{_YEAR_LAST}", r"\3-\1-\2" if order == "mdy" else r"\3-\2-\1")
    # pandas would swap the day with a month above 12.
    iso = keep_where(iso, ~matches(iso, r"\d{4}[-/.](?:1[3-9]|[2-9]\d).*"))
    return pd.to_datetime(iso, format="mixed", errors="coerce", utc=True).dt.as_unit("us")


def _infer_date_order(dates: pd.Series) -> str | None:
    """Return "dmy" or "mdy" by majority, or None if every cell is ambiguous."""
    above_12 = r"(?:1[3-9]|[23]\d)"
    day_first = matches(dates, rf"(?:{above_12}[-/]\d|\d\d?\.\d).*").sum()
    month_first = matches(dates, rf"\d\d?[-/.]{above_12}[-/.].*").sum()
    if not (day_first or month_first):
        return None
    return "dmy" if day_first > month_first else "mdy"


def _infer_first_year(dates: pd.Series) -> int:
    """Assume that most dates are past. Years near both ends of the window are ambiguous."""
    first_year = date.today().year + _YEARS_AHEAD - 99
    years = extract(dates, _SHORT_DATE)
    offsets = (years.astype(int).to_numpy() - first_year) % 100
    is_near_start, is_near_end = offsets < _YEARS_AHEAD, offsets >= 100 - _YEARS_AHEAD
    if is_near_start.any() and is_near_end.any():
        ambiguous = dates[matches(dates, _SHORT_DATE)][is_near_end]
        hint = t"Set {Option('first_year')} to the column's earliest possible year, such as 1920."
        raise CellError(ambiguous, "may be in this century or the last", hint)
    return first_year


def _expand_short_years(dates: pd.Series, first_year: int) -> pd.Series:
    years = range(first_year, first_year + 100)
    for century in {year // 100 for year in years}:
        suffixes = "|".join(f"{year % 100:02}" for year in years if year // 100 == century)
        pattern = f"^({_BEFORE_SHORT_YEAR})((?:{suffixes}){_TIME})$"
        dates = substitute(dates, pattern, rf"\1{century}\2")
    return dates
