"""Read Weka's attribute-relation file format (ARFF), dense or sparse."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date

import pandas as pd

from subsemble.cells.text import TEXT
from subsemble.cells.types import CellError
from subsemble.files.declared import Declarations
from subsemble.files.messages import TableError
from subsemble.files.names import deduplicate_names

WEIGHT_COLUMN = "instance_weight"

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*")
# Weka separates values at commas and spaces. Other writers do not quote values with spaces.
_WORD = re.compile(rf"{_QUOTED}|[^\s,]+")
_PHRASE = re.compile(rf"{_QUOTED}|[^\s,](?:[^,]*[^\s,])?")
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{|\w+)\s*(.*)")
_WEIGHT = re.compile(r"(.*[^\s,])[\s,]+\{\s*([^\s{}]+)\s*\}")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_NUMERIC = ("numeric", "real", "integer")
_TYPES = (*_NUMERIC, "{", "string", "date", "relational")
# Maps the letters of Java's SimpleDateFormat to strptime directives.
_DATE_CODES = {"yy": "%y", "y": "%Y", "M": "%m", "MMM": "%b", "MMMM": "%B", "d": "%d", "D": "%j"}
_DATE_CODES |= {"H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p", "E": "%a"}
_DATE_CODES |= {"EEEE": "%A", "Z": "%z", "X": "%z", "z": "%Z"}

type Lines = Iterator[tuple[int, str]]  # line numbers, and text without comments


@dataclass
class _Attribute:
    name: str
    type: str  # in lower case; "{" if it is nominal
    argument: str  # the nominal values, or the date pattern

    @property
    def omitted_value(self) -> str:
        """The value that a sparse row omits: 0, or the first nominal value."""
        if self.type == "{":
            pattern = _PHRASE if "," in self.argument else _WORD
            return next(iter(pattern.findall(self.argument.removesuffix("}"))), "?")
        return "0" if self.type in _NUMERIC else "?"


def read_arff(file: Iterable[str], declarations: Declarations) -> pd.DataFrame:
    """Return the table, indexed by line number, and add its column types to `declarations`."""
    lines = _strip_comments(file)
    attributes = _read_header(lines)
    omitted = [attribute.omitted_value for attribute in attributes]
    rows, weights = {}, {}
    for line_number, line in lines:
        if line.endswith("}") and (weighted := _WEIGHT.fullmatch(line)):
            line, weights[line_number] = weighted.groups()
        rows[line_number] = _split_row(line, line_number, omitted)
    index = pd.Index(rows, name="line")
    cells = pd.DataFrame(list(rows.values()), index, range(len(attributes)), TEXT)
    if weights:
        cells[len(attributes)] = pd.Series(weights, dtype=TEXT).reindex(index).fillna("1")
        attributes.append(_Attribute(WEIGHT_COLUMN, "numeric", ""))
    cells.columns = deduplicate_names([attribute.name for attribute in attributes])
    if weights:
        declarations[cells.columns[-1]] = "weight"
    columns = {}
    for (name, column), attribute in zip(cells.items(), attributes, strict=True):
        if attribute.type in ("{", "relational"):
            declarations[name] = "category" if attribute.type == "{" else "unreadable"
        columns[name] = _convert_column(column, attribute)
    return pd.DataFrame(columns)


def _strip_comments(file: Iterable[str]) -> Lines:
    for line_number, line in enumerate(file, start=1):
        if "%" in line and (content := _BEFORE_COMMENT.match(line)):
            line = content[0]
        if line := line.strip():
            yield line_number, line


def _read_header(lines: Lines) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    depth = 0
    for line_number, line in lines:
        keyword = line.split()[0].lower()
        if keyword == "@data" and attributes:
            return attributes
        match = _ATTRIBUTE.fullmatch(line)
        if match and (type_name := match[2].lower()) in _TYPES:
            argument, is_nominal = match[3], type_name == "{"
            while is_nominal and not argument.endswith("}") and (next_line := next(lines, None)):
                argument += next_line[1]
            if not depth:  # The attributes nested in a relational one are not columns.
                attributes.append(_Attribute(_unquote(match[1]), type_name, argument))
            depth += type_name == "relational"
        elif keyword == "@end":
            depth -= 1
        elif keyword != "@relation":
            raise TableError(f"the file cannot be read as ARFF: invalid header line {line_number}.")
    raise TableError("the file cannot be read as ARFF: it has no @data line.")


def _split_row(line: str, line_number: int, omitted: list[str]) -> list[str]:
    width = len(omitted)
    if not line.startswith("{"):
        if len(cells := _WORD.findall(line)) != width:
            cells = _PHRASE.findall(line)
        if len(cells) != width:
            raise TableError(f"line {line_number} has {len(cells)} values, for {width} attributes.")
        return cells
    cells, words = omitted.copy(), _WORD.findall(line[1:].removesuffix("}"))
    indices = words[::2]
    if len(words) % 2 or not all(index.isdecimal() and int(index) < width for index in indices):
        raise TableError(f"line {line_number} must hold index-value pairs with index < {width}.")
    for index, value in zip(indices, words[1::2], strict=True):
        cells[int(index)] = value
    return cells


def _unquote(word: str) -> str:
    if len(word) < 2 or word[0] not in "'\"" or word[-1] != word[0]:
        return word
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), word[1:-1])


def _convert_column(cells: pd.Series, attribute: _Attribute) -> pd.Series:
    cells = cells.mask(cells == "?")
    if cells.str.startswith(("'", '"')).any():
        cells = cells.map(_unquote, na_action="ignore").astype(TEXT)
    pattern = _unquote(attribute.argument)
    if attribute.type in _NUMERIC:
        values, expected = pd.to_numeric(cells, errors="coerce").astype(float), "a number"
    elif attribute.type == "date" and re.search("[yMd]", pattern):
        values, expected = _parse_dates(cells, pattern), f"a date in the pattern {pattern!r}"
    else:  # Type inference runs later, and also handles ISO 8601 and times of day.
        return cells
    if (is_invalid := values.isna() & cells.notna() & cells.str.lower().ne("nan")).any():
        raise CellError(cells[is_invalid], f"is not {expected}", "Correct it, or write ?.")
    return values


def _parse_dates(cells: pd.Series, pattern: str) -> pd.Series:
    def translate_field(part: re.Match[str]) -> str:
        if part[0].startswith("'"):
            return part[0][1:-1] or "'"
        if (code := _DATE_CODES.get(part[0], _DATE_CODES.get(part[0][0]))) is None:
            raise CellError(cells, f"has the unsupported date pattern {pattern!r}", "Use ISO 8601.")
        return code

    date_format = re.sub(r"'[^']*'|([A-Za-z])\1*", translate_field, pattern)
    dates = pd.to_datetime(cells, format=date_format, exact=False, errors="coerce", utc=True)
    if "%y" in date_format:  # Java uses the 100-year window that ends 20 years from now.
        dates = dates.mask(dates.dt.year > date.today().year + 20, dates - pd.DateOffset(years=100))
    return dates.dt.tz_localize(None).dt.as_unit("us")
