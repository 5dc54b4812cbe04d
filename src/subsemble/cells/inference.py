"""Infer the type of a column of text."""

import re
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from subsemble.cells import dates, numbers, times
from subsemble.cells.numbers import CURRENCY, UNIT
from subsemble.cells.parsing import make_type_error, mask_missing, parse_cells
from subsemble.cells.text import PLACEHOLDERS, is_placeholder, matches, normalize, try_cast
from subsemble.cells.types import ColumnType, Hints, IdentifierLikeError
from subsemble.report import Option

# Which all-digit columns are identifiers: all, those with leading zeros, or none.
type IdentifierPolicy = Literal["all", "padded", "none"]

MAX_ORDINAL_VALUES = 12  # So few distinct values may be an ordinal scale: 0, 1, 2, 3+.
_SAMPLE_SIZE = 2_000
_FIRST_DIGIT = rf"[-+(<>=~≤≥ ]*{CURRENCY}?[-( ]*[.,]?\d"
_AMOUNT = rf"{_FIRST_DIGIT}[\d.,' ]*"
# One or two amounts, such as "5 ft 11 in" or "$10-$20". With a capital, 12A is an identifier.
_MEASUREMENT = rf"{_AMOUNT}(?:{UNIT})?(?:(?: ?- ?| | to ){_AMOUNT}(?:{UNIT})?)?"
_IDENTIFIER = r"[\d -]+[A-Z]?|[\da-f]{6,}|\d+[A-Z]\w*"


def infer_type(
    cells: pd.Series, hints: Hints, codes: IdentifierPolicy
) -> tuple[ColumnType, pd.Series]:
    """Return the inferred type and the parsed values. Categories remain text.

    If most cells start like numbers or dates, all are parsed or a `CellError` is raised.
    """
    known = mask_missing(cells, hints)
    if plain := numbers.parse_plain_numbers(known, ColumnType("number"), hints):
        column, values = plain
    elif (values := try_cast(known, pa.timestamp("us"))) is not None:
        column = ColumnType("date", date_order=hints.date_order, first_year=hints.first_year)
    else:
        column = _infer_text_type(known.dropna(), hints)
        if column.kind == "category":
            return column, known
        column, values = parse_cells(known, column, hints)
    if column.kind == "number" and numbers.is_integral(values.to_numpy()):
        column = replace(column, whole=True)
        if codes != "none":
            _reject_identifiers(cells, values, codes)
    if column.kind == "date" and not hints.first_year:
        column = dates.set_century_window(values, column)
    return column, values


def is_mostly_number_like(cells: pd.Series) -> bool:
    """Return whether more than half of the cells start like a number."""
    return bool(_match_number_prefix(cells).sum() > len(cells) / 2)


def _match_number_prefix(cells: pd.Series) -> np.ndarray:
    return matches(normalize(cells), f"(?s){_FIRST_DIGIT}.*")


def _infer_text_type(cells: pd.Series, hints: Hints) -> ColumnType:
    sample = cells
    if len(cells) > _SAMPLE_SIZE:
        rows = np.random.default_rng(0).choice(len(cells), _SAMPLE_SIZE, replace=False)
        sample = cells.iloc[np.sort(rows)]
    distinct = {cell.lower() for cell in sample.unique().tolist()} - PLACEHOLDERS
    if distinct and distinct <= {"true", "false"}:
        return ColumnType("boolean")
    if not re.search(r"\d", "".join(distinct)):
        return ColumnType("category")

    sample = sample[~is_placeholder(sample)]
    is_date = dates.match_dates(sample)
    # A spreadsheet may have converted only some of the dates to serial numbers.
    if is_date.any() and _is_dominant(is_date | matches(sample, dates.SERIAL_DATE), sample):
        return dates.infer_date_type(cells.drop_duplicates(), hints)
    if not _match_number_prefix(sample).any():
        return ColumnType("category")
    if _is_dominant(times.match_times(sample), sample):
        return ColumnType(times.infer_time_kind(cells.drop_duplicates()))

    is_ordinal = len(distinct) <= MAX_ORDINAL_VALUES
    are_labels = is_ordinal and matches(sample, r"\d+[A-Za-z+]+").mean() > 0.5  # such as 1st or 4WD
    column = numbers.infer_number_type(sample)
    is_number = numbers.match_numbers(sample, column)
    if _is_dominant(is_number, sample) and not are_labels:
        return column
    if not is_mostly_number_like(sample):
        return ColumnType("category")
    invalid = sample if is_number.all() else sample[~is_number]
    is_measurement = matches(normalize(sample), _MEASUREMENT) & ~matches(sample, _IDENTIFIER)
    if not is_ordinal and is_measurement.mean() > 0.5:
        raise make_type_error(invalid, column)
    hint = t"If it holds numbers or dates, correct such cells or list them in {Option('missing')}."
    raise IdentifierLikeError(
        invalid, "is not a plain number", hint, is_likely_categorical=is_ordinal
    )


def _is_dominant(is_match: np.ndarray, sample: pd.Series) -> bool:
    """Return whether the unmatched cells are rare enough to be typos or missing-value markers."""
    exceptions = sample[~is_match]
    if sample[is_match].nunique() <= MAX_ORDINAL_VALUES:
        return len(exceptions) <= max(2, len(sample) / 100) and len(exceptions) < len(sample) / 2
    return len(exceptions) <= len(sample) / 5 or exceptions.nunique() <= 3


def _reject_identifiers(cells: pd.Series, values: pd.Series, codes: IdentifierPolicy) -> None:
    """Digits are identifiers if they are zero-padded, or if the file declares them as text."""
    hint = t"If it holds quantities, list it in {Option('number')}."
    # Two digits, as in 01 to 12, are usually months, days or hours.
    zero_prefixed = cells[cells.str.startswith("0")]
    padded = zero_prefixed[matches(zero_prefixed, r"0+[1-9]\d+|00+[1-9]")]
    if len(padded) and matches(cells[values.notna()], r"\d+").all():
        raise IdentifierLikeError(padded, "has a leading zero", hint, is_likely_categorical=True)
    if codes == "all" and values.notna().any() and matches(cells.dropna(), r"-?\d+").all():
        is_ordinal = values.nunique() <= MAX_ORDINAL_VALUES
        integers = cells[values.notna()]
        raise IdentifierLikeError(
            integers, "is stored as text", hint, is_likely_categorical=is_ordinal
        )
