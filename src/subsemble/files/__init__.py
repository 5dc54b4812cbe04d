"""The table reader and writer that the pipeline and the command line share.

`reading` has the entry points. `sources` opens a file: text through `delimited`, a workbook through
`workbooks`, and formats with declared types through `declared`, `statistical` and `arff`. In text
and workbooks, `layout` and `header` find where the table starts, and `footer` where it ends.
`tables` and `columns` convert the cells to typed values, with the parser in `subsemble.cells`.
"""

from subsemble.cells.text import TEXT
from subsemble.cells.types import ColumnType
from subsemble.files.messages import TableError
from subsemble.files.names import find_column
from subsemble.files.options import Dialect, ReadOptions
from subsemble.files.reading import (
    list_table_files,
    read_chunks,
    read_partition,
    read_preview,
    read_table,
    read_typed_table,
)
from subsemble.files.roles import (
    is_unparsed_numeric,
    parse_event,
    parse_indicator,
    select_inputs,
    split_target,
)
from subsemble.files.tables import format_label
from subsemble.files.writing import atomic_path, stream_csv, write_csv

__all__ = [
    "TEXT",
    "ColumnType",
    "Dialect",
    "ReadOptions",
    "TableError",
    "atomic_path",
    "find_column",
    "format_label",
    "is_unparsed_numeric",
    "list_table_files",
    "parse_event",
    "parse_indicator",
    "read_chunks",
    "read_partition",
    "read_preview",
    "read_table",
    "read_typed_table",
    "select_inputs",
    "split_target",
    "stream_csv",
    "write_csv",
]
