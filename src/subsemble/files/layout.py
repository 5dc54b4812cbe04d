"""Find the table among a file's first lines: its separator, its header and its first row."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import dropwhile, islice, pairwise
from statistics import mode

from subsemble.cells.numbers import CURRENCY, NUMBER, UNIT
from subsemble.cells.text import MISSING, PLACEHOLDERS
from subsemble.files.delimited import split_lines
from subsemble.files.header import is_incomplete, make_column_names
from subsemble.files.messages import TableError, log_info, log_warning
from subsemble.files.rows import Row, is_empty
from subsemble.report import Option

HEAD_LINES = 100  # The layout is inferred from this many lines.
_OTHER_SEPARATOR = re.compile(r"[;|\t]|,(?! )|\S  +\S")
_NUMBER = re.compile(NUMBER)
_AMOUNT = re.compile(rf"[-(]?{CURRENCY}? ?{NUMBER} ?{UNIT}?[-)]?")


def find_separator(lines: list[str], trained: str | None) -> str:
    """Choose the separator that gives most lines the same cell count and no other separators."""
    name, *below = [_normalize_cell(line) for line in lines if line.strip()] or [""]
    has_one_name = not re.search(r"[,;|\t]", name)
    if has_one_name and any("," in line for line in below) and all(map(_AMOUNT.fullmatch, below)):
        return ";"  # In a single column of numbers such as 1,5, the comma is a decimal mark.

    def has_other_separator(cell: str) -> bool:
        return bool(_OTHER_SEPARATOR.search(cell)) and not _AMOUNT.fullmatch(_normalize_cell(cell))

    def score_separator(separator: str) -> float:
        rows = [cells for _, cells in split_lines(lines, separator, strict=False) if any(cells)]
        width = mode(map(len, rows)) if rows else 0
        regular_rows = [cells for cells in rows if len(cells) == width > 1]
        return sum(1 / (1 + sum(map(has_other_separator, cells))) for cells in regular_rows)

    return max(dict.fromkeys("\t;,| " + (trained or "")), key=score_separator)


def find_table(rows: Iterable[Row], header_line: int | None) -> tuple[list[str], int] | None:
    """Return the column names and the first data line's number, or None if there are no data."""
    head = islice(dropwhile(is_empty, rows), HEAD_LINES + (header_line or 0))
    filled = [row for row in head if not is_empty(row)]
    if not filled:
        return None
    filled = _skip_qualtrics_rows(filled, header_line)
    numeric = _find_numeric_columns(filled)
    lines = [line for line, _ in filled]
    if header_line is None:
        first, last = _find_header(filled, numeric)
    elif header_line in lines:
        first, last = lines.index(header_line), lines.index(header_line) + 1
    elif header_line:
        raise TableError(t"line {header_line} is empty, so it cannot be the {Option('header')}.")
    else:
        first = last = 0

    if first == last:
        if header_line is None:
            log_warning(t"Found no header: the columns are column_1, etc. See {Option('header')}.")
    elif _has_lower_row(filled[first:], numeric):
        last += 1
    elif header_line is None and first and _has_upper_row(filled[first - 1 :]):
        first -= 1
    if first:
        log_info(f"Skipped {first} line(s) above the table, from {filled[0][1][0]!r}.")
    data = filled[last:]
    return (make_column_names(filled[first:last], data), data[0][0]) if data else None


def _skip_qualtrics_rows(rows: list[Row], header_line: int | None) -> list[Row]:
    """Qualtrics writes the questions, and then their import IDs as JSON, under the names."""
    for index, (_, cells) in enumerate(rows[:3]):
        if index and sum(cell.startswith('{"ImportId"') for cell in cells) > len(cells) / 2:
            header = [row for row in rows[:index] if row[0] == (header_line or rows[0][0])]
            log_info(f"Skipped the Qualtrics questions and import IDs, to line {rows[index][0]}.")
            return (header or rows[:1]) + rows[index + 1 :]
    return rows


def _find_wide_rows(rows: list[Row]) -> list[int]:
    """Return the positions of the rows that have too many non-empty cells to be titles."""
    width = max(_count_filled(cells) for _, cells in rows)
    return [i for i, (_, cells) in enumerate(rows) if _count_filled(cells) > width / 2]


def _find_numeric_columns(rows: list[Row]) -> list[int]:
    wide = [rows[i][1] for i in _find_wide_rows(rows)]
    counts = Counter(j for cells in wide for j, cell in enumerate(cells) if _is_number(cell))
    return [j for j, count in counts.items() if count >= (len(wide) - 1) / 2]


def _find_header(rows: list[Row], numeric: list[int]) -> tuple[int, int]:
    """Return the header's start and stop positions, which are equal if there is no header."""

    def is_data(i: int) -> bool:
        values = _select_values(rows[i][1], numeric)
        return sum(map(_is_number, values)) > len(values) / 2

    wide = _find_wide_rows(rows)
    above_data = wide[: next((n for n, i in enumerate(wide) if is_data(i)), len(wide))]
    if above_data:
        # Titles fill fewer cells than the header, and names of groups of columns repeat.
        best = max(above_data, key=lambda i: _count_filled(list(dict.fromkeys(rows[i][1]))))
        if not numeric and _count_filled(rows[wide[0]][1]) >= _count_filled(rows[best][1]):
            best = wide[0]  # In an all-text table, the row without duplicates may be data.
        return best, best + 1

    first, cells = wide[0], rows[wide[0]][1]
    has_name = not all(map(_is_number, _select_values(cells, numeric)))
    if has_name or _is_name_sequence([cell.strip() for cell in cells if _is_number(cell)]):
        return first, first + 1
    return first, first


def _has_lower_row(rows: list[Row], numeric: list[int]) -> bool:
    """Return whether the row below the header holds names or units rather than data."""
    if len(rows) < 3 or not _is_adjacent(rows[0], rows[1]):
        return False
    (_, header), (_, second), data = rows[0], rows[1], rows[2:]
    values = _select_values(second, numeric)
    words = [cell for cell in values if cell.lower() not in PLACEHOLDERS]
    # One word among numbers may be a typo, unless the header needs a second row anyway.
    is_typo = len(values) == 1 and values[0].isalpha() and not is_incomplete(header, data)
    if is_typo or not words or any(_AMOUNT.fullmatch(_normalize_cell(cell)) for cell in second):
        return False
    names = {(j, c) for j, c in enumerate(second) if c.strip() not in MISSING | PLACEHOLDERS}
    return all(names.isdisjoint(enumerate(cells)) for _, cells in data)


def _has_upper_row(rows: list[Row]) -> bool:
    """Return whether the row above an incomplete header holds names rather than a title."""
    (_, upper), (_, header), data = rows[0], rows[1], rows[2:]
    has_names = len(upper) == len(header) and _count_filled(upper) > 1
    return has_names and _is_adjacent(rows[0], rows[1]) and is_incomplete(header, data)


def _is_adjacent(upper: Row, lower: Row) -> bool:
    return lower[0] <= upper[0] + 1 + "".join(upper[1]).count("\n")


def _select_values(cells: list[str], columns: list[int]) -> list[str]:
    found = [cells[j].strip() for j in columns if j < len(cells)]
    return [cell for cell in found if cell not in MISSING]


def _is_name_sequence(numbers: list[str]) -> bool:
    """Return whether these are consecutive column names, such as 0, 1, 2 or 2019, 2020, 2021."""
    if len(numbers) < 3 or not all(map(str.isdecimal, numbers)):
        return False
    starts_like_names = numbers[0] == "0" or len(numbers[0]) == 4 or len(numbers) > 5
    return starts_like_names and all(int(b) == int(a) + 1 for a, b in pairwise(numbers))


def _count_filled(cells: list[str]) -> int:
    """Count the non-empty cells. The first always counts: it is empty above row names."""
    return 1 + sum(map(bool, map(str.strip, cells[1:])))


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(_normalize_cell(cell)))


def _normalize_cell(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip()
