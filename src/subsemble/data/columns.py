"""One column of the input table: its inferred type, and its encoding as floats."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self, cast

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from subsemble.cells.dates import get_zone_name, to_local_time
from subsemble.cells.free_text import is_free_text
from subsemble.cells.inference import infer_type
from subsemble.cells.parsing import parse_cells
from subsemble.cells.text import TEXT, format_cell
from subsemble.cells.types import CellError, ColumnType, Hints, IdentifierLikeError
from subsemble.report import warn_caller
from subsemble.runtime.caching import Caching
from subsemble.runtime.tags import saved_as

Category = str | int | float
type Kind = Literal["number", "date", "time", "duration", "category", "text"]

MAX_KNOWN_CATEGORIES = 100_000  # per column; less frequent categories are encoded as missing
# A category with one row identifies that row, and is encoded as missing. The minimum count rises to
# MIN_CATEGORY_ROWS if more than MAX_RARE_FRACTION of the rows fall below it, as personal names do.
MIN_CATEGORY_ROWS, MAX_RARE_FRACTION = 3, 0.5

# The keys are results of `infer_dtype`.
_KIND_BY_DTYPE: dict[str, Kind] = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal"], "number"),
    **dict.fromkeys(["datetime64", "datetime", "date", "period"], "date"),
    **dict.fromkeys(["timedelta64", "timedelta"], "duration"),
    "time": "time",
}
_TEXT_DTYPES = {"string", "mixed", "mixed-integer"}
_EPOCH = np.datetime64(0, "s")
_SECOND = np.timedelta64(1, "s")


@saved_as("Column")
@dataclass(frozen=True)
class Column(Caching):
    """Categories are coded by decreasing frequency; dates, times and durations in seconds.

    Dates count from 1970 in local time, which preserves their local hour and weekday.
    """

    name: str
    kind: Kind
    categories: list[Category]
    text_type: ColumnType | None = None  # if it was text, or had a time zone

    @classmethod
    def infer(cls, name: str, series: pd.Series) -> Self:
        """Text is typed as in a file, but becomes categorical where a reader would reject it."""
        inferred = infer_dtype(series, skipna=True)
        if series.isna().all():  # No learner uses it, so `predict` accepts any value in it.
            return cls(name, "category", [])
        if inferred == "complex":
            raise ValueError(f"Complex data not supported, as in column {name!r}.")
        if kind := _KIND_BY_DTYPE.get(inferred):
            zone = get_zone_name(series) if kind == "date" else None
            return cls(name, kind, [], ColumnType("date", zone=zone) if zone else None)
        if inferred in _TEXT_DTYPES and (text_type := _infer_text_type(name, series, inferred)):
            return cls(name, cast(Kind, text_type.kind), [], text_type)
        counts = count_categories(name, series)
        if inferred in (*_TEXT_DTYPES, "categorical") and is_free_text(series):
            return cls(name, "text", [])
        return cls(name, "category", select_frequent_categories(counts))

    def decode(self, value: float) -> Category:
        """The readable form of an encoded value."""
        if np.isnan(value):
            return "missing"
        if self.kind == "category":
            return self.categories[int(value)]
        if self.kind == "date":
            return str(pd.Timestamp(round(value), unit="s")).removesuffix(" 00:00:00")
        if self.kind == "time":
            minutes, seconds = divmod(round(value), 60)
            return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}".removesuffix(":00")
        if self.kind == "duration":
            return str(pd.Timedelta(seconds=round(value, 3)))
        return int(value) if value.is_integer() else value

    @cached_property
    def _codes(self) -> dict[Category, int]:
        codes = {category: i for i, category in enumerate(self.categories)}
        return {**{_format_category(category): i for category, i in codes.items()}, **codes}

    def encode(self, series: pd.Series) -> np.ndarray:
        """A float for each cell, with NaN for a missing value or an unknown category."""
        if self.kind == "category":
            codes, distinct = _factorize(self.name, series)
            known, categories = self._codes, map(to_plain_category, distinct.tolist())
            recoded = [known.get(c, known.get(_format_category(c), np.nan)) for c in categories]
            return np.array([*recoded, np.nan])[codes]
        if self.kind == "text":  # The encoder replaces each 0 by a component of the text.
            return np.where(series.isna(), np.nan, 0.0)
        prefix = f"Column {self.name!r} held {self.kind}s in training"
        if self.kind != "number" and series.dtype.kind in "iuf" and series.notna().any():
            raise ValueError(f"{prefix}, but now holds numbers.")
        if self.kind == "number" and series.dtype.kind in "mM":
            raise ValueError(f"{prefix}, but now holds times.")
        try:
            if self._requires_parsing(series):
                codes, distinct = _factorize_as_text(self.name, series)
                _, values = parse_cells(distinct, self.text_type or ColumnType(self.kind), Hints())
                return np.append(self._to_floats(values), np.nan)[codes]
            return self._to_floats(series)
        except (TypeError, ValueError) as error:
            cause = f"{error.problem}." if isinstance(error, CellError) else error
            raise ValueError(f"{prefix}: {cause}") from None

    def _requires_parsing(self, series: pd.Series) -> bool:
        if self.text_type and self.text_type.unit == "%":
            return True  # The parser rejects a bare number: fraction or percentage is ambiguous.
        if series.dtype.kind in "iufbmM":
            return False
        return infer_dtype(series, skipna=True) in {*_TEXT_DTYPES, "categorical", "time"}

    def _to_floats(self, series: pd.Series) -> np.ndarray:
        if self.kind == "number":
            return series.to_numpy(float, na_value=np.nan)
        if self.kind != "date":
            return pd.to_timedelta(series).dt.total_seconds().to_numpy(float, na_value=np.nan)
        if isinstance(series.dtype, pd.PeriodDtype):
            series = series.dt.to_timestamp()
        if not (isinstance(series.dtype, np.dtype) and series.dtype.kind == "M"):
            zone = self.text_type.zone if self.text_type and get_zone_name(series) else None
            series = to_local_time(pd.to_datetime(series, utc=True), zone)
        return (series.to_numpy() - _EPOCH) / _SECOND


def _infer_text_type(name: str, series: pd.Series, inferred: str) -> ColumnType | None:
    """The format of a text column of numbers, dates or times. None for other text."""
    is_text = inferred == "string"
    try:
        if is_text:
            cells = series.astype(TEXT).str.strip()
        else:
            codes, distinct = _factorize_as_text(name, series)
            cells = pd.Series(distinct.array.take(codes, allow_fill=True))
    except UnicodeError:  # Text that Arrow cannot encode is not numeric.
        return None
    hints = Hints(file_decimal=".")  # the default, unless a cell implies another separator
    try:
        # No file reader returns an integer column as text, so the user intended categories.
        text_type, values = infer_type(cells, hints, codes="all" if is_text else "padded")
    except CellError as error:
        if not (isinstance(error, IdentifierLikeError) and error.is_likely_categorical):
            warn_caller(
                f"Column {name!r} is treated as categorical, as {error.problem}. Convert it with "
                'pandas if it holds numbers or dates, or else with astype("category").'
            )
        return None
    return None if text_type.kind in ("category", "boolean") or values.isna().all() else text_type


def _factorize_as_text(name: str, series: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """Each cell's index into the distinct values (-1 if missing), and those values as text."""
    codes, distinct = _factorize(name, series)
    return codes, pd.Series(list(map(format_cell, distinct.tolist())), dtype=TEXT)


def count_categories(name: str, series: pd.Series) -> Counter[Category]:
    """In order of appearance."""
    codes, distinct = _factorize(name, series)
    categories = map(to_plain_category, distinct.tolist())
    return Counter(dict(zip(categories, np.bincount(codes[codes >= 0]).tolist(), strict=True)))


def select_frequent_categories(counts: Counter[Category]) -> list[Category]:
    """Ties keep their order of appearance, so renaming a category never changes its code."""
    rare_row_count = sum(count for count in counts.values() if count < MIN_CATEGORY_ROWS)
    min_count = MIN_CATEGORY_ROWS if rare_row_count > MAX_RARE_FRACTION * counts.total() else 2
    return [c for c, count in counts.most_common(MAX_KNOWN_CATEGORIES) if count >= min_count]


def _factorize(name: str, series: pd.Series) -> tuple[np.ndarray, Any]:
    try:
        return pd.factorize(series)
    except TypeError as error:
        raise TypeError(
            f"Each cell of the X argument must be a string, a date or a number, "
            f"but column {name!r} holds an {error}."
        ) from None


def _format_category(value: Category) -> str:
    """Equal for 1, 1.0 and "1", as file readers produce any of them from the same text."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def to_plain_category(value: object) -> Category:
    """A category as a built-in type, which a model file can store."""
    value = value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
    return value if isinstance(value, Category) else str(value)
