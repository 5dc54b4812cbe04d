"""Dates that databases and spreadsheets write for "unknown" or "not yet", such as 9999-12-31."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from subsemble.files.messages import log_warning
from subsemble.report import Option

# The limits and epochs of common programs. They are placeholders only if far from other dates.
_CANDIDATES = np.array(
    [
        *("1582-10-14", "1753-01-01", "1800-01-01", "1899-12-30", "1899-12-31", "1900-01-01"),
        *("1901-01-01", "1904-01-01", "1960-01-01", "1970-01-01", "2079-06-06", "2099-01-01"),
        *("2099-12-31", "2100-01-01"),
    ],
    "datetime64[D]",
)
_EARLIEST, _LATEST = np.datetime64("1000-01-02"), np.datetime64("2199-01-01")  # of real dates
_MIN_GAP = np.timedelta64(5 * 365, "D")


def _find_placeholders(dates: pd.Series) -> list[str]:
    days = np.unique(dates.dropna().to_numpy().astype("datetime64[D]"))
    is_extreme = (days < _EARLIEST) | (days >= _LATEST)
    is_candidate = np.isin(days, _CANDIDATES) | is_extreme
    if len(others := days[~is_candidate]) < 2:
        return days[is_extreme].astype(str).tolist()
    gap = max(_MIN_GAP, 2 * np.diff(others).max())
    is_outlier = (days < others[0] - gap) | (days > others[-1] + gap)
    return days[is_candidate & is_outlier].astype(str).tolist()


def mask_dates(dates: pd.Series, days: Iterable[object]) -> pd.Series:
    """Set `days` to missing, at any time of day. Entries that are not ISO dates are ignored."""
    listed = pd.to_datetime([*map(str, days)], format="%Y-%m-%d", errors="coerce").dropna()
    return dates.mask(dates.dt.normalize().isin(listed)) if len(listed) else dates


def mask_placeholders(dates: pd.Series, known: list[str]) -> tuple[pd.Series, list[str]]:
    """Mask the `known` placeholders and newly detected ones. Return the dates and all of them."""
    placeholders = known + _find_placeholders(dates)
    masked = mask_dates(dates, placeholders)
    if (is_masked := masked.isna() & dates.notna()).any():
        example = dates[is_masked].iloc[0].date()
        log_warning(
            t"Column {dates.name!r}: read {is_masked.sum():,} placeholder date(s) such as "
            t"{example} as missing. To confirm, list it in {Option('missing')}."
        )
    return masked, placeholders
