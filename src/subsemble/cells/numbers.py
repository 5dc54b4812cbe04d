"""Parse numbers: 1234.5, 1.234,5, 1 234,5, (12), 12 kg, $12, 12%, 1.5M."""

import re
import unicodedata
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from subsemble.cells.text import extract, keep_where, matches, normalize, substitute, try_cast
from subsemble.cells.types import CellError, ColumnType, Hints
from subsemble.report import Option

# The integer part may have groups of three digits or, as in India, of two before the last three.
_NUMBER_BY_MARK = {
    mark: rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+{indian})(?:[{mark}]\d*)?"
    rf"|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    for mark, group, indian in ((".", ",", r"|[1-9]\d?(?:,\d\d)+,\d{3}"), (",", ".", ""))
}
NUMBER = f"(?:{'|'.join(_NUMBER_BY_MARK.values())})"
CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺]|USD|EUR|GBP|CHF|JPY|INR|CAD|AUD|Rs\.?)"
UNIT = r"(?:[%+]|(?:[A-Za-z$/]|[^\x00-\x7f])(?:[\w/$]|[^\x00-\x7f]){0,9})"
_MULTIPLIERS = {"[kK]": 1e3, "M": 1e6, "B|bn": 1e9}
_MULTIPLIER = f"(?:{'|'.join(_MULTIPLIERS)})"
_POINT_CURRENCIES = ("$", "£", "¥", "₹")


def parse_plain_numbers(
    cells: pd.Series, column: ColumnType, hints: Hints
) -> tuple[ColumnType, pd.Series] | None:
    """The fast path. Return None unless every cell is a bare number without digit grouping."""
    mark = hints.decimal or hints.file_decimal or column.decimal
    if not _is_point_decimal(mark, hints):
        if cells.str.contains(".", regex=False).any():
            return None
        if find_decimal_marks(cells.iloc[:100]) == [","]:
            cells, mark = cells.str.replace(",", ".", regex=False), ","
    numbers = try_cast(cells, pa.float64())
    return None if numbers is None else (replace(column, decimal=mark), numbers)


def infer_number_type(cells: pd.Series) -> ColumnType:
    """Infer the unit and the abbreviations with which most cells parse as numbers."""
    cells = normalize(cells)
    currencies = extract(cells, rf"[-+(]?({CURRENCY}) ?[-(]?[\d.,].*")
    suffixed = cells[~matches(cells, rf"{NUMBER}{_MULTIPLIER}?")]
    suffixes = extract(suffixed, rf"\(?{NUMBER}{_MULTIPLIER}?? ?({UNIT})\)?")
    # Accounting formats put the currency on only some rows, and zero often has no unit.
    currencies = pd.concat([currencies, suffixes[matches(suffixes, CURRENCY)]])
    n_nonzero = (~matches(cells, r"0[.,]?0*")).sum()
    unit = ""
    if len(currencies):
        unit = currencies.mode().iloc[0]
    elif len(suffixes) and (suffixes == suffixes.mode().iloc[0]).sum() > n_nonzero / 2:
        unit = suffixes.mode().iloc[0]
    # Without a currency, the B of 12B is more likely part of an address than a billion.
    multiplier = _MULTIPLIER if len(currencies) else "[kKM]"
    is_abbreviated = matches(_strip_unit(cells, unit), NUMBER + multiplier).any()
    return ColumnType("number", unit, abbreviated=bool(is_abbreviated))


def match_numbers(cells: pd.Series, column: ColumnType) -> np.ndarray:
    return matches(_split_multiplier(cells, column)[0], NUMBER)


def find_decimal_marks(cells: pd.Series) -> list[str]:
    """Return the decimal marks that some cell requires, the more frequent first."""
    point, comma = (matches(cells, pattern) for pattern in _NUMBER_BY_MARK.values())
    counts = {".": (point & ~comma).sum(), ",": (comma & ~point).sum()}
    return sorted((mark for mark in counts if counts[mark]), key=lambda mark: -counts[mark])


def parse_numbers(
    cells: pd.Series, column: ColumnType, hints: Hints
) -> tuple[ColumnType, pd.Series]:
    """Return the type with its decimal mark, and the values. An invalid cell becomes NaN."""
    digits, factors = _split_multiplier(cells, column)
    mark = next(iter(find_decimal_marks(digits)), hints.decimal)
    mark = mark or _choose_decimal_mark(cells, digits, column, hints)
    digits = keep_where(digits, matches(digits, _NUMBER_BY_MARK[mark or "."]))
    digits = substitute(substitute(digits, rf"[^-+\deE{mark or '.'}]|^\+", ""), ",", ".")
    numbers = digits.astype("float64[pyarrow]").astype("float64") * factors
    if column.unit == "%":
        numbers = _convert_percentages(cells, numbers, hints)
    return replace(column, decimal=mark), numbers


def is_integral(numbers: np.ndarray) -> bool:
    """Return whether all are integers. Checking the first 100 lets most columns exit early."""
    return not any((np.floor(part) < part).any() for part in (numbers[:100], numbers))


def _choose_decimal_mark(
    cells: pd.Series, digits: pd.Series, column: ColumnType, hints: Hints
) -> str | None:
    """Choose the decimal mark of a column in which every cell is ambiguous, as 1,234 is."""
    known = {hints.file_decimal, column.decimal} - {None}
    if not known and column.unit in _POINT_CURRENCIES and not hints.is_semicolon_delimited:
        return "."
    is_number, has_comma = matches(digits, NUMBER), matches(digits, ".*,.*")
    is_ambiguous = is_number & has_comma
    if not _is_point_decimal(None, hints):
        is_ambiguous |= is_number & matches(digits, r".*\..*")
    # Even if other columns have decimal commas, 1,360 in a column with 950 may be an integer.
    has_integers = column.whole or (not column.decimal and (is_number & ~has_comma).any())
    may_be_thousands = known == {","} and has_comma.any() and has_integers
    if is_ambiguous.any() and (len(known) != 1 or may_be_thousands):
        hint = t"Set {Option('decimal')} to '.' or ','."
        raise CellError(cells[is_ambiguous], "may have decimals or thousands", hint)
    return hints.file_decimal or column.decimal


def _is_point_decimal(mark: str | None, hints: Hints) -> bool:
    # Where commas are decimal marks, files are separated by semicolons and 1.234 may be 1234.
    return mark == "." if mark else not hints.is_semicolon_delimited


def _convert_percentages(cells: pd.Series, numbers: pd.Series, hints: Hints) -> pd.Series:
    """Convert 12% to 0.12. A number without the sign could be a percentage or a fraction."""
    has_sign = matches(normalize(cells), ".*%.*")
    # A workbook stores 12% as 0.12: the sign is only its display format.
    max_unsigned = 1 if hints.is_workbook else 0
    is_sentinel = numbers.isin(pd.to_numeric(list(hints.missing), errors="coerce"))
    is_ambiguous = ~has_sign & (numbers.abs() > max_unsigned) & ~is_sentinel
    if is_ambiguous.any():
        raise CellError(cells[is_ambiguous], "lacks the % sign of this column", "Add the sign.")
    return numbers.mask(has_sign, numbers / 100)


def _split_multiplier(cells: pd.Series, column: ColumnType) -> tuple[pd.Series, np.ndarray]:
    """Return each number with a leading sign and no unit, and the factor of a suffix such as k."""
    digits = _strip_unit(normalize(cells), column.unit)
    digits = substitute(digits, r"^\((.*)\)$|^(.+)-$", r"-\1\2")
    factors = np.ones(len(cells))
    if column.abbreviated:
        for suffix, factor in _MULTIPLIERS.items():
            factors[matches(digits, f".*(?:{suffix})")] = factor
        digits = substitute(digits, f"{_MULTIPLIER}$", "")
    return digits, factors


def _strip_unit(cells: pd.Series, unit: str) -> pd.Series:
    if not unit:
        return cells
    unit = re.sub(r"[$+.]", r"\\\g<0>", unicodedata.normalize("NFKC", unit))
    if len(unit) > 3 and unit.isalpha():  # A word has a singular and a plural, unlike m and ms.
        unit = f"{unit.removesuffix('s')}s?"
    return substitute(cells, rf"^([-+(]?){unit} *| *{unit}([-)]?)$", r"\1\2")
