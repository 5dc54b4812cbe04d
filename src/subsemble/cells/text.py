"""String operations on a column, in Arrow, because pandas is many times slower at them."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

TEXT = pd.StringDtype("pyarrow", na_value=np.nan)  # This is "str" from pandas 3 on.

MISSING = {"", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "NaT", r"\N"}
MISSING |= {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
# These can name a category, so they count as missing only among numbers, dates and booleans.
PLACEHOLDERS = {"none", "na", "n/a", "n.a.", "nan", "null", ".", "..", "...", "-", "--"}
PLACEHOLDERS |= {"\N{EN DASH}", "\N{EM DASH}"}


def format_cell(value: object) -> str:
    """Format a stored value as text that parses unambiguously."""
    text = str(value).strip()
    if not isinstance(value, float):
        return text
    # 1.234 could have a thousands separator, but 1.2340 cannot.
    return f"{text}0" if text[-4:-3] == "." and "e" not in text else text.removesuffix(".0")


def try_cast(cells: pd.Series, dtype: pa.DataType) -> pd.Series | None:
    """Cast with Arrow's strict parser. Return None if any cell is not in its standard format."""
    text = pa.array(cells.array)
    try:
        text[:100].cast(dtype)  # Fail early: Arrow raises only after a slow pass over all cells.
        values = text.cast(dtype)
    except pa.ArrowInvalid:
        return None
    return pd.Series(values.to_numpy(zero_copy_only=False), cells.index, name=cells.name)


def mask_values(cells: pd.Series, values: Collection[str]) -> pd.Series:
    """Set the cells that equal one of `values` to missing."""
    found = pc.is_in(pa.array(cells.array), pa.array(values, pa.large_string()))
    return keep_where(cells, ~_to_mask(found)) if pc.any(found).as_py() else cells


def keep_where(cells: pd.Series, condition: np.ndarray) -> pd.Series:
    """Set the cells where `condition` is False to missing."""
    return _wrap_like(cells, pc.if_else(pa.array(condition), pa.array(cells.array), None))


def is_placeholder(cells: pd.Series) -> np.ndarray:
    lower = pc.ascii_lower(pa.array(cells.array))
    return _to_mask(pc.is_in(lower, pa.array(PLACEHOLDERS, pa.large_string())))


def matches(cells: pd.Series, pattern: str) -> np.ndarray:
    """Return whether each cell fully matches `pattern`. A missing cell does not."""
    return _to_mask(pc.match_substring_regex(pa.array(cells.array), f"^(?:{pattern})$"))


def substitute(cells: pd.Series, pattern: str, replacement: str) -> pd.Series:
    text = pc.replace_substring_regex(pa.array(cells.array), pattern, replacement)
    return _wrap_like(cells, text)


def extract(cells: pd.Series, pattern: str) -> pd.Series:
    """Return the only group of `pattern`, for the cells that fully match it."""
    return substitute(cells[matches(cells, pattern)], f"^(?:{pattern})$", r"\1")


def normalize(cells: pd.Series) -> pd.Series:
    """Convert to ASCII digits, spaces, minus signs and apostrophes."""
    text = pa.array(cells.array)
    if pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        return cells
    text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "\N{MINUS SIGN}", "-")
    return _wrap_like(cells, pc.replace_substring(text, "\N{RIGHT SINGLE QUOTATION MARK}", "'"))


def _to_mask(mask: pa.Array) -> np.ndarray:
    return mask.fill_null(False).to_numpy(zero_copy_only=False)


def _wrap_like(cells: pd.Series, text: pa.Array) -> pd.Series:
    return pd.Series(TEXT.__from_arrow__(text), cells.index, name=cells.name, copy=False)
