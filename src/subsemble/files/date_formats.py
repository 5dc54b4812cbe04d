"""Stata, SAS and SPSS store times as numbers. A column's display format gives their unit."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from subsemble.cells.text import TEXT

_DAY = 86_400  # seconds

_MAX_SECONDS = 9e12  # the range of int64 microseconds; a later check rejects such years
_SAS_EPOCH, _SPSS_EPOCH = np.datetime64("1960-01-01", "us"), np.datetime64("1582-10-14", "us")
_SAS_LAST_DAY = 2_936_547  # 31 December 9999
_SEPARATOR = "[BCDNPS]?"

# For each program, the display formats that have each unit. The first match applies.
_UNITS = {
    "spss": {
        "seconds": "[AEJS]?DATE|QYR|MOYR|WKYR|DATETIME|YMDHMS",
        "time": "TIME",
        "duration": "[DM]TIME",
    },
    "sas": {
        "seconds": r"DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|WEEKV|YEAR|YYQC)|NLDATM[A-Z]*"
        r"|[A-Z]{3}DFDT|([BE]|IS)8601(D[NTXZ]|LX)",
        "days": rf"DATE|DAY|DOWNAME|JULDAY|JULIAN|PDJUL[GI]|MONNAME|MONTH|MONYY|QTRR?|YEAR|YYMON"
        rf"|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?){_SEPARATOR}|(WEEK|WORD)DAT[EX]|WEEKDAY"
        r"|(YY)?WEEK[UVW]|NLDATE[A-Z]*|[A-Z]{3}DF(DD|DE|DN|DWN|MN|MY|WDX|WKX)|([BE]|IS)8601DA"
        r"|NENGO|MINGUO|H(EB)?DATE",
        "time": "TIME|TIMEAMPM|TOD|HHMM|HOUR|NLTIME|NLTIMAP|([BE]|IS)8601(T[MXZ]|LZ)",
        "duration": "MMSS",
    },
    "stata": {
        "clock": r"%-?t[cC](?:[Hh][Hh]|MM|mm|SS|ss|[AaPp]\.?[Mm]|s|[\W_])+",
        "milliseconds": "%-?t[cC].*",
        "days": "%-?t?d.*",
        "weeks": "%-?tw.*",
        "months": "%-?tm.*",
        "quarters": "%-?tq.*",
        "half-years": "%-?th.*",
        "years": "%-?ty.*",
    },
}
_MONTHS_PER_PERIOD = {"months": 1, "quarters": 3, "half-years": 6}


@dataclass(frozen=True)
class DateFormat:
    program: str
    unit: str

    @classmethod
    def parse(cls, program: str, display_format: str | None) -> Self | None:
        """Return None for the display format of a plain number."""
        name = display_format or ""
        if program != "stata":
            name = re.sub(r"\d*(\.\d*)?$", "", name.upper())  # strip the width
        units = (unit for unit, pattern in _UNITS[program].items() if re.fullmatch(pattern, name))
        return next((cls(program, unit) for unit in units), None)

    def convert_numbers(self, numbers: pd.Series, *, as_durations: bool = False) -> pd.Series:
        """Convert to dates, to durations, or to times of day formatted as text."""
        values = numbers.to_numpy(float, na_value=np.nan)
        if self.unit in ("time", "duration", "clock"):
            seconds = values / 1000 if self.unit == "clock" else values
            durations = pd.Series(_to_timedelta(seconds), numbers.index, name=numbers.name)
            exceeds_day = ((seconds < 0) | (seconds >= _DAY)).any()
            if as_durations or self.unit == "duration" or exceeds_day:
                return durations
            times = (durations + _SAS_EPOCH).dt.strftime("%H:%M:%S.%f").astype(TEXT)
            return times.str.removesuffix(".000000")
        epoch = _SPSS_EPOCH if self.program == "spss" else _SAS_EPOCH
        seconds = _convert_to_seconds(values, self.unit)
        if self.program == "sas":  # Its years 4000 and 8000 have no leap day.
            seconds[seconds // _DAY == _SAS_LAST_DAY] += 2 * _DAY
        return pd.Series(epoch + _to_timedelta(seconds), numbers.index, name=numbers.name)


def _convert_to_seconds(values: np.ndarray, unit: str) -> np.ndarray:
    if unit in ("milliseconds", "seconds", "days"):
        return values * {"milliseconds": 1e-3, "seconds": 1, "days": _DAY}[unit]
    # Stata's periods count from 1960. Its year has 52 weeks, of which the last is longer.
    periods = np.floor(np.nan_to_num(values).clip(-1e6, 1e6)).astype(int)
    if unit == "weeks":
        months, days = periods // 52 * 12, periods % 52 * 7
    else:
        months = (periods - 1960) * 12 if unit == "years" else periods * _MONTHS_PER_PERIOD[unit]
        days = np.zeros_like(months)
    starts = np.datetime64("1960-01") + months.astype("timedelta64[M]")
    days += (starts - np.datetime64("1960-01-01")).astype(int)
    return np.where(np.isnan(values), np.nan, days * _DAY)


def _to_timedelta(seconds: np.ndarray) -> np.ndarray:
    """Convert seconds and fractions separately: microseconds since 1582 exceed float precision."""
    fractions, integers = np.modf(seconds.clip(-_MAX_SECONDS, _MAX_SECONDS))
    milliseconds = (fractions * 1000).round().astype("timedelta64[ms]")
    return (integers.astype("timedelta64[s]") + milliseconds).astype("timedelta64[us]")
