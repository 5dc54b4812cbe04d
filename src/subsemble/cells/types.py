"""A column's type, the hints that disambiguate its cells, and the errors of parsing."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from subsemble.report import Message, StructuredError
from subsemble.runtime.tags import saved_as


@saved_as("ColumnType")
@dataclass(frozen=True)
class ColumnType:
    """How a column was parsed in training, so that later cells are parsed identically.

    Attributes
    ----------
    kind : "number", "date", "time", "duration", "boolean", "category" for categories whose
        letter case is normalised, or "text" for those that are kept verbatim.
    unit : the unit, currency or percent sign of numbers.
    abbreviated : whether 5k and 5M stand for thousands and millions.
    decimal : the decimal mark, or None if unknown.
    whole : whether all numbers were integers.
    date_order : "dmy" or "mdy", or None if unknown.
    first_year : the start of the 100-year window for two-digit years.
    zone : the time zone that zone-aware times are converted to; by default UTC.
    levels : the canonical text of each category.
    placeholders : the dates that mean "missing". None disables their detection.
    """

    kind: str
    unit: str = ""
    abbreviated: bool = False
    decimal: str | None = None
    whole: bool = False
    date_order: str | None = None
    first_year: int | None = None
    zone: str | None = None
    levels: list[str] = field(default_factory=list)
    placeholders: list[str] | None = None


@dataclass(frozen=True)
class Hints:
    """Context from outside a column: the user's options, and what the rest of the file shows."""

    missing: Sequence[str | float] = ()
    decimal: str | None = None
    date_order: str | None = None
    first_year: int | None = None
    file_decimal: str | None = None  # the decimal mark of the file's other columns
    is_semicolon_delimited: bool = False  # which suggests a decimal comma
    is_workbook: bool = False


class CellError(StructuredError):
    """The first of `cells` cannot be parsed. `hint`, a string or template, says how to fix it."""

    def __init__(self, cells: pd.Series, problem: str, hint: object) -> None:
        self.problem, self.hint = f"{str(cells.iloc[0])!r} {problem}", Message(hint)
        location = f"{cells.index.name} {cells.index[0]}, column {cells.name!r}"
        super().__init__(t"{location}: {self.problem}. {self.hint}")


class IdentifierLikeError(CellError):
    """The cells have a numeric prefix, but may be ids. The caller reads them as categories.

    `is_likely_categorical` marks the nearly certain cases, such as postcodes.
    """

    def __init__(
        self, cells: pd.Series, problem: str, hint: object, *, is_likely_categorical: bool
    ) -> None:
        super().__init__(cells, problem, hint)
        self.is_likely_categorical = is_likely_categorical
