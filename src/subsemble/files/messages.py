"""The readers' error and log messages. Each takes the parts of a `Message`."""

import logging

from subsemble.report import Message, StructuredError

_logger = logging.getLogger("subsemble.files")


class TableError(StructuredError):
    """A file is not a valid table, or is ambiguous. The message names the option to set."""


def log_info(*parts: object) -> None:
    _logger.info(Message(*parts), stacklevel=2)


def log_warning(*parts: object) -> None:
    _logger.warning(Message(*parts), stacklevel=2)
