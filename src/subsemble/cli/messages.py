"""Print the library's log records, warnings and errors as plain lines on standard error."""

import logging
import sys
import warnings
from typing import Any

import click

from subsemble.report import Message, Option

logger = logging.getLogger("subsemble")


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        message = record.getMessage() if record.args else format_message(record.msg)
        tqdm.write(message, sys.stderr)  # above the progress bar


def route_messages(ctx: click.Context, quiet: bool) -> None:
    """Install the log handler and the warning hook, until the command ends."""
    logger.setLevel(logging.WARNING if quiet else logging.INFO)
    logger.addHandler(handler := _StderrHandler())
    root = ctx.find_root()
    root.call_on_close(lambda: logger.removeHandler(handler))
    root.with_resource(warnings.catch_warnings())
    warnings.showwarning = lambda message, *_, **__: logger.warning(f"Warning: {message}")


def format_message(message: object) -> str:
    """Convert an error or a log message to text, with each `Option` as its command-line flag."""
    return Message(message).render(_format_flag)


def _format_flag(option: Option) -> str:
    prefix = "--no-" if option.is_disabled else "--"
    return prefix + "-".join(option.name.split("_"))


def announce_compilation() -> None:
    """Log one message if Numba compiles a kernel during this command, to explain the delay."""
    from numba.core.event import Listener, install_listener

    class CompilationListener(Listener):
        has_logged = False

        def on_start(self, event: Any) -> None:
            if not self.has_logged:
                self.has_logged = True
                logger.info("Compiling the kernels for this machine. Later runs skip this.")

        def on_end(self, event: Any) -> None:
            pass

    listener = install_listener("numba:compile", CompilationListener())
    click.get_current_context().with_resource(listener)
