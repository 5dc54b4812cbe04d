"""Read a whole table and infer its types, or stream one with types that are known."""

import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from subsemble.cells.text import TEXT
from subsemble.cells.types import CellError, ColumnType, Hints
from subsemble.files import tables
from subsemble.files.columns import convert_column, downcast_values
from subsemble.files.date_formats import DateFormat
from subsemble.files.declared import Declarations
from subsemble.files.messages import TableError, log_warning
from subsemble.files.names import find_column
from subsemble.files.options import ReadOptions
from subsemble.files.sources import open_source
from subsemble.files.tables import TypedTable
from subsemble.files.value_labels import ValueLabels
from subsemble.report import Option

PREVIEW_FILES = 16
_IO_ERRORS = OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile, pa.ArrowInvalid


def read_table(path: str | os.PathLike[str], **options: Any) -> pd.DataFrame:
    """Read delimited text, a workbook, Parquet, or a file of Stata, SAS, SPSS or Weka.

    Parameters
    ----------
    path : str or path
        A file, or a directory of files with the same columns.
    **options
        Those of `ReadOptions`, such as ``missing=[-200]``.

    Returns
    -------
    DataFrame
        An ambiguous file raises a `TableError` that names the line, the value and the fix.

    Examples
    --------
    >>> _ = Path("houses.csv").write_text("area;price\\n50,5;$1.2M\\n80;$900K\\n")
    >>> read_table("houses.csv").to_dict("list")
    {'area': [50.5, 80.0], 'price': [1200000, 900000]}
    """
    return read_typed_table(Path(path), ReadOptions(**options)).table


def read_typed_table(path: Path, options: ReadOptions, target: str | None = None) -> TypedTable:
    """Read a table and infer its types. The files of a directory are concatenated."""
    if path.is_dir():
        first = read_preview(path, options, target)
        options = replace(options, trained=first.dialect)
        parts = [read_partition(file, first.types, options)[0] for file in list_table_files(path)]
        table = pd.concat(parts, ignore_index=True).apply(downcast_values)
        for name, column in first.table.select_dtypes("category").items():
            order = column.cat.categories if column.cat.ordered else ()
            table[name] = tables.make_categorical(table[name], order)
        return replace(first, table=table)
    with _add_error_context(path):
        return tables.infer_table(open_source(path, options), options, target)


def read_preview(path: Path, options: ReadOptions, target: str | None = None) -> TypedTable:
    """Read the first chunk of up to `PREVIEW_FILES` evenly spaced files, and infer the types."""
    files = list_table_files(path)
    heads: list[pd.DataFrame] = []
    declarations: Declarations = {}
    for i in np.unique(np.linspace(0, len(files) - 1, PREVIEW_FILES).astype(int)):
        with _add_error_context(files[i]):
            source = open_source(files[i], options)
            if source.dialect.encoding:
                options = replace(options, trained=source.dialect)
            heads += islice(source.chunks, 1)
            declarations |= source.declarations
            # pandas stores an index only in the files where it is not a RangeIndex.
            differing = set(heads[-1]) ^ set(heads[0]) if heads else set()
            if differing := {name for name in differing if declarations.get(name) != "index"}:
                raise TableError(f"its columns differ from the first file's: {sorted(differing)}.")
    with _add_error_context(path):
        source = replace(source, declarations=declarations, encoding=options.trained.encoding)
        return tables.infer_table(replace(source, chunks=iter(heads)), options, target)


def list_table_files(path: Path) -> list[Path]:
    """List a directory's files in natural order, without hidden ones and markers like _SUCCESS."""
    if not path.is_dir():
        return [path]
    files = [file for file in path.iterdir() if not file.name.startswith((".", "_"))]
    if subdirectories := [file.name for file in files if file.is_dir()]:
        raise TableError(f"{path} must hold only tables, but {subdirectories[0]} is a directory.")
    if not files:
        raise TableError(f"{path} holds no files.")
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), file.name))


def read_chunks(
    path: Path, types: Mapping[str, ColumnType], options: ReadOptions, verbatim: Sequence[str] = ()
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Yield for each chunk the columns in `types`, converted, and the `verbatim` ones, unparsed."""
    files = list_table_files(path)
    pairs = (pair for file in files for pair in _iter_file_chunks(file, types, options, verbatim))
    if (first := next(pairs, None)) is None:
        raise TableError(f"{path}: {tables.NO_ROWS_MESSAGE}")
    yield first
    yield from pairs


def read_partition(
    file: Path, types: Mapping[str, ColumnType], options: ReadOptions, verbatim: Sequence[str] = ()
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Concatenate what `read_chunks` yields for one file of a directory. It may have no rows."""
    if pairs := list(_iter_file_chunks(file, types, options, verbatim)):
        typed, copied = zip(*pairs, strict=True)
        return pd.concat(typed, ignore_index=True), pd.concat(copied, ignore_index=True)
    blank = pd.Series([], dtype=TEXT)
    empty = {name: convert_column(blank.rename(name), types[name], Hints()) for name in types}
    return pd.DataFrame(empty), pd.DataFrame(dict.fromkeys(verbatim, blank))


def _iter_file_chunks(
    file: Path, types: Mapping[str, ColumnType], options: ReadOptions, verbatim: Sequence[str]
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    with _add_error_context(file):
        source = open_source(file, options)
        if source.separator not in (None, options.trained.separator):
            # Another program saved this file. Decimal commas usually come with semicolons.
            unlikely = "." if source.separator == ";" else ","
            types = {
                name: replace(column, decimal=None) if column.decimal == unlikely else column
                for name, column in types.items()
            }
        mark = None
        for chunk_index, cells in enumerate(source.chunks):
            mark = mark or tables.infer_decimal_mark(cells)
            hints = source.make_hints(options, mark)
            X = tables.convert_table(cells, types, hints, source.declarations)
            if chunk_index == 0 and X.iloc[:1].isna().all(axis=None):
                log_warning(
                    f"{file}: {X.index.name} {X.index[0]} has no value in any input column. "
                    "If it is a row of units, delete it."
                )
            copied = cells[[find_column(cells.columns, name) for name in dict.fromkeys(verbatim)]]
            for name in copied:
                match source.declarations.get(name):
                    case ValueLabels() as labels:
                        copied[name] = labels.format_codes(copied[name])[0]
                    case DateFormat() as date_format:
                        copied[name] = date_format.convert_numbers(copied[name])
            yield X, copied


@contextmanager
def _add_error_context(path: Path) -> Iterator[None]:
    """Convert any failure to read the file to a `TableError` that includes its path."""
    try:
        yield
    except (TableError, CellError) as error:
        raise TableError(t"{path}: {error}") from None
    except UnicodeDecodeError as error:
        before = error.object[max(0, error.start - 20) : error.start].decode("latin-1")
        raise TableError(
            t"{path}: cannot decode the byte {error.object[error.start]:#04x}, after {before!r}. "
            t"Set {Option('encoding')} to the file's encoding, or to latin-1, which reads any byte."
        ) from None
    except UnicodeError as error:
        raise TableError(t"{path}: {error}. Set {Option('encoding')}.") from None
    except _IO_ERRORS as error:
        cause = getattr(error, "strerror", None) or error
        raise TableError(f"{path} cannot be read: {cause}") from error
