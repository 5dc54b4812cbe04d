"""Write files atomically, and CSV that is safe from spreadsheet formula injection."""

import errno
import os
import platform
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO
from uuid import uuid4
from zlib import crc32

import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv

from subsemble.cells.numbers import NUMBER
from subsemble.cells.text import TEXT, matches

_DISK_FULL_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path of the same name, which replaces `path` if the block succeeds."""
    path = _make_parent(path) / Path(path).resolve().name
    prefix = f".subsemble-{crc32(platform.node().encode()):x}-"
    for stale in path.parent.glob(f"{prefix}[0-9]*-*"):  # A killed process cannot clean up.
        if not psutil.pid_exists(int(stale.name.split("-")[2])):
            shutil.rmtree(stale, ignore_errors=True)
    directory = path.with_name(f"{prefix}{os.getpid()}-{uuid4().hex[:12]}")
    try:
        with _report_full_disk(path):
            # On Windows, files in a directory created with mode 0o700, as by `tempfile`, stay
            # private after a move. A separate `chmod` has no effect there.
            directory.mkdir()
            directory.chmod(0o700)
            temporary = directory / path.name
            yield temporary
            if path.exists():
                temporary.chmod(path.stat().st_mode)
            temporary.replace(path)
    finally:
        shutil.rmtree(directory, ignore_errors=True)


def _make_parent(path: str | os.PathLike[str]) -> Path:
    """Create and return the parent directory, after checking that `path` can be replaced."""
    if (path := Path(path)).exists() and not path.is_file():
        raise FileExistsError(f"{path} is not a regular file, so it cannot be replaced.")
    path.resolve().parent.mkdir(parents=True, exist_ok=True)
    return path.resolve().parent


@contextmanager
def _report_full_disk(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _DISK_FULL_ERRORS:
            raise
        raise OSError(error.errno, os.strerror(error.errno), str(path)) from error


def write_csv(frame: pd.DataFrame | Iterable[pd.DataFrame], path: str | os.PathLike[str]) -> None:
    """Write a frame, or a stream of frames with the same columns, without the index.

    Examples
    --------
    >>> write_csv(pd.DataFrame({"area": [50, 80]}), "houses.csv")
    """
    # A stream may take hours. An anonymous file leaves nothing behind if the process is killed.
    with _report_full_disk(path), TemporaryFile(dir=_make_parent(path)) as buffer:
        stream_csv([frame] if isinstance(frame, pd.DataFrame) else frame, buffer)
        buffer.seek(0)
        with atomic_path(path) as temporary, temporary.open("wb") as file:
            shutil.copyfileobj(buffer, file)


def stream_csv(frames: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    for chunk_index, frame in enumerate(frames):
        if chunk_index == 0:
            file.write(_format_rows(pd.DataFrame([frame.columns.astype(TEXT)])))
        file.write(_format_rows(frame))


def _format_rows(frame: pd.DataFrame) -> pa.Buffer:
    columns = [c if c.dtype.kind in "iuf" else _escape_formulas(c) for _, c in frame.items()]
    # Arrow quotes all text or none.
    is_quoted = any(cells.str.contains('[",\n]').any() for cells in columns if cells.dtype == TEXT)
    style = "needed" if is_quoted else "none"
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=style)
    table = pa.table(list(map(pa.array, columns)), list(map(str, frame)))
    pyarrow.csv.write_csv(table, buffer := pa.BufferOutputStream(), options)
    return buffer.getvalue()


def _escape_formulas(cells: pd.Series) -> pd.Series:
    """Convert to text, with an apostrophe before what a spreadsheet would evaluate."""
    text = cells.astype(TEXT)
    if not text.str.contains(r"[-+=@\r]").any():
        return text
    text = text.str.replace(r"\r\n?", "\n", regex=True)
    is_formula = text.str.match(r"[\s\xa0]*[-+=@][\s\S]") & ~matches(text, NUMBER)
    return text.mask(is_formula, "'" + text)
