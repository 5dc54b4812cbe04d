"""The options of the table reader."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import NoReturn

from subsemble.files.messages import TableError
from subsemble.report import Option


@dataclass(frozen=True)
class Dialect:
    """The format of a training file, which later files are assumed to share."""

    separator: str | None = None
    encoding: str | None = None  # None for Unicode


@dataclass(frozen=True)
class ReadOptions:
    """Each option overrides something that is otherwise inferred from the file.

    Attributes
    ----------
    missing : additional values that mean "missing", such as -200.
    text : columns to keep as text, verbatim.
    number : columns of digits to parse as numbers, although they look like identifiers.
    drop : columns to skip.
    keep : columns to read although they are the index of a pandas DataFrame.
    separator : one character; a space stands for any run of spaces and tabs.
    decimal : "." or ",", for ambiguous numbers such as 1,234.
    date_order : "dmy" or "mdy", for dates such as 01/02/2024.
    first_year : the start of the 100-year window for two-digit years.
    header : the line that holds the column names, or 0 if none does.
    encoding : any of Python's codecs.
    sheet : the name of a workbook's sheet.
    trained : the dialect of a model's training file.
    """

    missing: Sequence[str | float] = ()
    text: Sequence[str] = ()
    number: Sequence[str] = ()
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    separator: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    first_year: int | None = None
    header: int | None = None
    encoding: str | None = None
    sheet: str | None = None
    trained: Dialect = Dialect()

    def __post_init__(self) -> None:
        for name in ("missing", "text", "number", "drop", "keep"):
            if isinstance(value := getattr(self, name), str | Real):  # A string is one value.
                object.__setattr__(self, name, [value])
        if self.separator is not None and len(self.separator.encode()) != 1:
            self._reject_option("separator", "one ASCII character")
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            self._reject_option("encoding", "a Python codec such as cp1250")
        if self.decimal not in (None, ".", ","):
            self._reject_option("decimal", "'.' or ','")
        if self.date_order not in (None, "dmy", "mdy"):
            self._reject_option("date_order", "'dmy' or 'mdy'")
        if self.first_year is not None and not 1000 <= self.first_year <= 9000:
            self._reject_option("first_year", "a year from 1000 to 9000")

    def _reject_option(self, name: str, expected: str) -> NoReturn:
        actual = getattr(self, name)
        raise TableError(t"{Option(name)} must be {expected}, got {actual!r}.") from None
