"""Parse text cells as values of a known type."""

import numpy as np
import pandas as pd
import pyarrow as pa

from subsemble.cells.dates import SERIAL_DATE, parse_dates
from subsemble.cells.numbers import parse_numbers, parse_plain_numbers
from subsemble.cells.text import MISSING, is_placeholder, mask_values, matches, try_cast
from subsemble.cells.times import parse_durations
from subsemble.cells.types import CellError, ColumnType, Hints
from subsemble.report import Option

_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}


def mask_missing(cells: pd.Series, hints: Hints) -> pd.Series:
    return mask_values(cells, [*MISSING, *map(str, hints.missing)])


def parse_cells(cells: pd.Series, column: ColumnType, hints: Hints) -> tuple[ColumnType, pd.Series]:
    """Return the type with the decimal mark used, and the values. Raise `CellError` if invalid."""
    cells = mask_missing(cells, hints)
    is_bare_number = column.kind == "number" and column.unit != "%"
    if is_bare_number and (plain := parse_plain_numbers(cells, column, hints)):
        return plain
    if column.kind == "date" and (times := try_cast(cells, pa.timestamp("us"))) is not None:
        return column, times

    # Other formats are slow to parse, so each distinct cell is parsed once.
    codes, _ = cells.factorize(use_na_sentinel=False)
    distinct = cells.iloc[np.unique(codes, return_index=True)[1]]
    if column.kind == "number":
        column, values = parse_numbers(distinct, column, hints)
    elif column.kind == "date":
        values = parse_dates(distinct, column, hints)
    elif column.kind == "boolean":
        values = distinct.str.lower().map(_BOOLEANS).astype("boolean")
    else:
        values = parse_durations(distinct)
    is_invalid = values.isna().to_numpy() & distinct.notna().to_numpy() & ~is_placeholder(distinct)

    if is_invalid.any():
        raise make_type_error(distinct[is_invalid], column)
    return column, values.iloc[codes].set_axis(cells.index)


def make_type_error(cells: pd.Series, column: ColumnType) -> CellError:
    expected = f"{column.kind} in {column.unit}" if column.unit else column.kind
    hint = t"Correct it, add it to {Option('missing')}, or fit with the column in {Option('text')}."
    if column.kind == "date" and matches(cells, SERIAL_DATE)[0]:
        hint = t"If it is a spreadsheet's serial number, format the column as dates there."
    return CellError(cells, f"is not a {expected}, which this column holds", hint)
