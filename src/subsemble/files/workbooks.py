"""Read one sheet of a workbook as text cells."""

from collections.abc import Iterator
from datetime import time, timedelta
from pathlib import Path

from subsemble.cells.text import format_cell
from subsemble.files.declared import Declarations
from subsemble.files.layout import find_table
from subsemble.files.messages import TableError, log_warning
from subsemble.files.options import ReadOptions
from subsemble.files.rows import Chunk, make_chunk
from subsemble.report import Option


def iter_sheet_chunks(
    path: Path, options: ReadOptions, declarations: Declarations
) -> Iterator[Chunk]:
    values = _read_sheet(path, options.sheet)
    rows = [(line, list(map(format_cell, cells))) for line, cells in enumerate(values, start=1)]
    if table := find_table(rows, options.header):
        names, line = table
        # As text, a duration of under a day looks like a time of day.
        for name, column in zip(names, zip(*values[line - 1 :], strict=True), strict=False):
            if {timedelta} <= set(map(type, column)) <= {timedelta, time, str}:
                declarations[name] = "duration"
        yield make_chunk(rows[line - 1 :], names)


def _read_sheet(path: Path, name: str | None) -> list[list]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        sheets = {
            sheet.name: book.get_sheet_by_name(sheet.name, load_merged_cells=False)
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible or sheet.name == name
        }
    except CalamineError as error:
        raise TableError(f"the workbook cannot be opened ({error}).") from None
    filled = [title for title, sheet in sheets.items() if sheet.height]
    if name is None and filled:
        name = max(filled, key=lambda title: sheets[title].height)
        if len(filled) > 1:
            log_warning(t"Read {name!r}, the longest sheet of {filled}. See {Option('sheet')}.")
    if name is None:
        raise TableError(t"no visible sheet holds data. Set {Option('sheet')} to a hidden one.")
    if name not in filled:
        raise TableError(t"{Option('sheet')} must be a sheet with data, in {filled}; got {name!r}.")
    return sheets[name].to_python(skip_empty_area=False)
