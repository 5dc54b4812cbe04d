"""Split delimited text into cells: the first lines with `csv`, and the data rows with Arrow."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import ConvertOptions, InvalidRow, ParseOptions, ReadOptions, read_csv

from subsemble.files.messages import TableError
from subsemble.files.rows import Chunk, Row, get_chunk_size, make_chunk, to_text_frame

_QUOTED = r'"(?:[^"]++|"")*+"'
_CELL_LENGTH = 8  # a typical number of characters, for the block size
_MAX_CELL_LINES = 10_000

# The default limit is 131,072 characters per cell. 2**31 - 1 is the maximum on Windows.
csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))


def split_lines(lines: Iterable[str], separator: str, strict: bool = True) -> Iterator[Row]:
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        if strict:
            raise _make_quote_error(line) from None


def iter_text_chunks(file: IO[str], separator: str, names: list[str], line: int) -> Iterator[Chunk]:
    """Read the data rows, which start at line number `line`."""
    size = _CELL_LENGTH * len(names) * get_chunk_size(len(names))
    for _ in range(line - 1):
        file.readline()
    while text := _strip_padding(file.read(size) + file.readline(), separator):
        while (offset := _find_open_quote(text, separator)) is not None:
            # A cell with line breaks may continue past the end of the block.
            if not (rest := _read_until_closed(text[offset:], file)):
                raise _make_quote_error(line + text.count("\n", 0, offset))
            text = text[:offset] + _strip_padding(text[offset:] + rest, separator)
        lines = range(line, line + text.count("\n") + (text[-1] != "\n"))
        yield _parse_block(text, separator, names, lines)
        line = lines.stop


def _parse_block(text: str, separator: str, names: list[str], lines: range) -> Chunk:
    ragged: dict[int, str] = {}  # the rows with a wrong field count, by position

    def record_ragged_row(row: InvalidRow) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    data = text.encode()
    read = ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1)
    parse = ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False)
    parse.invalid_row_handler = record_ragged_row
    convert = ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.large_string()))
    table = read_csv(pa.BufferReader(data), read, parse, convert)
    line_counts = np.ones(len(table) + len(ragged), int)
    regular = np.delete(np.arange(len(line_counts)), list(ragged))
    if len(line_counts) < len(lines):  # some cells hold line breaks
        line_counts[regular] += sum(pc.count_substring(c, "\n").to_numpy() for c in table.columns)
        line_counts[list(ragged)] = [1 + row.count("\n") for row in ragged.values()]
    starts = lines.start + line_counts.cumsum() - line_counts

    frame = to_text_frame(table, starts[regular])
    if not ragged:
        return Chunk(frame)
    cells = (cells for _, cells in split_lines(ragged.values(), separator))
    others = make_chunk(list(zip(starts[list(ragged)], cells, strict=True)), names)
    return Chunk(pd.concat([frame, others.cells]).sort_index(), others.malformed)


def _strip_padding(text: str, separator: str) -> str:
    """Strip spaces: Arrow would split at each one, and treat a quote after one as a literal."""
    if separator == " ":
        text = text.replace("\t", " ")
    elif '"' not in text or ' "' not in text:  # a one-character search is much faster
        return text
    cell_start = rf"(?<![^{re.escape(separator)}\n])"
    padding = rf"{cell_start}(?: *({_QUOTED}?)| +)| +$"  # the last quote may be unclosed
    return "".join(filter(None, re.split(padding, text, flags=re.MULTILINE)))  # faster than sub


def _find_open_quote(text: str, separator: str) -> int | None:
    """Return the offset of an unclosed quoted cell, into which Arrow would merge later rows."""
    if '"' not in text:
        return None
    character = rf"[^{re.escape(separator)}\n]"
    valid_prefix = re.match(rf'(?:[^"]++|(?<={character})"|{_QUOTED}(?!{character}))*+', text)
    return valid_prefix.end() if valid_prefix and valid_prefix.end() < len(text) else None


def _read_until_closed(cell: str, file: IO[str]) -> str:
    """Read lines until the quoted cell closes. Return "" if it is already closed, or never does."""
    lines = []
    if not re.match(_QUOTED, cell):
        for line in islice(file, _MAX_CELL_LINES):
            lines.append(line)
            if re.match(_QUOTED, f'"{line}'):
                return "".join(lines)
    return ""


def _make_quote_error(line: int) -> TableError:
    return TableError(f"line {line}: a quotation mark is unmatched.")
