"""Chunks of rows whose cells are still text."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from subsemble.cells.text import TEXT

type Row = tuple[int, list[str]]  # the line number and the cells
CHUNK_CELLS, MIN_CHUNK_ROWS = 500_000, 2_000
BLANK = " \t\n\xa0-=`"  # A horizontal rule also counts as an empty row.


@dataclass
class Chunk:
    """Rows with a wrong field count are also kept in `malformed`: they may be notes or totals."""

    cells: pd.DataFrame
    malformed: dict[int, list[str]] = field(default_factory=dict)  # by line


def get_chunk_size(n_columns: int) -> int:
    return max(MIN_CHUNK_ROWS, CHUNK_CELLS // max(n_columns, 1))


def is_empty(row: Row) -> bool:
    return not "".join(row[1]).strip(BLANK)


def to_text_frame(table: pa.Table, lines: Sequence[int] | np.ndarray) -> pd.DataFrame:
    trimmed = pa.table([pc.utf8_trim_whitespace(c) for c in table.columns], table.column_names)
    frame = trimmed.to_pandas(use_threads=False, types_mapper={pa.large_string(): TEXT}.get)
    frame.index = pd.Index(lines, name="line")
    return frame


def make_chunk(rows: list[Row], names: list[str]) -> Chunk:
    width = len(names)
    ragged = (row for row in rows if len(row[1]) != width)
    malformed = dict(row for row in ragged if _is_malformed(row, names))
    padded = (cells if len(cells) == width else (cells + [""] * width)[:width] for _, cells in rows)
    columns = [pa.array(column, pa.large_string()) for column in zip(*padded, strict=True)]
    return Chunk(to_text_frame(pa.table(columns, names), [line for line, _ in rows]), malformed)


def _is_malformed(row: Row, names: list[str]) -> bool:
    """A valid row may omit trailing unnamed columns, or have extra empty cells."""
    cells = row[1]
    is_short = any(not name.startswith("column_") for name in names[len(cells) :])
    is_long = any(map(str.strip, cells[len(names) :]))
    return (is_long or is_short) and not is_empty(row)
