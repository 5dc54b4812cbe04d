"""The logging and process settings that all job scripts share."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from subsemble.runtime.allocator import keep_freed_memory, reduce_garbage_collection


class _NoTracebackFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        record.message = record.getMessage()
        return self.formatMessage(record)


@contextmanager
def configure_job(log_path: str) -> Iterator[None]:
    """Show warnings and an error's cause on the terminal, and keep the traceback in the log.

    A script imports its modules inside this block, so that these settings apply to the imports.
    """
    keep_freed_memory()
    reduce_garbage_collection()
    sys.path.insert(0, str(Path.cwd()))  # The config may name user-defined modules.
    subject = Path(log_path).stem.rsplit(".", 1)[0]  # The log's name ends in a digest.
    terminal = logging.StreamHandler()
    terminal.setFormatter(_NoTracebackFormatter(f"{subject}: %(message)s"))
    log = logging.FileHandler(log_path, "w", "utf-8")
    logging.basicConfig(handlers=[terminal, log], format="%(message)s")
    logging.captureWarnings(True)
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(f"Stopped {subject}.")
    except Exception as error:
        logging.root.removeHandler(terminal)
        logging.exception(subject)
        logging.error(message := f"Error in {subject}: {error}")  # A failed run repeats this.
        sys.exit(message)
