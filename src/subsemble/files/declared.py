"""Read tables whose format declares the column types: Parquet, or an in-memory table.

Numbers, booleans, timestamps and durations keep their stored type. Other columns become text.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from subsemble.cells.text import TEXT
from subsemble.files.date_formats import DateFormat
from subsemble.files.names import deduplicate_names
from subsemble.files.rows import get_chunk_size
from subsemble.files.value_labels import ValueLabels

type DeclaredType = Literal["text", "category", "duration", "index", "weight", "unreadable"]
# By column name. A tuple lists the categories of an ordered column.
type Declarations = dict[str, DeclaredType | tuple[str, ...] | ValueLabels | DateFormat]

_PANDAS_TYPES = {pa.large_string(): TEXT, pa.bool_(): pd.BooleanDtype()}


def iter_parquet_chunks(path: Path, declarations: Declarations) -> Iterator[pd.DataFrame]:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
        schema = file.schema_arrow
        pandas_metadata = schema.pandas_metadata or {}
        for column in pandas_metadata.get("columns", []):
            if column["pandas_type"] == "categorical":
                declarations[column["field_name"]] = "category"
        for name in pandas_metadata.get("index_columns", []):
            if isinstance(name, str):  # A RangeIndex is only metadata, not a column.
                declarations[name] = "index"
        batches = file.iter_batches(get_chunk_size(len(file.schema)), use_threads=False)
        yield from _iter_frames(batches, deduplicate_names(schema.names), declarations)


def split_table(table: pd.DataFrame, declarations: Declarations) -> Iterator[pd.DataFrame]:
    """Split an in-memory table into chunks, which keep its index."""
    stored = pa.Table.from_pandas(table, preserve_index=False, nthreads=1)
    batches = stored.to_batches(get_chunk_size(table.shape[1]))
    for frame in _iter_frames(filter(len, batches), stored.column_names, declarations):
        yield frame.set_axis(table.index[frame.index - 1])


def _iter_frames(
    batches: Iterable[pa.RecordBatch], names: list[str], declarations: Declarations
) -> Iterator[pd.DataFrame]:
    start = 1
    for batch in batches:
        pairs = zip(names, batch.columns, strict=True)
        arrays = [_convert_array(name, column, declarations) for name, column in pairs]
        frame = pa.table(arrays, names).to_pandas(types_mapper=_PANDAS_TYPES.get, use_threads=False)
        frame.index = pd.RangeIndex(start, start + len(frame), name="row")
        start += len(frame)
        yield frame


def _convert_array(name: str, column: pa.Array, declarations: Declarations) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        declarations.setdefault(name, "category")
        if column.type.ordered:
            categories = _convert_array(name, column.dictionary, {})
            declarations[name] = tuple(categories.cast(pa.string()).to_pylist())
        column = column.dictionary_decode()
    dtype, types = column.type, pa.types
    is_numeric = types.is_integer(dtype) or types.is_floating(dtype) or types.is_boolean(dtype)
    if is_numeric or types.is_timestamp(dtype) or types.is_duration(dtype):
        return column
    if types.is_string(dtype) or types.is_large_string(dtype) or types.is_string_view(dtype):
        declarations.setdefault(name, "text")
    if types.is_time(dtype):  # Arrow would write 09:30:00.000000.
        return pc.replace_substring_regex(column.cast(pa.large_string()), r"\.0+$", "")
    try:
        return pc.utf8_trim_whitespace(column.cast(pa.large_string()))
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        declarations[name] = "unreadable"
        return pa.nulls(len(column), pa.large_string())
