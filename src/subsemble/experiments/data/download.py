"""Fetch a file once, with a timeout and retries."""

import shutil
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit
from urllib.request import urlretrieve

from filelock import FileLock

from subsemble.files import atomic_path

TIMEOUT_SECONDS = 60  # of inactivity
RETRY_DELAYS = 1, 4  # in seconds
_TRANSIENT_STATUSES = {408, 429, 500, 502, 503, 504}


@contextmanager
def download(url: str, cache_directory: Path, filename: str | None = None) -> Iterator[Path]:
    """Yield a local copy, by default under the URL's own file name.

    If the block raises an error, the copy is deleted, as it may be a server's error page.
    """
    directory = cache_directory / sha256(url.encode()).hexdigest()[:16]
    path = directory / (filename or Path(unquote(urlsplit(url).path)).name or "table")
    cache_directory.mkdir(parents=True, exist_ok=True)
    with FileLock(directory.with_suffix(".lock")):  # Several jobs may need the same file.
        try:
            if not path.exists():
                with atomic_path(path) as temporary:
                    _retrieve(url, temporary)
            yield path
        except Exception:
            shutil.rmtree(directory, ignore_errors=True)
            raise


def _retrieve(url: str, path: Path) -> None:
    socket.setdefaulttimeout(TIMEOUT_SECONDS)
    for delay in (*RETRY_DELAYS, None):
        try:
            urlretrieve(url, path)
            return
        except (OSError, HTTPException) as error:
            is_final = isinstance(error, HTTPError) and error.code not in _TRANSIENT_STATUSES
            if is_final or delay is None:
                raise OSError(f"could not download {url}: {_describe_error(error)}") from error
            time.sleep(delay)


def _describe_error(error: Exception) -> str:
    if isinstance(error, HTTPError) and error.code == 412:  # OpenML explains it in the body.
        return f"{error} {error.read(300).decode(errors='replace')}"
    return str(error)
