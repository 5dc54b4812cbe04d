"""Open a file of any format as a stream of chunks of named columns."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import pandas as pd

from subsemble.cells.types import Hints
from subsemble.files import statistical
from subsemble.files.arff import read_arff
from subsemble.files.declared import Declarations, iter_parquet_chunks, split_table
from subsemble.files.delimited import iter_text_chunks, split_lines
from subsemble.files.encodings import detect_encoding
from subsemble.files.footer import iter_data_rows
from subsemble.files.layout import HEAD_LINES, find_separator, find_table
from subsemble.files.messages import TableError
from subsemble.files.options import Dialect, ReadOptions
from subsemble.files.rows import Chunk
from subsemble.files.workbooks import iter_sheet_chunks


@dataclass
class Source:
    """The chunks are indexed by line or row number. Reading them fills in `declarations`."""

    chunks: Iterator[pd.DataFrame]
    declarations: Declarations = field(default_factory=dict)
    separator: str | None = None  # None unless it is text of several columns
    is_workbook: bool = False
    encoding: str | None = None

    def make_hints(self, options: ReadOptions, file_decimal: str | None) -> Hints:
        user_hints = options.missing, options.decimal, options.date_order, options.first_year
        return Hints(*user_hints, file_decimal, self.separator == ";", self.is_workbook)

    @property
    def dialect(self) -> Dialect:
        is_unicode = codecs.lookup(self.encoding or "utf-8").name.startswith("utf")
        return Dialect(self.separator, None if is_unicode else self.encoding)


def open_source(path: Path, options: ReadOptions) -> Source:
    suffix = path.suffix.lower()
    declarations: Declarations = {}
    if suffix in (".parquet", ".pq"):
        return Source(iter_parquet_chunks(path, declarations), declarations)
    if suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
        chunks = iter_data_rows(iter_sheet_chunks(path, options, declarations))
        return Source(chunks, declarations, is_workbook=True)

    if suffix in statistical.READERS:
        table, encoding = statistical.read_statistical(path, options, declarations)
    else:
        encoding = options.encoding or detect_encoding(
            _read_first_non_ascii_block(path), path.name, options.trained.encoding
        )
        if not (".arff" in map(str.lower, path.suffixes[-2:]) and suffix in (".arff", *_OPENERS)):
            return _open_delimited(path, encoding, options)
        with io.TextIOWrapper(_open_binary(path), encoding) as file:
            table = read_arff(file, declarations)
    return Source(split_table(table, declarations), declarations, encoding=encoding)


def _open_delimited(path: Path, encoding: str, options: ReadOptions) -> Source:
    with io.TextIOWrapper(_open_binary(path), encoding) as file:
        head = list(islice(file, HEAD_LINES))
        separator = options.separator
        if head and (sep_line := re.fullmatch(r'"?sep=(.)"?\W*', head[0])):
            head[0], separator = "", separator or sep_line[1]
        from_header = head[max((options.header or 0) - 1, 0) :]
        separator = separator or find_separator(from_header or head, options.trained.separator)
        table = find_table(split_lines(chain(head, file), separator), options.header)

    def iter_chunks() -> Iterator[Chunk]:
        if table:
            with io.TextIOWrapper(_open_binary(path), encoding) as file:
                yield from iter_text_chunks(file, separator, *table)

    used_separator = separator if table and len(table[0]) > 1 else None
    return Source(iter_data_rows(iter_chunks()), separator=used_separator, encoding=encoding)


def _open_zip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        files = [name for name in archive.namelist() if not re.match(r"__MACOSX/|.*/$", name)]
        if len(files) != 1:
            raise TableError(f"the archive holds {len(files)} files. Extract the one to read.")
        return archive.open(files[0])


_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_zip}


def _open_binary(path: Path) -> IO[bytes]:
    return _OPENERS.get(path.suffix.lower(), partial(open, mode="rb"))(path)


def _read_first_non_ascii_block(path: Path) -> bytes:
    with _open_binary(path) as file:
        blocks = iter(lambda: file.read(100_000) + file.readline(1_000), b"")
        return next((block for block in blocks if not block.isascii() or 0 in block), b"")
