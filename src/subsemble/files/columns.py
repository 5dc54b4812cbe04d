"""Convert one column of a file to typed values, from its stored dtype or from its text."""

from dataclasses import replace

import numpy as np
import pandas as pd

from subsemble.cells.dates import get_zone_name, to_local_time
from subsemble.cells.free_text import is_free_text
from subsemble.cells.inference import IdentifierPolicy, infer_type
from subsemble.cells.numbers import is_integral
from subsemble.cells.parsing import mask_missing, parse_cells
from subsemble.cells.text import TEXT, mask_values
from subsemble.cells.times import to_times_of_day
from subsemble.cells.types import CellError, ColumnType, Hints, IdentifierLikeError
from subsemble.files import placeholder_dates
from subsemble.files.categories import find_categories, normalize_categories
from subsemble.files.messages import log_info, log_warning
from subsemble.report import Option

_DTYPE_KINDS = {"b": "boolean", "M": "date", "m": "duration"} | dict.fromkeys("iuf", "number")


def infer_column(
    cells: pd.Series, hints: Hints, identifiers: IdentifierPolicy
) -> tuple[ColumnType, pd.Series]:
    """Return the inferred type and the converted values.

    Categories that look like numbers get the dtype `category`, so that no estimator parses them.
    """
    if kind := _DTYPE_KINDS.get(cells.dtype.kind):
        column = ColumnType(kind, zone=get_zone_name(cells) if kind == "date" else None)
        values = convert_column(cells, column, hints)
    else:
        cells = _to_text(cells)
        if is_declared_text := identifiers == "all":
            cells = mask_values(cells, [""])  # Stata, SAS and SPSS have no other missing text.
        try:
            column, values = infer_type(cells, hints, identifiers)
        except CellError as error:
            if not (is_declared_text or isinstance(error, IdentifierLikeError)):
                raise  # Other text that fails to parse may be corrupt numbers or dates.
            log = log_info if getattr(error, "is_likely_categorical", False) else log_warning
            log(t"Read column {cells.name!r} as categories, as {error.problem}. {error.hint}")
            column, values = _infer_categories(mask_missing(cells, hints))
            return column, values.astype("category")
        if column.kind == "category":
            return _infer_categories(values)
        values = _postprocess_values(values, cells, column, hints)
    if column.kind != "date":
        return column, downcast_values(values)
    values, placeholders = placeholder_dates.mask_placeholders(values, [])
    return replace(column, placeholders=placeholders), values


def convert_column(cells: pd.Series, column: ColumnType, hints: Hints) -> pd.Series:
    """Convert the cells to a known type. Raise `CellError` if one is invalid."""
    if _DTYPE_KINDS.get(cells.dtype.kind) == column.kind and column.unit != "%":
        values = to_local_time(cells, column.zone) if column.kind == "date" else cells
        return _postprocess_values(values, cells, column, hints)
    if cells.dtype.kind in "iuf":  # Stored numbers format with a point, whatever training had.
        hints = replace(hints, decimal=".")
    cells = _to_text(cells)
    if column.kind == "text":
        return mask_values(cells, ["", *map(str, hints.missing)])
    if column.kind == "category":
        return normalize_categories(mask_missing(cells, hints), column.levels)
    return _postprocess_values(parse_cells(cells, column, hints)[1], cells, column, hints)


def downcast_values(values: pd.Series) -> pd.Series:
    """If no value is missing, cast integral floats to int64 and nullable booleans to bool."""
    if values.dtype.kind == "f":
        numbers = values.to_numpy()
        if is_integral(numbers) and (abs(numbers) < 2**53).all():  # NaN fails the comparison.
            return values.astype("int64")
    return values.astype(bool) if values.dtype.kind == "b" and not values.hasnans else values


def _infer_categories(cells: pd.Series) -> tuple[ColumnType, pd.Series]:
    if is_free_text(cells):
        return ColumnType("text"), cells
    categories = find_categories(cells.dropna())
    return ColumnType("category", levels=categories), normalize_categories(cells, categories)


def _postprocess_values(
    values: pd.Series, cells: pd.Series, column: ColumnType, hints: Hints
) -> pd.Series:
    """Mask sentinel values, and reject values that are out of range."""
    if column.kind == "time":
        return to_times_of_day(values)
    if column.kind == "date":
        if (is_invalid := values.notna() & ~values.dt.year.between(1, 9999)).any():
            years = "the year " + values[is_invalid].dt.year.astype(int).astype(str)
            hint = t"Correct it, or list the column in {Option('drop')}."
            raise CellError(years, "is outside the years 1 to 9999", hint)
        values = placeholder_dates.mask_dates(values, hints.missing)
        if column.placeholders is not None:
            values, _ = placeholder_dates.mask_placeholders(values, column.placeholders)
    if column.kind == "number":
        if hints.missing:
            values = values.mask(values.isin(pd.to_numeric(list(hints.missing), errors="coerce")))
        if (is_infinite := np.isinf(values.to_numpy())).any():
            hint = t"Correct it, or list it in {Option('missing')}."
            raise CellError(cells[is_infinite], "is infinite", hint)
    return values


def _to_text(cells: pd.Series) -> pd.Series:
    text = cells if cells.dtype == TEXT else cells.astype(TEXT)
    return text.str.removesuffix(".0") if cells.dtype.kind == "f" else text
